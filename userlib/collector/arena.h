/* SPDX-License-Identifier: MIT */
/* An arena: a heap, its roots, and the threads that use it. */
#ifndef COLLECTOR_ARENA_H
#define COLLECTOR_ARENA_H

#include <sys/queue.h>

#include "collector/authority.h"
#include "collector/compartment.h"
#include "collector/finalizers.h"
#include "collector/hooks.h"
#include "collector/links.h"
#include "collector/thread.h"

/* What becomes of an arena that the program has let go of: see reaper.h. */
struct reaping {
	TAILQ_ENTRY(gca_arena) link;
	struct reaping_queue *queue; /* under export_lock; NULL unless released */
	size_t retries;
	bool gathered;
};

/*
 * Locks nest in this order: the list of arenas, the loader's, an arena's turn,
 * the heap's, and then the exports', the layouts', the regions' and the pool's.
 * The first three are waited for parked.
 */
struct gca_arena {
	/* First. Its lock covers the arena too. A collection holds it after the stop. */
	struct heap heap;
	enum gca_roots mode;
	size_t limit_bytes;
	struct hooks hooks;
	struct gca_options options; /* for the API's callbacks */

	/* Held to collect, join, leave or fork. */
	struct watch turn;
	/* Changed with both locks. */
	struct mutator *mutators;
	uint64_t joins;
	uint64_t activity_when_tended; /* the janitor's own */

	struct map roots; /* struct root, by the address of its slots */
	struct map stacks; /* struct stack, by its lowest address */
	struct aged_map pins; /* counts, by object */
	struct aged_map identities;
	uint64_t last_identity;
	struct finalizers finalizers;
	struct aged_map links[LINK_KINDS]; /* objects, by link */
	struct resources resources;
	struct authority *authority;

	gca_compartment first_compartment; /* lives as long as the arena */
	struct aged_map wrappers; /* a set, of those that are not cut */
	struct aged_map exports; /* struct export, by object */
	/* These three are changed under export_lock. */
	size_t export_roots;
	struct group *group; /* while it is collected with others */
	struct trace *trace_in_group;
	struct reaping reaping;

	bool needs_full; /* a minor collection would not be sound */
	struct policy policy;
	struct gca_stats stats;
	uint64_t collections; /* relaxed: tells a waiter that its work is done */
	bool wants_helpers; /* relaxed: only a hint */

	struct gca_arena *next, *previous;
};

/* Sets errno if it fails. Whatever else a front sets, it does before any join. */
gca_arena *arena_create(enum gca_roots mode, const struct encoding *encoding,
			size_t heap_limit);

/*
 * For a front whose every field is ambiguous. Nothing moves, a root just past an
 * object does not keep it, and only threads of the program collect. Any thread
 * may then call object_find() without the lock, on any address.
 */
void arena_make_ambiguous(gca_arena *arena);

/* These two need the lock. A limit of zero is none. */
void arena_set_limit(gca_arena *arena, size_t bytes);

/* The program expects to use a heap of @bytes, so a full collection can wait. */
void arena_expect(gca_arena *arena, size_t bytes);

void arena_destroy(gca_arena *arena);

/* The same, for a caller who holds all arenas. */
void arena_destroy_held(gca_arena *arena);

/* NULL for an address outside every arena. */
static inline gca_arena *arena_of(uintptr_t address)
{
	return (gca_arena *)heap_of(address);
}

/* Returns the first arena, and keeps all from being destroyed. The caller is parked. */
gca_arena *arenas_hold(void);
void arenas_release(void);

bool arena_try_turn(gca_arena *arena);
void arena_end_turn(gca_arena *arena);

/* For these three the caller is parked. The first only waits for it to be free. */
void arena_await_turn(gca_arena *arena);
void arena_take_turn(gca_arena *arena);

/* Runs @call under the loader's lock. It must not wait for a turn. */
void arenas_hold_loader(void (*call)(void *), void *context);

/* Returns once a collection that has already begun is over. */
void arena_await_collection(gca_arena *arena);

/* Stops all threads but the caller, who must not collect until the release. */
void arena_hold_others(gca_arena *arena);
void arena_release_others(gca_arena *arena);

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
