# SPDX-License-Identifier: GPL-2.0
#
# Builds each folder here that has a Makefile as a kselftest collection.

COLLECTIONS := $(patsubst selftests/%/Makefile,%,$(wildcard selftests/*/Makefile))
KSELFTEST := $(abspath $(KERNEL_TOOLS))/tools/testing/selftests
STAGE := $(GCARENA_BUILD)/selftests

.PHONY: selftests $(COLLECTIONS:%=selftests-%)
selftests: $(COLLECTIONS:%=selftests-%)
selftests-libgc selftests-library selftests-programs selftests-system: lib
selftests-examples selftests-programs: examples

$(COLLECTIONS:%=selftests-%): selftests-%: | $(KERNEL_TOOLS)
	+mkdir -p $(STAGE)/$* && exec 9>$(STAGE)/$*.lock && flock 9 && \
		$(MAKE) -C selftests/$* $(if $(V),V=1) KSELFTEST=$(KSELFTEST) \
			OUTPUT=$(STAGE)/$* WERROR=$(WERROR) stage >&2
	exec 9>$(STAGE)/list.lock && flock 9 && cd $(STAGE) && \
		cp -ru $(KSELFTEST)/{run_kselftest.sh,kselftest} . && \
		cat */tests.list >list.tmp && mv list.tmp kselftest-list.txt

# The harness's own tests load this in place of the real module.
FAULTY_MODULES := $(call guest-module,faulty-6.12 faulty-debug)

$(call guest-module,faulty-6.12): | $(DOWNLOADS)/linux-6.12
$(call guest-module,faulty-debug): private .EXTRA_PREREQS := $(DEBUG_KERNEL)/bzImage
$(FAULTY_MODULES): $(call guest-module,faulty-%): \
		$(addprefix selftests/targets/faulty/,Kbuild faulty.c)
	$(call kbuild,$(DOWNLOADS)/linux-$*/headers,KCFLAGS=-Werror)

.PHONY: test test-debug
packages-test = $(packages-soak) $(packages-bench-programs) gdb pkgconf valgrind
test: selftests bench-programs $(call guest,$(KERNELS)) $(call guest-module,faulty-6.12)
	selftests/run-tests '$(ONLY)' $(KERNELS)

packages-test-debug = $(packages-soak)
test-debug: $(call guest,debug) $(call guest-module,faulty-debug) \
		$(addprefix selftests-,checkers debug library module)
	selftests/run-debug '$(ONLY)'

STEPS ?= 1000000
DURATION ?= 600
SEED ?= 1

.PHONY: soak
packages-soak = $(VM_PACKAGES) $(DEBUG_KERNEL_PACKAGES) $(packages-selftests)
soak: $(call guest,debug) selftests-module selftests-library
	selftests/run-soak '$(ONLY)' '$(STEPS)' '$(DURATION)' '$(SEED)'

$(foreach goal,selftests $(COLLECTIONS:%=selftests-%), \
	$(eval packages-$(goal) += $(KBUILD_PACKAGES) g++))
packages-selftests += libgc-dev
packages-selftests-libgc += libgc-dev
