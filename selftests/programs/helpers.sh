# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

lisp=$GCARENA_BUILD/examples/lisp
queens=$GCARENA_SOURCE/userlib/examples/lisp/queens.lisp
bench=$GCARENA_BUILD/bench

# Matches the backend that was asked for, or any if none was.
backend=${GCARENA_BACKEND:-*}

# gives STATUS PATTERN COMMAND...: the glob PATTERN matches all that it prints.
gives() {
	local expected=$1 pattern=$2 output status

	shift 2
	output=$("$@" 2>&1)
	status=$?
	# shellcheck disable=SC2053
	[[ $status == "$expected" && $output == $pattern ]] && return
	printf 'expected status %s and: %s\ngot status %s and: %s\n' \
		"$expected" "$pattern" "$status" "${output:0:2000}"
	return 1
}

run_lisp() {
	"$lisp" /dev/stdin <<<"$1"
}
