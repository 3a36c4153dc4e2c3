# SPDX-License-Identifier: GPL-2.0
# Builds each program once for each allocator, as $(OUT)/ALLOCATOR/PROGRAM.

TOP := $(abspath ../..)
BUILD ?= $(TOP)/build
LIBDIR ?= $(BUILD)/lib
OUT := $(BUILD)/bench

WORKLOADS := $(basename $(notdir $(wildcard workloads/*.c)))
HEADERS := $(wildcard *.h */*.h peers/*/gcarena/*.h \
	$(TOP)/userlib/include/*.h $(TOP)/userlib/include/gcarena/*.h)

CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread -Wall -Wextra -Werror \
	-Wno-unused-parameter

gcarena_PROGRAMS := $(WORKLOADS)
gcarena_LIBS := -L$(LIBDIR) -Wl,-rpath,$(LIBDIR) -lgcarena

boehm_PROGRAMS := $(WORKLOADS)
boehm_GLUE := peers/common.c peers/boehm/boehm.c
boehm_LIBS := -lgc

mimalloc_PROGRAMS := $(filter-out persistent_tree,$(WORKLOADS))
mimalloc_GLUE := peers/common.c peers/mimalloc/mimalloc.c
mimalloc_LIBS := -lmimalloc

ALLOCATORS := gcarena boehm mimalloc

.PHONY: all $(ALLOCATORS)
all: $(ALLOCATORS)

define allocator_rules
$(1): $$(addprefix $(OUT)/$(1)/,$$($(1)_PROGRAMS))

$(OUT)/$(1)/%: workloads/%.c workload.c $$($(1)_GLUE) $(HEADERS)
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) -Ipeers/$(1) -I$(TOP)/userlib/include -o $$@ \
		$$(filter %.c,$$^) $$($(1)_LIBS) -lm
endef
$(foreach allocator,$(ALLOCATORS),$(eval $(call allocator_rules,$(allocator))))
