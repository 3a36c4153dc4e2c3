#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The short examples run to their end on the module.

# shellcheck source=selftests/tap.sh
. "$GCARENA_SOURCE/selftests/tap.sh"

check 'first' "$GCARENA_BUILD/examples/first"
check 'first, checked' env GCARENA_CHECK=1 "$GCARENA_BUILD/examples/first"
check 'device' "$GCARENA_BUILD/examples/device"
finish
