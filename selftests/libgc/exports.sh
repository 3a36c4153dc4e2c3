#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The library exports what libgc's headers declare, less what the manual lists.

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

export LC_ALL=C
library=../../lib/gcarena/libgc.so.1
manual=$GCARENA_SOURCE/docs/libgc.md

# The names in one section of the manual.
listed_under() {
	sed -n "/^## $1/,/^## /p" "$manual" | grep -oE '\bGC_[a-z][a-z_0-9]*' | sort -u
}

exported=$(nm -D --defined-only --format=just-symbols "$library" | sort)
dynamic=$(readelf -d "$library")

is_empty() {
	echo "$1"
	[[ -z $1 ]]
}

hints_are_exported() {
	[[ $(listed_under Ignored) ]] &&
		is_empty "$(listed_under Ignored | comm -23 - <(echo "$exported"))"
}

# Whatever does nothing is defined in one file, so the two can be compared.
hints_are_listed() {
	is_empty "$(sed -nE 's/^ACCESSORS\([^,]*, (\w+),.*/GC_set_\1/p
		s/^(EXPORT void |SYNONYM\()(GC_\w+).*/\2/p' "$GCARENA_SOURCE/userlib/libgc/hints.c" |
		sort | comm -23 - <(listed_under Ignored))"
}

check 'the headers declare the exports and the listed omissions' \
	diff <(sort declared.txt) <(listed_under 'Not provided' | sort - <(echo "$exported"))
check 'each ignored call is exported' hints_are_exported
check 'and each is listed' hints_are_listed
check 'the soname is that of libgc' grep -q 'SONAME.*\[libgc\.so\.1\]' <<<"$dynamic"
check 'it binds at once and is never unloaded' grep -q 'NOW NODELETE' <<<"$dynamic"
check 'it needs only libc' is_empty "$(grep NEEDED <<<"$dynamic" | grep -v 'libc\.so\|ld-linux')"
check 'it defines no symbol versions' is_empty "$(grep VERDEF <<<"$dynamic")"
check 'its own calls bind locally' is_empty "$(readelf -rW "$library" | grep 'JUMP_SLOT.* GC_')"
finish
