#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A program with an arena is right and quiet under ASan and Valgrind, and gdb sees its heap.

# shellcheck source=selftests/programs/helpers.sh
. ./helpers.sh

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# The runner preloads stdbuf's library, and ASan insists on coming first.
check 'ASan with fake stacks' gives 0 "right on $backend" \
	env -u LD_PRELOAD ASAN_OPTIONS=detect_stack_use_after_return=1 ./inspected-asan

# Valgrind does not know every backend's calls, so the library has to choose.
check 'Valgrind' gives 0 'right on *([a-z])' \
	env -u GCARENA_BACKEND valgrind -q --error-exitcode=1 ./inspected

# gdb would stop at each signal by which the collector stops a thread.
check 'gdb, on the process and on its core' gives 0 "*live 7002*right on $backend*dumped 7002*" \
	gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-solib-add off' \
	-ex 'handle all nostop noprint pass' -ex 'break inspect' -ex run \
	-ex 'printf "live %lu\n", list->next->next->key' \
	-ex "generate-core-file $folder/core" -ex continue -ex "core-file $folder/core" \
	-ex 'printf "dumped %lu\n", list->next->next->key' ./inspected
finish
