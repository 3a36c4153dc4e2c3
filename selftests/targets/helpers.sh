# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

vm=$GCARENA_SOURCE/selftests/vm/run
scratch=$(mktemp -d /tmp/gcarena-test.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

top_make() {
	make -s -C "$GCARENA_SOURCE" BUILD="$GCARENA_BUILD" DOWNLOADS="$GCARENA_DOWNLOADS" "$@"
}

# capture COMMAND...: leaves its results in $status, $stdout and $stderr.
# shellcheck disable=SC2034 # the tests read them
capture() {
	stdout=$("$@" 2>"$scratch/stderr")
	status=$?
	stderr=$(<"$scratch/stderr")
}

# Judges the last capture.
succeeded() {
	echo "$stderr"
	return "$status"
}

# same ACTUAL EXPECTED
same() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\nactual:   %s\n' "$2" "$1"
	return 1
}

# matches TEXT PATTERN: some line of TEXT does.
matches() {
	grep -qE -- "$2" <<<"$1" && return
	printf 'no line matches %s in:\n%s\n' "$2" "$1"
	return 1
}

# refused STATUS MESSAGE ARGUMENT...: by the guest harness.
refused() {
	capture "$vm" "${@:3}"
	matches "$stderr" "$2" && same "$status" "$1"
}

# fault_fails FAULTS MESSAGE [KERNEL]: although the command itself succeeds.
fault_fails() {
	local kernel=${3:-6.12}

	refused 125 "$2" -k "$kernel" -t 180 -M 256M \
		-m "$GCARENA_BUILD/module/faulty-$kernel/gcarena.ko" \
		"for fault in $1; do (echo \$fault >/sys/module/gcarena/parameters/fault); done; true"
}
