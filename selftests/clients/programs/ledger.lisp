;; SPDX-License-Identifier: GPL-2.0
;; A bank's books in exact fractions: posts transfers, adds interest and writes statements.

(defparameter *accounts* (ceiling (* 10000 (read-from-string (ext:getenv "SCALE")))))
(defparameter *months* 6)
(defparameter *transfers-a-month* (* 2 *accounts*))
(defvar *seed* 5)

(defstruct account name (balance 1000) (entries '()) (statements '()))
(defstruct entry day amount memo)

(defun random-below (bound)
  (setf *seed* (mod (* *seed* 48271) 2147483647))
  (mod *seed* bound))

(defun account-key (number)
  (concatenate 'string "AC-" (write-to-string number)))

(defun post (account day amount memo)
  (incf (account-balance account) amount)
  (push (make-entry :day day :amount amount :memo memo) (account-entries account)))

(defun random-transfer (bank)
  (let ((from (gethash (account-key (random-below *accounts*)) bank))
        (to (gethash (account-key (random-below *accounts*)) bank))
        (day (1+ (random-below 28)))
        (amount (/ (random-below 20000) 100)))
    (post from day (- amount) (concatenate 'string "to " (account-name to)))
    (post to day amount (concatenate 'string "from " (account-name from)))))

(defun statement-line (entry)
  (list (entry-day entry) (entry-memo entry) (round (* 100 (entry-amount entry)))))

(defun close-month (account)
  (post account 30 (* (account-balance account) 35/12000) "interest")
  (let ((entries (stable-sort (reverse (account-entries account)) #'< :key #'entry-day)))
    (push (mapcar #'statement-line entries) (account-statements account))
    (setf (account-entries account) '())))

(let ((bank (make-hash-table :test #'equal)))
  (dotimes (number *accounts*)
    (let ((name (account-key number)))
      (setf (gethash name bank) (make-account :name name))))
  (dotimes (month *months*)
    (loop repeat *transfers-a-month* do (random-transfer bank))
    (loop for account being the hash-values of bank
          do (close-month account)
          sum (account-balance account) into total
          finally (format t "month ~d: ~a~%" month total)))
  (format t "statements: ~d~%"
          (loop for account being the hash-values of bank
                sum (loop for (day memo cents) in (reduce #'append (account-statements account))
                          sum (+ (* day cents) (reduce #'+ memo :key #'char-code))))))
