# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs tests in their places and keeps the totals. One runs at a time, because
# the tests of races need both of a small machine's cores.

# Seconds for one program on the debug kernel, where `settings` allows too few.
# shellcheck disable=SC2034 # the callers read it
readonly DEBUG_PROGRAM_TIMEOUT=600

here=$(dirname "${BASH_SOURCE[0]}")
logs=$GCARENA_BUILD/logs
passed=0 failed=0
# The caller may set these: a pattern for the names to run, seconds for a run,
# one more flag for the guest, and what the big tests divide their sizes by there,
# as emulation is slow.
only='' deadline=900 vm_flag='' shrink=8

# Write tracking through userfaultfd came with Linux 6.7.
userfaultfd_place() {
	if printf '%s\n' 6.7 "$(uname -r)" | sort -CV; then echo native; else echo 6.12; fi
}

# run TITLE PLACE BACKEND OPTION...
# PLACE is "native" or a guest's kernel, BACKEND may be empty, and the options
# are those of run_kselftest.sh.
run() {
	local name=$1-$2${3:+-$3} start=$SECONDS status=0 results passes failures
	local command=(env ${3:+"GCARENA_BACKEND=$3"}
		"$GCARENA_BUILD/selftests/run_kselftest.sh" "${@:4}")
	local log=$logs/$name.log

	[[ $name =~ $only ]] || return 0
	if [[ $2 == native ]]; then
		command=(timeout --foreground -k 5 "$deadline" "${command[@]}")
	else
		command=("$here/vm/run" -k "$2" -t "$deadline" ${vm_flag:+"$vm_flag"}
			"KSELFTEST_SHRINK=$shrink ${command[*]@Q}")
	fi

	printf '%-34s' "$name"
	# A pipe, as the runner reopens its standard output.
	"${command[@]}" </dev/null 2>&1 | cat >"$log" || status=$?
	results=$(awk -v status="$status" -f "$here/tally.awk" "$log")
	passes=$(grep -c '^pass ' <<<"$results" || true)
	failures=$(grep -c '^fail ' <<<"$results" || true)
	passed=$((passed + passes)) failed=$((failed + failures))

	printf '%4d ok %4d not ok %5d s\n' "$passes" "$failures" $((SECONDS - start))
	if ((failures)); then
		grep -avE '^(# )?ok [^#]*$|^# # +(RUN|OK) ' "$log" | tail -n 100 | sed 's/^/    /'
		sed -n 's/^fail /  FAILED /p' <<<"$results"
		echo "  The whole log is $log"
	fi
}

finish() {
	((passed + failed)) || echo "No run's name matches: $only" >&2
	echo "$passed passed, $failed failed" | tee "$logs/totals"
	((passed > 0 && failed == 0))
}

unset GCARENA_BACKEND MAKEFLAGS MAKELEVEL
mkdir -p "$logs"
