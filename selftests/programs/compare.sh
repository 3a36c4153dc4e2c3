#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The benchmark driver reports what its programs say, and trusts no bad run.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder"/{gcarena,boehm}

# mock ALLOCATOR RESULT [LAST COMMAND]
mock() {
	printf '#!/bin/sh\necho "backend: %s\nresult: %s\nlongest pause: 12.5 ms"\n%s\n' \
		"mock-$1" "$2" "${3:-}" >"$folder/$1/job"
	chmod +x "$folder/$1/job"
}

compare() {
	"$bench/compare" peers "$folder" 1 "${1:-1}" "$queens" job
}

mock boehm 7
mock gcarena 7
check 'a row has the backend and the pause' gives 0 '*job *mock-gcarena * 12.5 *' compare
check 'no repeats are refused' gives 2 '*repeats must be*' compare 0
mock gcarena 7 "awk 'BEGIN { s = 1; while (length(s) < 3e7) s = s s }'"
check 'excess memory misses its target' gives 0 '*16 MiB: MISSED by job' compare
mock gcarena 8
check 'results must agree' gives 1 '*job: mock-boehm gave "7", not "8"' compare
mock gcarena 7 'exit 3'
check 'a program must succeed' gives 1 '*gcarena/job failed' compare
finish
