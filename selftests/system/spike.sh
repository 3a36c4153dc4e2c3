#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The library's spike at its full size, which the other runs in guests shrink.
GCARENA_BACKEND=module KSELFTEST_SHRINK=1 exec ./spike \
	-t survivors_that_may_move -t survivors_that_may_not_move
