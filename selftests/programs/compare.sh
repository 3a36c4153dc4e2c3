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
	printf '#!/bin/sh\necho "backend: %s\nresult: %s\ntotal pause: 20 ms\nlongest pause: 12.5 ms"\n%s\n' \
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

# A client that prints $ANSWER on our libgc, and spends less time in it.
cat >"$folder/launch" <<'END'
#!/bin/sh
if [ "$LD_LIBRARY_PATH" ]; then echo "$ANSWER"; else echo 7; fi
END
cat >"$folder/profile" <<'END'
#!/bin/sh
if [ "$LD_LIBRARY_PATH" ]; then echo 'in libgc: 1 s'; else echo 'in libgc: 4 s'; fi
echo 'in kernel: 6 s'
END
chmod +x "$folder"/{launch,profile}

compare_clients() {
	ANSWER=$1 "$bench/compare" 'our-libgc stock-libgc' "$folder" 1 1 "$queens" job
}

check "the kernel's time counts as the collector's" gives 0 \
	'*collector time (mean 0.70x) at most 0.5x: MISSED by job*' compare_clients 7
check 'outputs must agree' gives 1 '*job: stock-libgc gave "2 bytes *' compare_clients 8
finish
