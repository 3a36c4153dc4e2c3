# SPDX-License-Identifier: GPL-2.0
#
# `make help` lists the targets; docs/testing.md has the variables.

BUILD := build
DOWNLOADS := build/downloads
KERNELS := 6.12 6.1 6.12-cloud 6.1-cloud
KERNEL ?= 6.12

# One spelling for the folder, or recorded header dependencies would not match.
# The ^ anchors the match, as patsubst would split a checkout's path at spaces.
override BUILD := $(subst ^,,$(subst ^$(CURDIR)/,,^$(abspath $(BUILD))))

ifneq ($(words $(BUILD)),1)
$(error BUILD must name a folder, without spaces)
else ifneq ($(filter $(BUILD:%/=%)/%,$(CURDIR)/),)
$(error BUILD must not hold the sources, which `make clean` would remove)
endif

ifneq ($(words $(KERNEL)) $(filter $(KERNELS) debug,$(KERNEL)),1 $(KERNEL))
$(error KERNEL must be one of: $(KERNELS) debug)
endif

# Set under make -n. It must be read before anything is added to MAKEFLAGS.
dry-run := $(findstring n,$(firstword -$(MAKEFLAGS)))

# Our variables would mean something else to Kbuild and lib.mk.
MAKEOVERRIDES :=
MAKEFLAGS += --no-builtin-rules --no-print-directory
SHELL := /bin/bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := lib

# Goals that build a lot use every core, unless their order might matter.
ifeq ($(MAKELEVEL) $(words $(MAKECMDGOALS)),0 1)
MAKEFLAGS += $(if $(filter demo test test-clients test-debug soak modules,$(MAKECMDGOALS)),-j$(shell nproc))
endif

export GCARENA_SOURCE := $(CURDIR)
export GCARENA_BUILD := $(abspath $(BUILD))
export GCARENA_DOWNLOADS := $(abspath $(DOWNLOADS))

# Progress goes to standard error: standard output belongs to the program run.
ifneq ($(V),1)
.SILENT:
endif
say = printf '  %-7s %s\n' '$1' '$2' >&2

# An output appears whole or not at all, so several makes can share a folder.
partial = $@.$$$$.tmp
publish = mv -f $(partial) $@

.PHONY: FORCE help packages clean distclean

include selftests/deps/deps.mk
include userlib/library.mk
include userlib/libgc.mk
include userlib/install.mk
include kmod/module.mk
include selftests/vm/vm.mk
include selftests/vm/debug.mk
include userlib/examples.mk
include selftests/tests.mk
include selftests/clients/clients.mk
-include selftests/bench/bench.mk
include .ci/lint.mk

packages-packages = $(packages-lint) $(packages-test)
packages: ;

# Last, when every fragment has named its packages, and before any rule runs.
$(call install-packages,$(foreach goal,$(MAKECMDGOALS),$(packages-$(goal))))

help:
	printf '%-20s %s\n' \
		'demo' 'run the Lisp example on the module, in a guest' \
		'test' 'run the tests, natively and in guests' \
		'test-debug' 'run whole collections on the debug kernel' \
		'test-clients' 'run nine Debian programs on our libgc.so.1' \
		'soak' 'run the model and the random mutator for a long time' \
		'bench' 'run the benchmarks beside their peers' \
		"vm RUN='command'" 'run a command in a guest with the module loaded' \
		'lib' 'build the library (the default)' \
		'install PREFIX=DIR' 'install the library, headers and pkg-config file' \
		'module' 'build the module for a guest KERNEL: $(KERNELS) debug' \
		'host-module' 'build the module for the running kernel' \
		'load, unload' 'load it into the running kernel, or remove it' \
		'examples, selftests' 'build these without running them' \
		'lint, format' 'check or reformat the sources, or only FILES' \
		'packages' 'only install what lint and test need' \
		'clean, distclean' 'remove what was built, or the downloads too'

# Named one by one, because BUILD may be a folder that holds other things.
clean:
	$(RM) -r $(addprefix "$$GCARENA_BUILD"/, \
		obj lib/libgcarena.* lib/gcarena examples module selftests clients bench lint logs)

distclean: clean
	$(RM) -r $(addprefix "$$GCARENA_DOWNLOADS"/, \
		busybox kernel-source kernel-tools linux-debug $(KERNELS:%=linux-%))
