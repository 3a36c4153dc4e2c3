# SPDX-License-Identifier: GPL-2.0
#
# Whole programs, on whichever backend GCARENA_BACKEND names.
TEST_PROGS := compare.sh lisp.sh lisp_errors.sh queens.sh workloads.sh
TEST_FILES := helpers.sh

include ../common.mk
