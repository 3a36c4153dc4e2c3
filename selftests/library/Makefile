# SPDX-License-Identifier: GPL-2.0

TEST_GEN_PROGS := $(basename $(wildcard *_test.c))
TEST_GEN_FILES := plugin.so

# Tests keep typed pointers in void * slots, and share callback signatures.
CFLAGS += -fno-strict-aliasing -Wno-unused-parameter
LDLIBS += $(LIBGCARENA)

include ../common.mk

objects = $(patsubst %,$(OUTPUT)/%.o,$(1))

$(TEST_GEN_PROGS): $(call objects,helpers_heap helpers_process helpers_threads)
$(addprefix $(OUTPUT)/,automatic_test coroutine_test lifetime_test signals_test): $(call objects,planting)
$(OUTPUT)/mutator_test: $(call objects,choices ledger model mutations realm \
	resource_mutations stores)
$(addprefix $(OUTPUT)/,pretenuring_test resources_test table_test): $(call objects,ledger)
$(OUTPUT)/types_test: $(call objects,cxx_client)
$(OUTPUT)/sorting_test: private LDLIBS := -lc $(LDLIBS)

$(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(COMPILE.c) $< -o $@

$(OUTPUT)/%.o: %.cpp $(LOCAL_HDRS)
	$(CXX) $(filter-out -std=%,$(CFLAGS)) -std=c++11 -fno-exceptions -c $< -o $@

$(OUTPUT)/plugin.so: plugin.c $(LOCAL_HDRS)
	$(LINK.c) -shared -fPIC $< -o $@
