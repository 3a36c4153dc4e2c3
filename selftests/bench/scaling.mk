# SPDX-License-Identifier: GPL-2.0
#
# make bench-scaling  what a million uses of each feature cost

$(BENCH)/gcarena/scaling: private LINK_FLAGS = $(gcarena-libraries)
$(BENCH)/gcarena/scaling: $(call objects,selftests/bench/scaling.c) $(LIB_SO)
	$(link)

bench-scaling = $(BENCH)/gcarena/scaling

.PHONY: bench-scaling
bench-programs: $(BENCH)/gcarena/scaling

bench-scaling: $(BENCH)/gcarena/scaling
	$(bench-scaling)
