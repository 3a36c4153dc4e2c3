#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each feature of the Lisp example.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

# prints NAME OUTPUT PROGRAM
prints() {
	check "$1" gives 0 "$2" run_lisp "$3"
}

# Likewise, and again while the collector moves and verifies all it can.
prints_checked() {
	prints "$@"
	GCARENA_CHECK=1 prints "$1, checked" "$2" "$3"
}

repeat='(define (repeat n f) (when (> n 0) (f n) (repeat (- n 1) f)))'

prints 'an empty program' '' '; only a comment'
prints arithmetic '(6 -4 3 24 -3 -1 4 7 -6 #t #f #t)' '
	(print (list (+ 1 2 3) (- 4) (- 5 2) (* 2 3 4) (quotient -7 2) (remainder -7 2)
		(bitwise-and 6 5) (bitwise-or 6 5) (bitwise-not 5) (= 1 1) (< 2 1) (> 2 1)))'
prints 'the widest integers' '(4611686018427387903 -4611686018427387904)' \
	'(print (list (+ 4611686018427387902 1) -4611686018427387904))'
prints lists '((1 . 2) a (b) (3 2 1) 2 #t #f #t #f)' "
	(print (list (cons 1 2) (car '(a b)) (cdr '(a b)) (reverse '(1 2 3)) (length '(() ()))
		(null? '()) (pair? '()) (eq? 'a 'a) (eq? (list 1) (list 1))))"
prints conditionals '(2 #f 3 #f 4 b 5)' "
	(print (list (if '() 2 0) (if #f 1) (and 1 2 3) (and #f (car 0)) (or #f 4 (car 0))
		(cond ((= 1 2) 'a) ((= 1 1) 'b) (else 'c)) (when (not #f) 4 5)))"
prints scopes '((2 1) (2 2) #t)' '
	(define x 1)
	(define (even? n)
		(define (even n) (or (= n 0) (odd (- n 1))))
		(define (odd n) (and (> n 0) (even (- n 1))))
		(even n))
	(print (list (let ((x 2) (y x)) (list x y)) (let* ((x 2) (y x)) (list x y)) (even? 10)))'
prints 'tail calls take no stack' finished "
	(print (let loop ((n 400000))
		(cond ((= n 0) 'finished)
		      (else (and #t (or #f (begin 0 (let ((m (- n 1))) (loop m)))))))))"
prints 'deep recursion within the stack' 10000 '
	(define (depth n) (if (= n 0) 0 (+ 1 (depth (- n 1)))))
	(print (depth 10000))'
prints_checked strings $'(a"1(2) 6 "1 #t #f)\nend' '
	(define s (string "a\"" 1 (list 2) ""))
	(print (list s (string-length s) (substring s 1 3) (string=? s s) (string=? s "a"))
		"\nend")'
prints_checked closures '(1001 1)' "$repeat
	(define (counter) (define n 0) (lambda () (set! n (+ n 1)) n))
	(define a (counter))
	(define b (counter))
	(repeat 1000 (lambda (n) (a)))
	(print (list (a) (b)))"
prints_checked 'growing vectors' '(2000 2001000 #(x 7))' "$repeat
	(define v (make-vector))
	(define small (make-vector 2 7))
	(define sum 0)
	(repeat 2000 (lambda (n) (vector-push! v (list n))))
	(compact-heap)
	(repeat 2000 (lambda (n) (set! sum (+ sum (car (vector-ref v (- n 1)))))))
	(vector-set! small 0 'x)
	(print (list (vector-length v) sum small))"
prints_checked 'table keys are found after they move' '(503 125250 #f 2 3 4)' "$repeat
	(define table (make-table))
	(define keys (make-vector 501))
	(define sum 0)
	(repeat 500 (lambda (n) (table-set! table (vector-set! keys n (list 0)) n)))
	(table-set! table 7 1)
	(table-set! table 7 2)
	(table-set! table car 3)
	(table-set! table '() 4)
	(compact-heap)
	(repeat 500 (lambda (n) (set! sum (+ sum (table-ref table (vector-ref keys n))))))
	(print (list (table-count table) sum (table-ref table (list 0))
		(table-ref table 7) (table-ref table car) (table-ref table '())))"
prints_checked 'threads share a vector and a table' '((1) (2) (3) 3000 3000)' "$repeat
	(define v (make-vector))
	(define table (make-table))
	(define (start id)
		(spawn (lambda ()
			(repeat 1000 (lambda (n) (table-set! table (vector-push! v (list n)) n)))
			(compact-heap)
			(list id))))
	(let ((a (start 1)) (b (start 2)) (c (start 3)))
		(print (list (join a) (join b) (join c) (vector-length v) (table-count table))))"
prints 'the program may end before its threads' 1 '
	(spawn (lambda () (let loop () (list 1 2) (loop))))
	(print 1)'
check arguments gives 0 '(1 (a b))' "$lisp" /dev/stdin 1 '(a b)' <<<'(print arguments)'
finish
