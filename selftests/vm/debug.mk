# SPDX-License-Identifier: GPL-2.0
#
# KERNEL=debug: built here, and kept with the downloads because that is slow.

DEBUG_KERNEL := $(DOWNLOADS)/linux-debug

$(DEBUG_KERNEL)/bzImage: FORCE | $(KERNEL_SOURCE)
	selftests/vm/build-kernel $(KERNEL_SOURCE) selftests/vm/debug.config $(@D) >&2

# Not a plain prerequisite, which $(kbuild) would take for a source.
$(call guest-module,debug): private .EXTRA_PREREQS := $(DEBUG_KERNEL)/bzImage
$(call guest-module,debug): $(MODULE_SOURCES)
	$(call kbuild,$(DEBUG_KERNEL)/headers,KCFLAGS=-Werror)
