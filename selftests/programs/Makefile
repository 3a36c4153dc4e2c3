# SPDX-License-Identifier: GPL-2.0
#
# Whole programs, on whichever backend GCARENA_BACKEND names.
TEST_PROGS := compare.sh lisp.sh lisp_errors.sh queens.sh tenants.sh tools.sh workloads.sh
TEST_FILES := helpers.sh
TEST_GEN_FILES := inspected inspected-asan

LOCAL_HDRS += ../library/helpers.h
CFLAGS += -fno-strict-aliasing
LDLIBS += $(LIBGCARENA)

include ../common.mk

$(TEST_GEN_FILES): $(wildcard ../library/helpers_*.c)

$(OUTPUT)/inspected-asan: inspected.c $(LOCAL_HDRS)
	$(LINK.c) -fsanitize=address $(filter %.c,$^) $(LDLIBS) -o $@
