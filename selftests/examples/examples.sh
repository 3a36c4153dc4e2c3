#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The short examples run to their end on the module.

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

default_is_module() {
	env -u GCARENA_BACKEND "$GCARENA_BUILD/examples/lisp" --stats /dev/null |
		grep -x 'backend: module'
}

check 'the library finds the module unasked' default_is_module
check 'first' "$GCARENA_BUILD/examples/first"
check 'first, checked' env GCARENA_CHECK=1 "$GCARENA_BUILD/examples/first"
check 'device' "$GCARENA_BUILD/examples/device"
finish
