#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Guile: inline allocation, mark procedures, threads, weak tables and guardians.

# shellcheck source=selftests/clients/helpers.sh
. ./helpers.sh

# survives COMMAND...: it prints "exposed" once only a mark procedure can reach
# its young objects. A full collection just then would hide their loss.
survives() {
	on_gcarena "$@" || return
	[[ $(collections '^exposed$') == $usual* ]] || complain "the next collection was not $usual"
}

check "a smob's mark procedure" survives ./smob
check "a thread's VM stack" survives "$launch" vmstack.scm 1
check_programs table.scm weak.scm control.scm compiler.scm index.scm
finish
