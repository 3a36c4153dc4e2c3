#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The demo finds the known answers, and the collector works while it does.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

# solves SIZE SOLUTIONS DISTINCT [PATTERN FOR THE FIGURES]
solves() {
	gives 0 "backend: $backend
result: $1 queens have $2 solutions, $3 distinct
${4:-*}" "$lisp" --stats "$queens" "$1"
}

check 'a board with no solution' solves 3 0 0
GCARENA_CHECK=1 check 'seven queens, checked' solves 7 40 6
check 'ten queens' solves 10 724 92 'collections: [1-9]*
bytes compacted: [1-9]*
bytes released: [1-9]*'
finish
