;; SPDX-License-Identifier: GPL-2.0
;; Data that only continuations, ports and fluids hold, in a parent and its forked child.
(use-modules (ice-9 control) (srfi srfi-1))

(define rounds (inexact->exact (ceiling (* 120 (string->number (getenv "SCALE"))))))
(define prefix (make-parameter "none"))

;; A coroutine that yields ever longer numbers, as text.
(define (make-counter start)
  (define (resume)
    (parameterize ((prefix (number->string start)))
      (let count ((number start))
        (shift next (begin (set! resume next) (list (prefix) number)))
        (count (+ (* number 7) 1)))))
  (lambda () (object->string (reset (resume)))))

;; A full continuation copies the C stack into the heap.
(define (total-by-backtracking lines)
  (let* ((again #f) (total 0) (left (call/cc (lambda (k) (set! again k) lines))))
    (if (null? left)
        total
        (begin (set! total (+ total (cadr (call-with-input-string (car left) read))))
               (again (cdr left))))))

(define (run counters)
  (fold + 0 (list-tabulate rounds (lambda (_)
                                    (total-by-backtracking
                                     (map (lambda (counter) (counter)) counters))))))

(let ((counters (map make-counter (iota 200))))
  (format #t "before: ~a\n" (run counters))
  (force-output)
  (gc)
  (let ((child (primitive-fork)))
    (unless (or (zero? child) (zero? (cdr (waitpid child))))
      (error "the child failed"))
    (format #t "~a: ~a\n" (if (zero? child) "child" "parent") (run counters))))
