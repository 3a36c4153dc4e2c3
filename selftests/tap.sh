# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# TAP output for test scripts: `check` for each case, and `finish` last.

tap_cases=0
tap_failures=0

# check NAME COMMAND...: passes if COMMAND does, and shows its output if not.
check() {
	tap_name=$1
	shift
	tap_cases=$((tap_cases + 1))
	if tap_output=$("$@" 2>&1); then
		echo "ok $tap_cases $tap_name"
	else
		printf '%s\n' "$tap_output" | sed 's/^/# /'
		echo "not ok $tap_cases $tap_name"
		tap_failures=$((tap_failures + 1))
	fi
}

finish() {
	echo "1..$tap_cases"
	[ "$tap_failures" = 0 ]
}
