# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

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
