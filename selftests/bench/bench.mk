# SPDX-License-Identifier: GPL-2.0
#
# make bench          all of these, one after the other
# make bench-native   gcarena beside Boehm and mimalloc, on this machine
# make bench-guest    the barrier, and the three backends side by side, in a guest
# make bench-clients  programs in five languages, on our libgc.so.1 and on Debian's;
#                     perf must be allowed to sample the kernel, as it is for root
#
# ONLY='splay index.scm' picks workloads. SCALE and GUEST_SCALE multiply their
# work and their data. Each figure is the median of REPEATS runs. PEERS=boehm
# leaves the other peers out.

SCALE ?= 1
GUEST_SCALE ?= 0.1
REPEATS ?= 3
ALL_PEERS := boehm boehm-inline mimalloc
PEERS ?= $(ALL_PEERS) no-learning

BENCH := $(BUILD)/bench
WORKLOADS := $(sort $(basename $(notdir $(wildcard selftests/bench/workloads/*.c))))
CLIENT_WORKLOADS := compiler.scm index.scm table.scm orders.cr puzzle.cr \
	fleet.nix packages.nix ledger.lisp prolog.lisp raytracer.neko spelling.neko

gcarena-workloads := $(WORKLOADS) lisp
gcarena-libraries := -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -lgcarena
boehm-workloads := $(WORKLOADS) lisp
boehm-libraries := -lgc
boehm-inline-workloads := $(boehm-workloads)
boehm-inline-libraries := $(boehm-libraries)
# Explicit frees are not natural where objects are shared.
mimalloc-workloads := $(filter-out persistent_tree,$(WORKLOADS))
mimalloc-libraries := -lmimalloc

bench-programs-of = $(addprefix $(BENCH)/$1/,$($1-workloads))
bench-objects = $(patsubst %.c,$(BUILD)/obj/for-$1/%.o,$2)

# $(call allocator-rules,ALLOCATOR,PREREQUISITES,OBJECT_FLAGS)
define allocator-rules
$(BUILD)/obj/for-$1/%.o: private OBJECT_FLAGS := $3
$(BUILD)/obj/for-$1/%.o: %.c $(FLAGS_RECORD)
	$$(compile)

$(addprefix $(BENCH)/$1/,$(WORKLOADS)): $(BENCH)/$1/%: \
	$(call bench-objects,$1,selftests/bench/workloads/%.c selftests/bench/workload.c)
$(BENCH)/$1/lisp: $(call bench-objects,$1,$(LISP_SOURCES))
$(call bench-programs-of,$1): private LINK_FLAGS = $$($1-libraries) -lm
$(call bench-programs-of,$1): $2
	$$(link)
endef

# $(call peer-rules,PEER,SOURCE,OBJECT_FLAGS)
peer-rules = $(call allocator-rules,$1,$(call objects,selftests/bench/peers/common.c) \
	$(call bench-objects,$1,selftests/bench/peers/$2.c), \
	-include selftests/bench/peers/$2.h $3)

$(eval $(call allocator-rules,gcarena,$(LIB_SO)))
$(eval $(call peer-rules,boehm,boehm))
$(eval $(call peer-rules,boehm-inline,boehm,-DBOEHM_INLINE))
$(eval $(call peer-rules,mimalloc,mimalloc))

$(BENCH)/compare: private LINK_FLAGS := -lm
$(BENCH)/compare: $(call objects,$(addprefix selftests/bench/,compare.c measure.c table.c))
	$(link)

$(BENCH)/barrier: $(call objects,selftests/bench/barrier.c)
	$(link)

COMPARE_PROGRAMS := $(BENCH)/compare \
	$(foreach allocator,gcarena $(ALL_PEERS),$(call bench-programs-of,$(allocator)))

$(BENCH)/launch: selftests/clients/launch
$(BENCH)/profile: selftests/bench/profile
$(BENCH)/launch $(BENCH)/profile:
	install -D $< $@

client-workloads := $(if $(ONLY),$(filter $(CLIENT_WORKLOADS),$(ONLY)),$(CLIENT_WORKLOADS))
own-workloads := $(filter-out $(CLIENT_WORKLOADS),$(or $(ONLY),$(gcarena-workloads)))

# $(call compare,CONTENDERS,SCALE,WORKLOADS)
compare = $(BENCH)/compare "$1" $(BENCH) $2 $(REPEATS) userlib/examples/lisp/queens.lisp $3
bench-natively = $(call compare,gcarena $(PEERS),$(SCALE),$(own-workloads))
bench-clients = $(call compare,our-libgc stock-libgc,$(SCALE),$(client-workloads))
bench-in-guest = $(VM) '$(BENCH)/barrier && echo && \
	$(call compare,module userfaultfd none,$(GUEST_SCALE),$(own-workloads))'

.PHONY: bench bench-native bench-guest bench-clients bench-programs
bench-programs selftests-programs: $(COMPARE_PROGRAMS)
bench-programs: $(BENCH)/barrier

bench-native: $(COMPARE_PROGRAMS)
	$(bench-natively)

bench-guest: bench-programs $(call guest,$(KERNEL))
	$(bench-in-guest)

bench bench-clients: lib $(addprefix $(BENCH)/,compare launch profile) \
	$(call compiled-clients,$(client-workloads))

bench-clients:
	$(bench-clients)

include selftests/bench/scaling.mk

# One recipe, so that no build and no other part runs beside a timing.
bench: bench-programs $(call guest,$(KERNEL))
	$(if $(own-workloads),$(bench-natively) && echo && $(bench-in-guest) && echo)
	$(if $(ONLY),,$(bench-scaling) && echo)
	$(if $(ONLY),,$(bench-zones) && echo && $(bench-zones-in-guest) && echo)
	$(if $(client-workloads),$(bench-clients))

PEER_PACKAGES := libgc-dev libmimalloc-dev
$(foreach goal,bench bench-guest,$(eval packages-$(goal) += $(VM_PACKAGES)))
$(foreach goal,bench bench-native bench-guest bench-programs selftests selftests-programs, \
	$(eval packages-$(goal) += $(PEER_PACKAGES)))
$(foreach goal,bench bench-clients,$(eval packages-$(goal) += $(LANGUAGE_PACKAGES) linux-perf))

include selftests/bench/zones.mk
