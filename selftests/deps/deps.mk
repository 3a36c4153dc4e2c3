# SPDX-License-Identifier: GPL-2.0
#
# What the targets need from Debian. `packages-GOAL` names the packages that
# must be installed for a goal. Whatever would alter /boot or the initramfs if
# installed (kernels, their headers, busybox) is unpacked under $(DOWNLOADS).

COMPILER_PACKAGES := gcc libc6-dev
# Debian's Kbuild names its compiler, and its objtool links libelf.
KBUILD_PACKAGES := $(COMPILER_PACKAGES) gcc-12 libelf1 xz-utils lz4 zstd
DEBUG_KERNEL_PACKAGES := bc bison flex libelf-dev perl
KBUILD_PACKAGES += $(if $(filter debug,$(KERNEL)),$(DEBUG_KERNEL_PACKAGES))

define install-packages
$(if $(dry-run),,$(if $(strip $1),
	$(shell selftests/deps/install-packages $(sort $1) >&2)
	$(if $(filter 0,$(.SHELLSTATUS)),,$(error cannot install the packages))))
endef

BUSYBOX := $(DOWNLOADS)/busybox
KERNEL_SOURCE := $(DOWNLOADS)/kernel-source
KERNEL_TOOLS := $(DOWNLOADS)/kernel-tools

$(KERNEL_TOOLS): | $(KERNEL_SOURCE)
$(BUSYBOX) $(KERNEL_SOURCE) $(KERNEL_TOOLS) $(KERNELS:%=$(DOWNLOADS)/linux-%):
	selftests/deps/fetch $@ >&2
