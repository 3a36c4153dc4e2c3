# SPDX-License-Identifier: GPL-2.0

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_PROGS := exports.sh
TEST_GEN_FILES := declared.txt plugin.so

# As in the library's tests, whose helpers for processes these share. Leaving out
# the unused ones leaves out their need of libgcarena.
CFLAGS += -fno-strict-aliasing -Wno-unused-parameter -ffunction-sections
LDLIBS += -Wl,--gc-sections,-rpath,$(GCARENA_BUILD)/lib/gcarena \
	$(GCARENA_BUILD)/lib/gcarena/libgc.so.1
LOCAL_HDRS += ../library/helpers.h

include ../common.mk

$(TEST_GEN_PROGS): $(OUTPUT)/support.o $(OUTPUT)/helpers_process.o
$(OUTPUT)/limits_test: $(OUTPUT)/thrower.o
$(OUTPUT)/limits_test: private LDLIBS += -lstdc++

vpath helpers_process.c ../library

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(COMPILE.c) $< -o $@

$(OUTPUT)/%.o: %.cpp $(LOCAL_HDRS)
	$(CXX) $(filter-out -std=%,$(CFLAGS)) -c $< -o $@

$(OUTPUT)/plugin.so: plugin.c
	$(LINK.c) -shared -fPIC $< -o $@

# The names in libgc's headers, once each definition of ours agrees with them.
FRONT := $(wildcard $(GCARENA_SOURCE)/userlib/libgc/*.[ch])

$(OUTPUT)/declared.txt: $(FRONT) libgc_headers.h
	$(CC) $(CFLAGS) -I$(GCARENA_SOURCE)/userlib -include libgc_headers.h -DGC_BUILD \
		-Werror -Wno-missing-attributes -Wno-nonnull-compare -fsyntax-only \
		$(filter %.c,$(FRONT))
	$(CC) $(CFLAGS) -E -P -DGC_API=@ '-D__attribute__(list)=' libgc_headers.h | \
		tr -d '\n' | grep -o '@[^;]*' | \
		sed -E 's/.*\* *(GC_\w+) *\) *\(.*/\1/; t; s/ *\(.*//; s/.*\b(GC_\w+) *$$/\1/' | \
		sort -u >$@
