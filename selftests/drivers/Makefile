# SPDX-License-Identifier: GPL-2.0
#
# The device under drivers that only `selftests/vm/run -x` loads.
TEST_GEN_PROGS := block kvm pin
LOCAL_HDRS += ../module/device.h

include ../common.mk

$(TEST_GEN_PROGS): ../module/device.c
