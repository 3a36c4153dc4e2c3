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

harvested='[0-9]' remapped='[0-9]'
case $backend in
module) harvested='[1-9]' remapped='[1-9]' ;;
userfaultfd) harvested='[1-9]' ;;
esac

check 'a board with no solution' solves 3 0 0
GCARENA_CHECK=1 check 'seven queens, checked' solves 7 40 6
check 'eleven queens' solves 11 2680 341 "collections: [1-9]*
pages harvested: $harvested*
bytes compacted: [1-9]* ($remapped* remapped)
bytes released: [1-9]*"
finish
