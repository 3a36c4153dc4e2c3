;; SPDX-License-Identifier: GPL-2.0
;; A Prolog interpreter that answers queries on a family tree, and sorts by permutation.

(defparameter *people* (ceiling (* 200 (read-from-string (ext:getenv "SCALE")))))
(defvar *clauses* (make-hash-table))

(defstruct var name)

(defun variable-name-p (term)
  (and (symbolp term) (char= (char (symbol-name term) 0) #\?)))

(defun fresh-copy (term)
  (let ((renamed '()))
    (labels ((walk (term)
               (cond ((consp term) (cons (walk (car term)) (walk (cdr term))))
                     ((not (variable-name-p term)) term)
                     (t (cdr (or (assoc term renamed)
                                 (first (push (cons term (make-var :name term)) renamed))))))))
      (walk term))))

(defun resolve (term bindings)
  (let ((binding (and (var-p term) (assoc term bindings :test #'eq))))
    (if binding (resolve (cdr binding) bindings) term)))

(defun unify (a b bindings)
  (if (eq bindings :fail)
      :fail
      (let ((a (resolve a bindings)) (b (resolve b bindings)))
        (cond ((eql a b) bindings)
              ((var-p a) (acons a b bindings))
              ((var-p b) (acons b a bindings))
              ((and (consp a) (consp b))
               (unify (cdr a) (cdr b) (unify (car a) (car b) bindings)))
              (t :fail)))))

(defun instantiate (term bindings)
  (let ((term (resolve term bindings)))
    (if (consp term)
        (cons (instantiate (car term) bindings) (instantiate (cdr term) bindings))
        term)))

(defun prove (goals bindings succeed)
  (cond ((eq bindings :fail))
        ((null goals) (funcall succeed bindings))
        ((eq (caar goals) '<=)
         (when (apply #'<= (instantiate (cdar goals) bindings))
           (prove (rest goals) bindings succeed)))
        (t (dolist (clause (gethash (caar goals) *clauses*))
             (destructuring-bind (head . body) (fresh-copy clause)
               (prove (append body (rest goals)) (unify (first goals) head bindings) succeed))))))

(defun answers (goal)
  (let ((goal (fresh-copy goal)) (found '()))
    (prove (list goal) '() (lambda (bindings) (push (instantiate goal bindings) found)))
    (nreverse found)))

(defun add-clause (clause)
  (let ((predicate (caar clause)))
    (setf (gethash predicate *clauses*) (append (gethash predicate *clauses*) (list clause)))))

(mapc #'add-clause
      '(((ancestor ?a ?b) (parent ?a ?b))
        ((ancestor ?a ?c) (parent ?b ?c) (ancestor ?a ?b))
        ((select ?x (?x . ?rest) ?rest))
        ((select ?x (?y . ?ys) (?y . ?rest)) (select ?x ?ys ?rest))
        ((permutation () ()))
        ((permutation ?list (?x . ?xs)) (select ?x ?list ?rest) (permutation ?rest ?xs))
        ((ordered (?x)))
        ((ordered (?x ?y . ?rest)) (<= ?x ?y) (ordered (?y . ?rest)))
        ((sorted ?list ?result) (permutation ?list ?result) (ordered ?result))))

(loop for child from 1 to 200
      do (add-clause `((parent ,(floor (* child 2) 5) ,child))))

(loop for person below *people*
      for ancestors = (mapcar #'second (answers `(ancestor ?who ,(1+ (mod person 200)))))
      do (format t "~a~%" (third (first (answers `(sorted ,ancestors ?result))))))
