# SPDX-License-Identifier: GPL-2.0
#
# Builds each folder here that has a Makefile as a kselftest collection.

COLLECTIONS := $(patsubst selftests/%/Makefile,%,$(wildcard selftests/*/Makefile))
KSELFTEST := $(abspath $(KERNEL_TOOLS))/tools/testing/selftests
STAGE := $(GCARENA_BUILD)/selftests

.PHONY: selftests $(COLLECTIONS:%=selftests-%)
selftests: $(COLLECTIONS:%=selftests-%)
selftests-library: lib
selftests-examples selftests-programs: examples

$(COLLECTIONS:%=selftests-%): selftests-%: | $(KERNEL_TOOLS)
	+mkdir -p $(STAGE)/$* && exec 9>$(STAGE)/$*.lock && flock 9 && \
		$(MAKE) -C selftests/$* $(if $(V),V=1) KSELFTEST=$(KSELFTEST) \
			OUTPUT=$(STAGE)/$* WERROR=$(WERROR) stage >&2
	exec 9>$(STAGE)/list.lock && flock 9 && cd $(STAGE) && \
		cp -ru $(KSELFTEST)/{run_kselftest.sh,kselftest} . && \
		cat */tests.list >list.tmp && mv list.tmp kselftest-list.txt

# The harness's own tests load this in place of the real module.
FAULTY_MODULE := $(BUILD)/module/faulty/gcarena.ko
selftests-targets: $(FAULTY_MODULE)

$(FAULTY_MODULE): $(addprefix selftests/targets/faulty/,Kbuild faulty.c) \
		| $(DOWNLOADS)/linux-6.12
	$(call kbuild,$(DOWNLOADS)/linux-6.12/headers,KCFLAGS=-Werror)

.PHONY: test
packages-test = $(VM_PACKAGES) $(packages-selftests) $(packages-bench) pkgconf
test: selftests bench-programs $(call guest,$(KERNELS))
	selftests/run-tests '$(ONLY)' $(KERNELS)

$(foreach goal,selftests $(COLLECTIONS:%=selftests-%), \
	$(eval packages-$(goal) += $(KBUILD_PACKAGES) g++))
