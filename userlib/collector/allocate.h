/* SPDX-License-Identifier: MIT */
/* Allocation that collects when it must. Failure is NULL, with ENOMEM. */
#ifndef COLLECTOR_ALLOCATE_H
#define COLLECTOR_ALLOCATE_H

#include "collector/mutator.h"
#include "heap/freed.h"

/* In these three @key has slots, and the mutator is the caller's cached one. */

/* The next hole of the cursor's block, or NULL. Short holes come here often. */
ALWAYS_INLINE void *allocate_in_block(struct mutator *mutator, size_t key)
{
	struct allocator *allocator = &mutator->allocator;
	struct gca_cursor *cursor = &allocator->table.cursors[key];
	bool filled;

	if (key >= allocator->table.count || freed_has(allocator, key))
		return NULL;
	critical_enter();
	filled = !cursor_is_empty(cursor) ||
		 allocator_advance(allocator, cursor);
	critical_leave();
	return filled ? cursor_take(cursor) : NULL;
}

void *allocate_anywhere(struct mutator *mutator, size_t key);

ALWAYS_INLINE void *allocate_small(struct mutator *mutator, size_t key)
{
	void *object = allocate_in_block(mutator, key);

	return object ? object : allocate_anywhere(mutator, key);
}

/*
 * @key has none. If there is a @source, a smaller large object that the caller
 * keeps in place, its contents move to the new one.
 */
void *allocate_large(struct mutator *mutator, size_t key, size_t bytes,
		     struct block *source);

/*
 * Stores in *@list one or more objects, linked through their first words, before
 * any collection can miss them. @key has slots.
 */
bool allocate_list(struct mutator *mutator, size_t key, void **list);

/* Frees an object of an ambiguous heap now. The mutator is the caller's. */
void deallocate(struct mutator *mutator, const struct object *object);

#endif
