;; SPDX-License-Identifier: GPL-2.0
;; A compiler in small passes, for random programs. It links what it makes of them
;; into one image, and checks that each gives the value of its source.
(use-modules (ice-9 match) (srfi srfi-1))

(define programs (inexact->exact (ceiling (* 3000 (string->number (getenv "SCALE"))))))
(define state (seed->random-state 2))

(define (pick items) (list-ref items (random (length items) state)))

(define (random-program depth scope)
  (define (part) (random-program (- depth 1) scope))
  (if (zero? depth)
      (if (or (null? scope) (zero? (random 3 state))) (random 100 state) (pick scope))
      (match (random 5 state)
        (0 (let ((name (pick '(a b c d e))))
             `(let ,name ,(part) ,(random-program (- depth 1) (cons name scope)))))
        (1 `(if-odd ,(part) ,(part) ,(part)))
        (_ (list (pick '(+ - *)) (part) (part))))))

(define (operate operator a b)
  (modulo (case operator ((+) (+ a b)) ((-) (- a b)) ((*) (* a b))) 65521))

(define (evaluate expression bindings)
  (let walk ((expression expression))
    (match expression
      ((? number?) expression)
      (('let name value body) (evaluate body (acons name (walk value) bindings)))
      (('if-odd test yes no) (walk (if (odd? (walk test)) yes no)))
      ((operator a b) (operate operator (walk a) (walk b)))
      (name (assq-ref bindings name)))))

(define (rename expression names)
  (match expression
    ((? number?) expression)
    (('let name value body)
     (let ((fresh (make-symbol (symbol->string name))))
       `(let ,fresh ,(rename value names) ,(rename body (acons name fresh names)))))
    ((head . parts) (cons head (map (lambda (part) (rename part names)) parts)))
    (name (assq-ref names name))))

(define (fold-constants expression)
  (match expression
    (('let name value body) `(let ,name ,(fold-constants value) ,(fold-constants body)))
    ((head . parts)
     (match (cons head (map fold-constants parts))
       (('if-odd (? number? test) yes no) (if (odd? test) yes no))
       ((operator (? number? a) (? number? b)) (operate operator a b))
       (other other)))
    (_ expression)))

(define (free-variables expression)
  (match expression
    ((? number?) '())
    (('let name value body)
     (lset-union eq? (free-variables value) (delq name (free-variables body))))
    ((_ . parts) (apply lset-union eq? (map free-variables parts)))
    (name (list name))))

(define (drop-unused expression)
  (match expression
    (('let name value body)
     (let ((body (drop-unused body)))
       (if (memq name (free-variables body)) `(let ,name ,(drop-unused value) ,body) body)))
    ((head . parts) (cons head (map drop-unused parts)))
    (_ expression)))

;; Code for a stack machine.
(define (generate expression scope)
  (match expression
    ((? number?) `((push ,expression)))
    (('let name value body)
     `(,@(generate value scope) (bind) ,@(generate body (cons name scope)) (unbind)))
    (('if-odd test yes no)
     (let ((yes (generate yes scope)) (no (generate no scope)))
       `(,@(generate test scope) (skip-if-even ,(+ (length yes) 1))
         ,@yes (skip ,(length no)) ,@no)))
    ((operator a b) `(,@(generate a scope) ,@(generate b scope) (operate ,operator)))
    (name `((load ,(list-index (lambda (other) (eq? other name)) scope))))))

(define (execute code stack locals)
  (match code
    (() (car stack))
    ((instruction . rest)
     (match instruction
       (('push value) (execute rest (cons value stack) locals))
       (('load place) (execute rest (cons (list-ref locals place) stack) locals))
       (('bind) (execute rest (cdr stack) (cons (car stack) locals)))
       (('unbind) (execute rest stack (cdr locals)))
       (('skip count) (execute (drop rest count) stack locals))
       (('skip-if-even count)
        (execute (if (even? (car stack)) (drop rest count) rest) (cdr stack) locals))
       (('operate operator)
        (execute rest (cons (operate operator (cadr stack) (car stack)) (cddr stack))
                 locals))))))

(define (compile-and-check source)
  (let ((code (generate (drop-unused (fold-constants (rename source '()))) '())))
    (unless (= (execute code '() '()) (evaluate source '()))
      (error "miscompiled:" source))
    code))

(let ((image (list-tabulate programs (lambda (_) (compile-and-check (random-program 8 '()))))))
  (format #t "~a instructions, sum ~a\n"
          (apply + (map length image))
          (apply + (map (lambda (code) (execute code '() '())) image))))
