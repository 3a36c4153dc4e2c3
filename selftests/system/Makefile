# SPDX-License-Identifier: GPL-2.0
#
# The library under settings that only root can make. These run in a guest only.
TEST_GEN_PROGS := $(basename $(wildcard *_test.c))

HELPERS := $(wildcard ../library/helpers_*.c)
LOCAL_HDRS += ../library/harness.h ../library/helpers.h
CFLAGS += -fno-strict-aliasing -Wno-unused-parameter
LDLIBS += $(LIBGCARENA)

include ../common.mk

$(TEST_GEN_PROGS): $(HELPERS)
