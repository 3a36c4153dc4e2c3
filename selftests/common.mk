# SPDX-License-Identifier: GPL-2.0
#
# A collection's Makefile sets lib.mk's variables and then includes this file.
# The top Makefile runs it: make selftests-COLLECTION.

ifndef KSELFTEST
$(error run `make selftests-$(notdir $(CURDIR))` in the top folder)
endif

CFLAGS += -O2 -g -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) -pthread \
	-isystem $(KSELFTEST) -I$(GCARENA_SOURCE)/uapi -I$(GCARENA_SOURCE)/userlib/include

# A collection that uses the library says: LDLIBS += $(LIBGCARENA)
LIBGCARENA := -L$(GCARENA_BUILD)/lib -Wl,-rpath,$(GCARENA_BUILD)/lib -lgcarena

# lib.mk rebuilds every program when one of these changes.
LOCAL_HDRS += Makefile ../common.mk $(wildcard *.h ../*.h $(addprefix $(GCARENA_SOURCE)/, \
	uapi/linux/*.h userlib/include/*.h userlib/include/gcarena/*.h))

include $(KSELFTEST)/lib.mk

# lib.mk's empty definition clashes with the one that g++ makes itself.
CFLAGS := $(CFLAGS:-D_GNU_SOURCE%=-D_GNU_SOURCE)

ifneq ($(V),1)
.SILENT:
endif

# Lays the collection out as run_kselftest.sh expects.
STAGED := $(addprefix $(OUTPUT)/, \
	$(TEST_PROGS) $(TEST_PROGS_EXTENDED) $(TEST_FILES) $(wildcard settings))

$(STAGED): $(OUTPUT)/%: %
	install -D $< $@

.PHONY: stage
stage: all $(STAGED)
	$(MAKE) -s emit_tests COLLECTION=$(notdir $(CURDIR)) >$(OUTPUT)/tests.tmp
	mv $(OUTPUT)/tests.tmp $(OUTPUT)/tests.list
