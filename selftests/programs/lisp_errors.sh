#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A bad Lisp program gets a message and status 1, never a crash.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

# fails MESSAGE PROGRAM [NAME]
fails() {
	check "${3:-$2}" gives 1 "lisp: $1" run_lisp "$2"
}

fails '*:2: unclosed (' $'1\n(print (+ 1 2)\n' 'an unclosed list'
fails '*:1: unexpected )' '(print 1))'
fails '*:1: unclosed string' '"abc'
fails '*: unknown escape' '"\q"' 'an unknown escape'
fails '*: nothing to quote' "'"
fails '*: integer too large' 4611686018427387904
fails '*: dotted pairs cannot be read' "'(1 . 2)"

fails 'malformed if: (if)' '(if)'
fails 'malformed binding: (x)' '(let ((x)) x)'
fails 'malformed define: *' '(define x 1 2)'
fails 'expected a symbol: 1' '(set! 1 2)'
fails 'expected a list: x' '(lambda x x)'
fails 'declared twice: x' '(lambda (x x) x)'
fails 'a keyword cannot be a variable: if' '(define if 1)'
fails 'define outside *: x' '(if 1 (define x 1))'
fails 'more than 255 arguments: (list 1 2 * 15 ...)' "(list $(echo {1..256}))" 'a long call'

fails 'unbound name: x' '(print x)'
fails 'unbound name: x' '(set! x 1)'
fails 'unbound name: b' '(let () (define a b) (define b 1) a)'
fails 'expected an integer: "two"' '(+ 1 "two")'
fails 'expected a pair: ()' "(car '())"
fails 'expected a procedure: 1' '(1 2)'
fails 'expected a vector: #<table>' '(vector-ref (make-table) 0)'
fails 'wrong number of arguments: 0 for car' '(car)'
fails 'wrong number of arguments: 2 for a procedure of 1' '((lambda (x) x) 1 2)'
fails 'division by zero' '(remainder 1 0)'
fails 'integer overflow' '(* 4294967296 4294967296)'
fails 'integer overflow' '(quotient -4611686018427387904 -1)'
fails 'index out of range: 2' '(vector-ref (make-vector 2) 2)'
fails 'index out of range: (1 9)' '(substring "abc" 1 9)'
fails 'negative length: -1' '(make-vector -1)'
fails 'out of memory' '(make-vector 4611686018427387903)'
fails 'bad %s 1' '(error "bad %s " 1)'
fails 'thread joined twice' '(define t (spawn list)) (join t) (join t)'
fails 'expected a procedure: 1' '(join (spawn 1))'

runaway='(define (f) (+ 1 (f)))'
cycle='(define v (make-vector)) (vector-push! v v)'
fails 'recursion too deep' "$runaway (f)"
fails 'recursion too deep' "$runaway (join (spawn f))"
fails 'recursion too deep' "$cycle (print v)"
fails 'expected a pair: #(#(*...)*)' "$cycle (car v)"
fails 'recursion too deep' "$(head -c 600000 /dev/zero | tr '\0' '(')" 'deep nesting'

check 'a null byte' gives 1 'lisp: *: unexpected null byte' "$lisp" /dev/zero
check 'a missing file' gives 1 'lisp: missing: No such file*' "$lisp" missing
check 'a folder' gives 1 'lisp: .: Is a directory' "$lisp" .
check 'no file' gives 1 'lisp: usage: *' "$lisp" --stats
finish
