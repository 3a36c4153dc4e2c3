# SPDX-License-Identifier: GPL-2.0
#
# With FILES, the checks that take whole builds run only where they apply.

FILES = $(shell find .ci kmod selftests uapi userlib -type f | sort)
whole-tree := $(filter file,$(origin FILES))
LINT_MODULE := $(BUILD)/lint/module/gcarena.ko

# Debian 12's sparse predates what 6.12 asks of it, and Kbuild would skip it.
$(LINT_MODULE): $(MODULE_SOURCES) FORCE | $(DOWNLOADS)/linux-6.1
	$(call kbuild,$(DOWNLOADS)/linux-6.1/headers, \
		W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error)

.PHONY: lint lint-files lint-build format
packages-lint = $(packages-selftests) $(packages-bench-programs) \
	clang-format clang-tidy perl shellcheck sparse
lint: lint-files $(if $(filter kmod/% uapi/%,$(FILES)),$(LINT_MODULE)) \
	$(if $(whole-tree),lint-build)

lint-files: | $(KERNEL_TOOLS)
	CHECKPATCH=$(KERNEL_TOOLS)/scripts/checkpatch.pl \
	TIDY_FLAGS='$(PROGRAM_FLAGS) -Iuserlib -isystem $(KSELFTEST)' \
		.ci/lint $(FILES)

lint-build:
	$(MAKE) BUILD=$(BUILD)/lint DOWNLOADS=$(DOWNLOADS) WERROR=1 \
		lib examples selftests bench-programs

packages-format := clang-format
format:
	echo $(filter %.c %.h %.cc %.cpp,$(FILES)) | xargs -r clang-format -i
