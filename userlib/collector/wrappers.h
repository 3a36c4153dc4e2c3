/* SPDX-License-Identifier: MIT */
/*
 * Wrappers. Each object that is wrapped has an *export*, outside the heap, which
 * follows it when it moves and so can key the compartments' tables. A wrapper in
 * the same arena also points to the object; for the others, the export is a root.
 */
#ifndef COLLECTOR_WRAPPERS_H
#define COLLECTOR_WRAPPERS_H

#include "collector/trace.h"

struct group;

/* The formatter takes the name for a keyword of C++. */
/* clang-format off */
struct export {
	uintptr_t target; /* changed only while its arena is stopped */
	/* These three are under export_lock. */
	gca_arena *arena; /* NULL: the target is gone */
	size_t references;
	size_t roots; /* of those */

	/* While its arena is collected with others. */
	size_t roots_in_group;
	struct group *awaited_by; /* NULL once a wrapper has been reached */
	struct export *next_reached;
};

/* clang-format on */

struct wrapper {
	void *local_target;
	struct export *export; /* NULL: cut */
};

/* Arenas that are collected together. */
struct group {
	struct export *reached; /* by wrappers, and not yet traced */
};

extern const gca_type wrapper_type;

/* Zero without memory. */
size_t wrapper_key(void);

/*
 * Taken under an arena's lock, and before the pool's. All arenas share it, so it is
 * never held for a whole table.
 */
extern pthread_mutex_t export_lock;

/* Under its arena's lock. Returns the object's export with a passing reference. */
struct export *export_take(gca_arena *arena, uintptr_t target);

enum reference {
	REFERENCE_LOCAL, /* a wrapper in the same arena; the others are roots */
	REFERENCE_FOREIGN,
	REFERENCE_PASSING /* a call that is under way */
};

/* In a critical section, or parked. The first adds a passing reference. */
void export_share(struct export *export);
void export_drop(struct export *export, enum reference kind);

/* The arena that the target is in, if it has not been destroyed. */
gca_arena *export_arena(const struct export *export);

/* These three need the lock of the wrapper's arena. */

struct wrapper *wrappers_find(const gca_compartment *compartment,
			      const struct export *export);

/* Gives a new @wrapper the caller's reference, unless there is no memory. */
bool wrappers_add(gca_compartment *compartment, struct wrapper *wrapper,
		  struct export *export);

void wrappers_cut(gca_compartment *compartment, struct wrapper *wrapper);

/* The rest run inside a stop. In a group, each runs for all before the next. */

void wrappers_count_in_group(gca_arena *arena);
void wrappers_trace_roots(gca_arena *arena, struct trace *trace, bool full);

/* Once the trace is over. The result is that of aged_map_sift(). */
bool wrappers_age(gca_arena *arena, bool full);

/* Cuts the wrappers in the arena, and those into it. */
void wrappers_destroy(gca_arena *arena);

#endif
