# SPDX-License-Identifier: GPL-2.0
#
# Tests of the debug kernel's checkers. They run on the host.
TEST_PROGS := checkers.sh

include ../common.mk
