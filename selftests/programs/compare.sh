#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The benchmark driver reports what its programs say, and trusts no bad run.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder"/{gcarena,boehm,boehm-inline}

# mock ALLOCATOR RESULT [LAST COMMAND]
mock() {
	printf '#!/bin/sh\necho "backend: %s\nresult: %s\nlongest pause: 12.5 ms"\n%s\n' \
		"mock-$1" "$2" "${3:-}" >"$folder/$1/job"
	chmod +x "$folder/$1/job"
}

# compare [REPEATS [PEERS]]
compare() {
	"$bench/compare" "gcarena ${2:-boehm}" "$folder" 1 "${1:-1}" "$queens" job
}

mock boehm 7
mock gcarena 7
check 'a row has the backend and the pause' gives 0 '*job *mock-gcarena * 12.5 *' compare
check 'no repeats are refused' gives 2 '*repeats must be*' compare 0
check 'an unknown peer is refused' gives 2 '*no contender is named bohm' compare 1 bohm
hog="awk 'BEGIN { s = 1; while (length(s) < 3e7) s = s s }'"
mock gcarena 7 "$hog"
mock boehm-inline 7 "$hog"
check 'the targets are judged against each peer' gives 0 \
	'*of boehm (*16 MiB: MISSED by job*of boehm-inline (*16 MiB: met' \
	compare 1 'boehm boehm-inline'
mock gcarena 8
check 'results must agree' gives 1 '*job: mock-boehm gave "7", not "8"' compare
mock gcarena 7 'exit 3'
check 'a program must succeed' gives 1 '*gcarena/job failed' compare
finish
