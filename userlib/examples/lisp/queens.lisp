;; SPDX-License-Identifier: MIT
;;
;; Finds every way to place N queens on an N by N board so that none attacks
;; another, and counts those that no turn or flip of the board makes the same.
;; The known answers are 92 and 12 for N = 8, and 2680 and 341 for N = 11.
;;
;; Usage: lisp --stats queens.lisp [N]

(define size (if (null? arguments) 11 (car arguments)))
(define thread-count 4)

(when (< size 1)
  (error "the board needs a size of at least 1"))

(define (map f items)
  (if (null? items) '() (cons (f (car items)) (map f (cdr items)))))

(define (for-each f items)
  (when (pair? items)
    (f (car items))
    (for-each f (cdr items))))

(define (range from to step)
  (if (< from to) (cons from (range (+ from step) to step)) '()))

(define (bit n)
  (if (= n 0) 1 (* 2 (bit (- n 1)))))

;;; The search. A board lists the column of the queen in each row.

(define all-columns (- (bit size) 1))
(define column-of-bit (make-table))

(for-each (lambda (column) (table-set! column-of-bit (bit column) column))
          (range 0 size 1))

;; Searches breadth first from each of FIRST-COLUMNS, and pushes what it finds on
;; SOLUTIONS. The queue holds a closure for each partial board.
(define (search first-columns solutions)
  (define queue (make-vector))

  ;; The masks tell which squares of this row are attacked, and along what line.
  (define (place queen board columns rising falling)
    (let ((board (cons (table-ref column-of-bit queen) board))
          (columns (bitwise-or columns queen))
          (rising (* (bitwise-or rising queen) 2))
          (falling (quotient (bitwise-or falling queen) 2)))
      (if (= columns all-columns)
          (vector-push! solutions board)
          (vector-push! queue
                        (lambda () (extend board columns rising falling))))))

  (define (extend board columns rising falling)
    (let try ((safe (bitwise-and all-columns
                                 (bitwise-not
                                  (bitwise-or columns rising falling)))))
      (when (> safe 0)
        (let ((queen (bitwise-and safe (- safe))))
          (place queen board columns rising falling)
          (try (- safe queen))))))

  (for-each (lambda (column) (place (bit column) '() 0 0 0)) first-columns)
  (let drain ((next 0))
    (when (< next (vector-length queue))
      ((vector-ref queue next))
      (vector-set! queue next #f)
      (drain (+ next 1)))))

(define (solve)
  (define solutions (make-vector))
  (define (start first)
    (spawn (lambda () (search (range first size thread-count) solutions))))

  (for-each join (map start (range 0 thread-count 1)))
  solutions)

;;; Symmetry

(define (mirror board)
  (map (lambda (column) (- (- size 1) column)) board))

(define (transpose board)
  (define rows (make-vector size))

  (let fill ((row 0) (rest board))
    (when (pair? rest)
      (vector-set! rows (car rest) row)
      (fill (+ row 1) (cdr rest))))
  (map (lambda (column) (vector-ref rows column)) (range 0 size 1)))

(define (for-each-image f board)
  (for-each (lambda (board)
              (f board)
              (f (reverse board))
              (f (mirror board))
              (f (reverse (mirror board))))
            (list board (transpose board))))

;; Returns a procedure that maps equal boards to one and the same list, which
;; can then be the key of a table.
(define (make-interner)
  (define longer-by-column (make-vector))

  (define (intern board)
    (if (null? board)
        board
        (let ((longer (vector-ref longer-by-column (car board)))
              (rest (intern (cdr board))))
          (or (table-ref longer rest)
              (table-set! longer rest (cons (car board) rest))))))

  (for-each (lambda (column) (vector-push! longer-by-column (make-table)))
            (range 0 size 1))
  intern)

(define (count-distinct solutions)
  (define intern (make-interner))
  (define seen (make-table))
  (define (see board) (table-set! seen (intern board) #t))

  (let count ((next 0) (distinct 0))
    (cond ((< next (vector-length solutions))
           (let* ((board (vector-ref solutions next))
                  (new (not (table-ref seen (intern board)))))
             (when new (for-each-image see board))
             (count (+ next 1) (if new (+ distinct 1) distinct))))
          ;; The images of solutions are solutions, each found just once.
          ((= (table-count seen) next) distinct)
          (else (error next " solutions have " (table-count seen) " images")))))

(define solutions (solve))

;; The queues are garbage now, with the solutions scattered among their remains.
(compact-heap)

(string size " queens have " (vector-length solutions) " solutions, "
        (count-distinct solutions) " distinct")
