# SPDX-License-Identifier: GPL-2.0
#
# What the targets need from Debian. `packages-GOAL` names the packages that
# must be installed for a goal. Whatever would alter /boot or the initramfs if
# installed (kernels, their headers, busybox) is unpacked under $(DOWNLOADS).

COMPILER_PACKAGES := gcc libc6-dev
# Debian's Kbuild names its compiler, and its objtool links libelf.
KBUILD_PACKAGES := $(COMPILER_PACKAGES) gcc-12 libelf1 xz-utils lz4 zstd

define install-packages
$(if $(dry-run),,$(if $(strip $1),
	$(shell selftests/deps/install-packages $(sort $1) >&2)
	$(if $(filter 0,$(.SHELLSTATUS)),,$(error cannot install the packages))))
endef

BUSYBOX := $(DOWNLOADS)/busybox
KERNEL_TOOLS := $(DOWNLOADS)/kernel-tools

$(BUSYBOX) $(KERNEL_TOOLS) $(KERNELS:%=$(DOWNLOADS)/linux-%):
	selftests/deps/fetch $@ >&2
