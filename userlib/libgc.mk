# SPDX-License-Identifier: MIT
#
# libgc.so.1: the same collector behind the interface of gc.h.

LIBGC := $(BUILD)/lib/gcarena/libgc.so.1
LIBGC_EXPORTS := userlib/libgc/exports.map
LIBGC_SOURCES := $(sort $(wildcard userlib/libgc/*.c))
LIBGC_OBJECTS := $(call objects,$(LIBGC_SOURCES))
LIBGC_RECORD := $(BUILD)/obj/libgc-sources

$(LIBGC_RECORD): FORCE
	$(call record,$(LIBGC_SOURCES) $(LIB_SOURCES))

$(LIBGC_OBJECTS): private OBJECT_FLAGS := $(LIB_FLAGS) -fno-semantic-interposition

# Only functions bind locally: a program may hold its own copy of any variable.
# Nothing moves here, so libc's qsort() is as safe as it is under libgc.
$(LIBGC): private LINK_FLAGS := -shared \
	-Wl,-soname,$(notdir $(LIBGC)),-z,nodelete,-z,now,-z,defs \
	-Wl,-Bsymbolic-functions,--version-script=$(LIBGC_EXPORTS)
$(LIBGC): $(LIBGC_OBJECTS) $(filter-out %/api/sort.o,$(LIB_OBJECTS)) \
		$(LIBGC_EXPORTS) $(LIBGC_RECORD)
	$(link)

lib: $(LIBGC)
