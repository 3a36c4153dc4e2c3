# SPDX-License-Identifier: GPL-2.0
#
# The library under settings that only root can make. These run in a guest only.
TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_PROGS := spike.sh
TEST_GEN_FILES := spike

HELPERS := $(wildcard ../library/helpers_*.c)
LOCAL_HDRS += ../library/harness.h ../library/helpers.h
CFLAGS += -fno-strict-aliasing -Wno-unused-parameter
LDLIBS += $(LIBGCARENA)

include ../common.mk

$(TEST_GEN_PROGS): $(HELPERS)

$(OUTPUT)/spike: ../library/spike_test.c $(HELPERS) $(LOCAL_HDRS)
	$(LINK.c) $(filter %.c,$^) $(LDLIBS) -o $@
