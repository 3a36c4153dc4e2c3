/* SPDX-License-Identifier: MIT */
/* A mutator is one thread's membership of one arena. */
#ifndef COLLECTOR_MUTATOR_H
#define COLLECTOR_MUTATOR_H

#include "collector/arena.h"
#include "collector/handles.h"
#include "heap/allocator.h"

struct mutator {
	gca_arena *arena; /* NULL once that is destroyed */
	struct thread *thread;
	struct mutator *next, *previous;
	struct allocator allocator;
	struct handles handles;
	/* Pinned: the thread's argument, and an object while it is resized. */
	uintptr_t argument, resizing;
	struct finalization finalizing; /* without an object if none runs */
	uintptr_t finalizing_frame;
	struct extent context; /* of its own stack: see struct stack */
};

#define arena_for_each_mutator(arena, mutator)                     \
	for (struct mutator *mutator = (arena)->mutators; mutator; \
	     mutator = mutator->next)

int mutators_init(void);

/* Joining in two steps: the first may fail, and the second may wait. */
struct mutator *mutator_prepare(gca_arena *arena);
void mutator_join(struct mutator *mutator);

/* The caller's mutator in @arena, if it has joined. */
struct mutator *mutator_find(gca_arena *arena);

/* Points the allocation fast path at the mutator's cursors. */
void mutator_cache(struct mutator *mutator);

struct mutator *mutator_switch(gca_arena *arena);

/* The same, joined and cached if need be. Sets errno if it fails. */
static inline struct mutator *mutator_get(gca_arena *arena)
{
	if (likely(arena && gca_cursor_cache.arena == arena))
		return this_thread.cached;
	return mutator_switch(arena);
}

void mutator_leave(struct mutator *mutator);

/* For an arena that is being destroyed; with the list of arenas held. */
void mutators_orphan(gca_arena *arena);

/* In a forked child, with the arena's locks. */
void mutators_drop_others(gca_arena *arena);

#endif
