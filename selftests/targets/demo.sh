#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make demo` gets the known answer, with every part of the module at work.

# shellcheck source=selftests/targets/helpers.sh
. ./helpers.sh

capture top_make demo KERNEL=6.12
check 'make demo succeeds' succeeded
check 'it runs on the module' matches "$stdout" '^backend: module$'
check 'its result is right' matches "$stdout" \
	'^result: 11 queens have 2680 solutions, 341 distinct$'
for figure in collections 'pages harvested' 'bytes compacted' 'bytes released'; do
	check "$figure is not zero" matches "$stdout" "^$figure: [1-9]"
done
finish
