#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The totals of `make test` count cases, and nothing but a pass as a pass.

# shellcheck source=selftests/targets/helpers.sh
. ./helpers.sh

cp -r ../run_kselftest.sh ../kselftest "$scratch"
cd "$scratch" && mkdir sample || exit
ln -s sample second
printf '%s:program\n' sample second >kselftest-list.txt
echo timeout=2 >sample/settings

# tallies 'PASSES FAILURES' SCRIPT [STATUS]: through the real runner.
tallies() {
	local results

	printf '#!/bin/sh\n%s\n' "$2" >sample/program
	chmod +x sample/program
	results=$(./run_kselftest.sh -c "${collection:-sample}" |
		awk -v status="${3:-0}" -f "$GCARENA_SOURCE/selftests/tally.awk")
	same "$(grep -c ^pass <<<"$results") $(grep -c ^fail <<<"$results")" "$1"
}

one='echo 1..2; echo ok 1 a'
check 'each case counts' tallies '2 0' "$one; echo ok 2 b"
check 'a failure counts once' tallies '1 1' "$one; echo not ok 2 b; exit 1"
check 'a failure counts despite status 0' tallies '1 1' "$one; echo not ok 2 b"
check 'a skipped case fails' tallies '1 1' "$one; echo 'ok 2 b # SKIP no device'"
check 'a skipped program fails' tallies '0 1' 'exit 4'
check 'a program with no case fails' tallies '0 1' true
check 'an early exit fails' tallies '1 1' "$one"
check 'a crash after the last case fails' tallies '2 1' "$one; echo ok 2 b; kill -KILL \$\$"
check 'a time-out fails' tallies '2 1' "$one; echo ok 2 b; exec sleep 60"
check "the guest's verdict counts" tallies '2 1' "$one; echo ok 2 b" 125
collection='sample second' check 'collections add up' tallies '4 0' "$one; echo ok 2 b"
collection=absent check 'a missing collection fails' tallies '0 1' true
finish
