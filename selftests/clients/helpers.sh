# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

launch=$GCARENA_SOURCE/selftests/clients/launch
programs=$GCARENA_SOURCE/selftests/clients/programs
scale=$(awk -v shrink="${KSELFTEST_SHRINK:-1}" 'BEGIN { print 0.8 / shrink }')

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
# No settings of the user's are read, and no caches are left.
export HOME=$folder LC_ALL=C.UTF-8
unset LD_LIBRARY_PATH "${!GC_@}" "${!XDG_@}"

# The kind of collection that allocation brings about.
usual=minor
[[ $GCARENA_BACKEND != none ]] || usual=full

complain() {
	echo "$1"
	tail -n 20 "$folder/log"
	return 1
}

# run_as NAME COMMAND...: keeps the output in $folder/NAME.
run_as() {
	"${@:2}" </dev/null >"$folder/$1" 2>"$folder/log" || complain "status $? on $1"
}

on_gcarena() {
	LD_LIBRARY_PATH=$GCARENA_BUILD/lib/gcarena GC_PRINT_STATS=1 run_as gcarena "$@"
}

# Prints the kind of each collection in the log, from the line that matches $1 on.
collections() {
	sed -nE "/$1/,\$s/.*gcarena: (minor|full) collection.*/\1/p" "$folder/log"
}

# agrees COMMAND...: it prints the same on both, and ours collects in each way.
# A full collection counts only after a usual one, when there are old objects.
agrees() {
	local kinds

	run_as stock "$@" && on_gcarena "$@" || return
	[[ -s $folder/stock ]] || complain 'no output' || return
	diff "$folder"/{stock,gcarena} >"$folder/difference" ||
		complain "$(head "$folder/difference")" || return
	kinds=$(collections ^)
	[[ $kinds == *$usual*full* ]] || complain "no $usual collection and then a full one" || return
	[[ $usual == minor || $kinds != *minor* ]] || complain 'a minor collection without tracking'
}

# check_programs PROGRAM...
check_programs() {
	local program

	for program; do
		check "$program" agrees "$launch" "$program" "$scale"
	done
}
