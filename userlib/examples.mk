# SPDX-License-Identifier: MIT

LISP := $(BUILD)/examples/lisp
LISP_SOURCES := $(wildcard userlib/examples/lisp/*.c)

$(BUILD)/examples/first $(BUILD)/examples/tenants: $(BUILD)/examples/%: \
		$(call objects,userlib/examples/%.c) $(LIB_A)
	$(link)

$(BUILD)/examples/device: $(call objects,userlib/examples/device.c)
	$(link)

$(LISP): $(call objects,$(LISP_SOURCES)) $(LIB_A)
	$(link)

.PHONY: examples
examples: $(addprefix $(BUILD)/examples/,first device lisp tenants)

.PHONY: demo
packages-demo = $(VM_PACKAGES)
demo: $(LISP) $(call guest,$(KERNEL))
	$(call say,BOOT,Linux $(KERNEL) with the module)
	GCARENA_BACKEND=module $(VM) '$(LISP) --stats userlib/examples/lisp/queens.lisp'
