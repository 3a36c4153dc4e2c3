/* SPDX-License-Identifier: MIT */
/* An arena: a heap, its roots, and the threads that use it. */
#ifndef COLLECTOR_ARENA_H
#define COLLECTOR_ARENA_H

#include "collector/object_table.h"
#include "collector/policy.h"
#include "collector/thread.h"

/*
 * Locks nest in this order: the list of arenas, the loader's, an arena's turn,
 * the heap's, and then the layouts', the regions' and the pool's. The first
 * three are waited for parked.
 */
struct gca_arena {
	/* Its lock covers the arena too. A collection holds it after the stop. */
	struct heap heap;
	enum gca_roots mode;
	size_t limit_bytes;

	/* Held to collect, join, leave or fork. */
	struct watch turn;
	/* Changed with both locks. */
	struct mutator *mutators;
	uint64_t joins;
	uint64_t activity_when_tended; /* the janitor's own */

	struct map roots; /* struct root, by the address of its slots */
	struct object_table pins; /* counts */
	struct object_table identities;
	uint64_t last_identity;

	struct policy policy;
	struct gca_stats stats;
	uint64_t collections; /* relaxed: tells a waiter that its work is done */
	bool wants_helpers; /* relaxed: only a hint */

	struct gca_arena *next, *previous;
};

/* Sets errno if it fails. */
gca_arena *arena_create(enum gca_roots mode, const struct encoding *encoding,
			size_t heap_limit);
void arena_destroy(gca_arena *arena);

/* Returns the first arena, and keeps all from being destroyed. The caller is parked. */
gca_arena *arenas_hold(void);
void arenas_release(void);

/* The caller is parked. */
void arena_take_turn(gca_arena *arena);
void arena_end_turn(gca_arena *arena);

/*
 * Takes the turn and runs @call; with automatic roots, under the loader's lock.
 * That is not held while waiting, since the program's threads need it too.
 */
void arena_begin_turn(gca_arena *arena, void (*call)(void *), void *context);

static inline void arena_lock(gca_arena *arena)
{
	critical_enter();
	pthread_mutex_lock(&arena->heap.lock);
}

static inline void arena_unlock(gca_arena *arena)
{
	pthread_mutex_unlock(&arena->heap.lock);
	critical_leave();
}

#endif
