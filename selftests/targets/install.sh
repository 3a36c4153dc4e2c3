#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What `make install` leaves is enough to build and run a program.

# shellcheck source=selftests/targets/helpers.sh
. ./helpers.sh

prefix=$scratch/prefix
library=$prefix/lib/libgcarena.so
archive=$prefix/lib/libgcarena.a
sample=$GCARENA_SOURCE/userlib/examples/first.c
sorter=$GCARENA_SOURCE/selftests/targets/sorter.c
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
unset LD_LIBRARY_PATH
cd "$scratch" || exit

# builds_and_runs COMPILER SOURCE
builds_and_runs() {
	# shellcheck disable=SC2046 # as a user types it
	"$@" -Wall -Wextra -Werror $(pkg-config --cflags --libs gcarena) && ./a.out
}

# As with malloc(), C++ has to cast what the allocators return.
runs_as_cxx() {
	sed -E 's/gca_new\(/(node *)&/; s/gca_new_pointers\(/(void **)&/' "$sample" >first.cpp &&
		builds_and_runs c++ first.cpp
}

# links_statically SOURCE [FLAG...]
links_statically() {
	cc -D_GNU_SOURCE -I"$prefix/include" "$@" "$archive" && ./a.out
}

# The program's qsort() is the library's, and that still finds the one in libc.
sorts_statically() {
	GCARENA_CHECK=1 links_statically "$sorter" && matches "$(nm -D a.out)" ' T qsort$'
}

header_stands_alone() {
	cc -I"$prefix/include" -Wall -Wextra -Werror -fsyntax-only -xc - <<<"#include <$1>"
}

exports() {
	nm --extern-only --defined-only --format=just-symbols "$@"
}

exports_only_the_api() {
	local symbols

	symbols=$(exports -D "$library") && matches "$symbols" '^gca_arena_create$' &&
		same "$(grep -v '^gca_' <<<"$symbols" | LC_ALL=C sort)" $'__qsort_r\nqsort\nqsort_r'
}

# A program that was linked with the system's libgc needs only to be pointed here.
stands_in_for_libgc() {
	cc -xc - -lgc <<<$'#include <gc.h>\nint main(void) { GC_gcollect(); }' &&
		matches "$(LD_LIBRARY_PATH=$prefix/lib/gcarena GC_PRINT_STATS=1 ./a.out 2>&1)" \
			'^gcarena: full collection'
}

stages_under_destdir() {
	top_make install DESTDIR="$scratch/staging area" PREFIX=/usr &&
		cd "staging area/usr" && same "$(find . | sort)" "$(cd "$prefix" && find . | sort)" &&
		matches "$(<lib/pkgconfig/gcarena.pc)" '^prefix=/usr$' &&
		! grep -e rpath -e staging lib/pkgconfig/gcarena.pc
}

refuses_prefix() {
	capture top_make install PREFIX="$1"
	matches "$stderr" 'misread this PREFIX' && ((status != 0)) && [[ ! -e $1 ]]
}

check 'make install' top_make install PREFIX="$prefix"
check 'the sample runs as C' builds_and_runs cc "$sample"
check 'the sample runs as C++' runs_as_cxx
check 'the sample links statically' links_statically "$sample"
check 'the archive stands in front of qsort' sorts_statically
check 'the sample links with -static' links_statically "$sample" -static -Wl,--fatal-warnings
for flag in -static -static-pie; do
	GCARENA_CHECK=1 check "a program sorts with $flag" links_statically "$sorter" "$flag"
done
check 'one that resolves names links too' links_statically "$sorter" -static -u getaddrinfo
for header in gcarena.h linux/gcarena.h; do
	check "$header stands alone" header_stands_alone "$header"
done

dynamic=$(readelf -d "$library")
check 'the soname has a version' matches "$dynamic" 'SONAME.*\[libgcarena\.so\.0\]'
check 'it binds at once and is never unloaded' matches "$dynamic" 'NOW NODELETE'
check 'it needs only libc' same \
	"$(sed -n '/ld-linux/d; s/.*NEEDED.*\[\(.*\)\]/\1/p' <<<"$dynamic")" libc.so.6
check 'it exports only the API and qsort' exports_only_the_api
check 'the archive exports the same' same "$(exports "$archive")" "$(exports -D "$library")"
check 'libgc.so.1 stands in for libgc' stands_in_for_libgc
check 'but lies only in lib/gcarena' same "$(find "$prefix" -name 'libgc.*')" \
	"$prefix/lib/gcarena/libgc.so.1"
check 'DESTDIR stages the same files' stages_under_destdir
check 'a prefix that pkg-config would split is refused' refuses_prefix "$scratch/a b"
finish
