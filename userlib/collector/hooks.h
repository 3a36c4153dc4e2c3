/* SPDX-License-Identifier: MIT */
/* How a front takes part in collections. Any hook may be NULL. */
#ifndef COLLECTOR_HOOKS_H
#define COLLECTOR_HOOKS_H

#include "collector/policy.h"
#include "collector/trace.h"

/* From STOPPED to SWEPT the threads stand still and the arena's lock is held. */
enum phase {
	PHASE_START, /* the cycle is not planned yet */
	PHASE_STOPPED,
	PHASE_MARKED, /* weak references are cleared, and finalizers queued */
	PHASE_SWEPT,
	PHASE_END
};

/* All run on the thread that collects, which is parked and has the turn. */
struct hooks {
	/* If not, the heap grows instead. */
	bool (*permits)(bool asked_by_program);

	void (*notify)(gca_arena *arena, enum phase phase,
		       const struct cycle *cycle);

	/* Takes the place of stacks_pin() and of static data. */
	void (*pin_roots)(gca_arena *arena, struct trace *trace);

	/* The object's finalizer is queued; or never will be, being @on_cycle. */
	void (*on_unreachable)(void *object, bool on_cycle);
};

#endif
