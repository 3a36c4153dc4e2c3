# SPDX-License-Identifier: GPL-2.0
#
# Drives Kbuild, for the guests' kernels and for the running one.

KDIR ?= /lib/modules/$(shell uname -r)/build
HOST_MODULE := $(BUILD)/module/host/gcarena.ko
MODULE_SOURCES := Kbuild $(wildcard kmod/*.[ch] kmod/*/*.[ch] uapi/linux/*.h)
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)

guest-module = $(1:%=$(BUILD)/module/%/gcarena.ko)

# $(call kbuild,HEADERS,ARGUMENTS): builds from the target's prerequisites, of
# which the first is a Kbuild file. Kbuild writes beside its sources, so it gets
# a tree of links to them. BTF would need pahole and the kernel's own vmlinux.
define kbuild
$(if $(word 2,$(CURDIR)),$(error Kbuild cannot work in a path with spaces))
$(call say,KBUILD,$@)
mkdir -p $(@D)/tree
$(if $(dry-run),,+)exec 9>$(@D)/lock && flock 9 && find $(@D)/tree -type l -delete && \
	for file in $(patsubst $(<D)/%,%,$(filter-out FORCE,$^)); do \
		mkdir -p "$(@D)/tree/$$(dirname $$file)"; \
		ln -s "$(abspath $(<D))/$$file" "$(@D)/tree/$$file"; \
	done && \
	$(MAKE) $(if $(V),V=1,-s) -C $1 M=$(abspath $(@D))/tree \
		CONFIG_DEBUG_INFO_BTF_MODULES= $2 modules >&2 && \
	cp $(@D)/tree/gcarena.ko $(partial) && $(publish)
endef

$(call guest-module,$(KERNELS)): $(call guest-module,%): $(MODULE_SOURCES) \
		| $(DOWNLOADS)/linux-%
	$(call kbuild,$(DOWNLOADS)/linux-$*/headers,KCFLAGS=-Werror)

$(HOST_MODULE): $(MODULE_SOURCES) FORCE
	test -d $(KDIR) || { echo "gcarena: no kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR" >&2; exit 1; }
	$(call kbuild,$(KDIR))

.PHONY: module modules host-module load unload
module: $(call guest-module,$(KERNEL))
modules: $(call guest-module,$(KERNELS))
host-module: $(HOST_MODULE)

packages-module := $(KBUILD_PACKAGES)
packages-modules := $(KBUILD_PACKAGES)

load: $(HOST_MODULE)
	$(call say,INSMOD,$<)
	$(SUDO) /sbin/insmod $<

unload:
	$(SUDO) /sbin/rmmod gcarena
