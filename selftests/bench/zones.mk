# SPDX-License-Identifier: GPL-2.0
#
# make bench-zones         arenas and compartments against their targets, on this machine
# make bench-zones-guest   the same on the module, at GUEST_SCALE

$(BENCH)/zones: private LINK_FLAGS := -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' \
	-lgcarena -lmimalloc
$(BENCH)/zones: $(call objects,selftests/bench/zones.c) $(LIB_SO)
	$(link)

bench-zones = $(BENCH)/zones $(SCALE)
bench-zones-in-guest = $(VM) 'GCARENA_BACKEND=module $(BENCH)/zones $(GUEST_SCALE)'

.PHONY: bench-zones bench-zones-guest
bench-programs: $(BENCH)/zones

bench-zones: $(BENCH)/zones
	$(bench-zones)

bench-zones-guest: $(BENCH)/zones $(call guest,$(KERNEL))
	$(bench-zones-in-guest)

packages-bench-zones = $(PEER_PACKAGES)
packages-bench-zones-guest = $(PEER_PACKAGES) $(VM_PACKAGES)
