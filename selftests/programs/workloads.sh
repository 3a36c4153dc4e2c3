#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each workload passes its own checks, and gets the same result on every allocator.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

# Enough for each to collect a few times. An emulated guest gets less.
scale=$((40 / ${KSELFTEST_SHRINK:-1}))e-3

agrees() {
	local result

	result=$("$bench/boehm/$1" "$scale") || return
	result=${result%%$'\n'*}
	gives 0 "$result"$'\n'"backend: $backend"$'\n*' "$bench/gcarena/$1" "$scale" || return
	gives 0 "$result"$'\nbackend: boehm-inline\n*' "$bench/boehm-inline/$1" "$scale" || return
	[[ ! -e $bench/mimalloc/$1 ]] || gives 0 "$result"$'\n*' "$bench/mimalloc/$1" "$scale"
}

for source in "$GCARENA_SOURCE"/selftests/bench/workloads/*.c; do
	workload=$(basename "$source" .c)
	check "$workload" agrees "$workload"
done
check 'a bad scale is refused' gives 2 '*takes one scale*' "$bench/gcarena/young" 1x
finish
