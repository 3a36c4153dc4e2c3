;; SPDX-License-Identifier: GPL-2.0
;; A search engine: indexes documents by word, and answers queries as they arrive.
(use-modules (srfi srfi-1) (srfi srfi-9) (srfi srfi-26))

(define documents (inexact->exact (ceiling (* 7000 (string->number (getenv "SCALE"))))))
(define state (seed->random-state 1))
(define syllables #("ka" "lo" "mi" "ra" "sen" "tu" "vor" "ne" "shi" "ba" "dor" "el"))

(define-record-type <posting>
  (make-posting document positions)
  posting?
  (document posting-document)
  (positions posting-positions set-posting-positions!))

(define (random-word)
  (string-concatenate
   (list-tabulate (+ 3 (random 2 state))
                  (lambda (_) (vector-ref syllables (random (vector-length syllables) state))))))

(define (random-sentence)
  (string-append (string-capitalize (random-word)) " "
                 (string-join (list-tabulate (+ 3 (random 8 state)) (lambda (_) (random-word))))
                 "."))

(define (words text)
  (map string-downcase (string-tokenize text char-set:letter)))

(define (add-document! index number text)
  (let ((all (words text)))
    (for-each
     (lambda (word position)
       (let ((postings (hash-ref index word '())))
         (if (and (pair? postings) (= (posting-document (car postings)) number))
             (set-posting-positions! (car postings)
                                     (cons position (posting-positions (car postings))))
             (hash-set! index word (cons (make-posting number (list position)) postings)))))
     all (iota (length all)))))

;; Lists of (document . score), newest first.
(define (scores index word)
  (let* ((postings (hash-ref index word '()))
         (rarity (/ 1.0 (+ 1 (length postings)))))
    (map (lambda (posting)
           (cons (posting-document posting) (* rarity (length (posting-positions posting)))))
         postings)))

(define (merge-scores a b)
  (cond ((null? a) b)
        ((null? b) a)
        ((> (caar a) (caar b)) (cons (car a) (merge-scores (cdr a) b)))
        ((< (caar a) (caar b)) (cons (car b) (merge-scores a (cdr b))))
        (else (acons (caar a) (+ (cdar a) (cdar b)) (merge-scores (cdr a) (cdr b))))))

(define (best-match index query)
  (reduce (lambda (hit best) (if (> (cdr hit) (cdr best)) hit best))
          '(0 . 0)
          (reduce merge-scores '() (map (cut scores index <>) (words query)))))

(let ((index (make-hash-table))
      (texts (make-vector documents "")))
  (do ((number 0 (+ number 1))
       (digest 0 (let ((hit (best-match index (random-sentence))))
                   (modulo (+ (* digest 31) (string-hash (vector-ref texts (car hit))))
                           1000000007))))
      ((= number documents)
       (format #t "~a words, digest ~a\n" (hash-count (const #t) index) digest))
    (vector-set! texts number (string-join (list-tabulate 5 (lambda (_) (random-sentence)))))
    (add-document! index number (vector-ref texts number))))
