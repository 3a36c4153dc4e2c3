# SPDX-License-Identifier: GPL-2.0
#
# Tests that need the debug kernel.
TEST_GEN_PROGS := fail_nth
LOCAL_HDRS += ../module/device.h

include ../common.mk

$(TEST_GEN_PROGS): injection.c scene.c ../module/device.c
