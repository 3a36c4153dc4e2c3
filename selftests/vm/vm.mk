# SPDX-License-Identifier: GPL-2.0

# uidmap lets a user other than root run virtiofsd.
VM_PACKAGES := $(KBUILD_PACKAGES) qemu-system-x86 qemu-system-common \
	$(if $(SUDO),uidmap)

# $(call guest,KERNELS): what $(VM) needs in order to boot them.
guest = $(call guest-module,$1) $(BUSYBOX)
VM := selftests/vm/run -k $(KERNEL) $(if $(TIMEOUT),-t $(TIMEOUT))

# Make must never expand RUN, as it would in exporting it.
unexport RUN
vm: export VM_COMMAND := $(value RUN)

ifneq ($(filter vm,$(MAKECMDGOALS)),)
ifeq ($(value RUN),)
$(error usage: make vm RUN='command' [KERNEL=$(KERNEL)] [TIMEOUT=seconds])
endif
endif

.PHONY: vm
packages-vm := $(VM_PACKAGES)
vm: $(call guest,$(KERNEL))
	$(VM) -- "$$VM_COMMAND"
