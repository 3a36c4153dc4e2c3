#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Guile: inline allocation, mark procedures, threads, weak tables and guardians.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

# survives COMMAND...: it prints "exposed" once only a mark procedure can reach
# its young objects, and asks for a minor collection. If a finalizer has just run
# it gets a full one, which would hide their loss; so that run does not count.
survives() {
	for _ in {1..10}; do
		on_gcarena "$@" || return
		[[ $(collections '^exposed$') != $usual* ]] || return 0
	done
	complain "the next collection was never $usual"
}

check "a smob's mark procedure" survives ./smob
check "a thread's VM stack" survives "$launch" vmstack.scm 1
check_programs table.scm weak.scm control.scm compiler.scm
finish
