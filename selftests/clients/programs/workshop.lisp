;; SPDX-License-Identifier: GPL-2.0
;; Threads that make CLOS objects, with a weak table, finalizers, conditions and EVAL.

(defparameter *jobs* (ceiling (* 60000 (read-from-string (ext:getenv "SCALE")))))
(defparameter *threads* 3)
(defparameter *shelf-size* 500)
(defvar *finalized* (list 0))

(defclass part ()
  ((serial :initarg :serial :reader serial)
   (pieces :initarg :pieces :reader pieces)))

(define-condition rejected (error)
  ((part :initarg :part :reader rejected-part)))

(defun note-finalized (part)
  (assert (= (first (pieces part)) (expt (serial part) 9)))
  (mp:atomic-incf (car *finalized*)))

(defun make-part (serial)
  (let ((part (make-instance 'part :serial serial
                                   :pieces (list (expt serial 9) (format nil "~r" serial)))))
    (ext:set-finalizer part #'note-finalized)
    part))

(defun inspect-part (part)
  (handler-case (if (zerop (mod (serial part) 50))
                    (error 'rejected :part part)
                    (length (second (pieces part))))
    (rejected (condition) (eval `(reduce #'+ (list ,(serial (rejected-part condition)) 1))))))

(defun work ()
  (let ((shelf (make-array *shelf-size* :initial-element nil))
        (tags (make-hash-table :test #'eq :weakness :key)))
    (loop for serial below *jobs*
          for place = (mod serial *shelf-size*)
          for old = (aref shelf place)
          when old
            do (assert (equal (gethash old tags) (list (serial old))))
            and sum (inspect-part old)
          do (setf (aref shelf place) (make-part serial)
                   (gethash (aref shelf place) tags) (list serial)))))

(print (mapcar #'mp:process-join
               (loop repeat *threads* collect (mp:process-run-function 'worker #'work))))
(loop repeat 3 do (ext:gc t))
(assert (> (car *finalized*) (* 1/2 *threads* *jobs*)))
