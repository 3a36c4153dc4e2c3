/* SPDX-License-Identifier: MIT */
/* Filling cursors with free slots: for a thread, and for evacuation. */
#ifndef HEAP_ALLOCATOR_H
#define HEAP_ALLOCATOR_H

#include <string.h>

#include "heap/heap.h"

enum allocation {
	ALLOCATED,
	OVER_BUDGET, /* a collection is due */
	OUT_OF_MEMORY
};

struct freed_list {
	word_t *first, *last;
	size_t slot_size;
};

struct cursor_table {
	struct domain *domain;
	struct gca_cursor *cursors; /* by key */
	size_t count;
};

/* What one thread has of one heap. All zero is a new one, but for its domain. */
struct allocator {
	struct cursor_table table;
	struct map other_tables; /* by domain; dropped at each collection */
	struct freed_list *freed; /* by key */
	size_t freed_count;
	/* Pages to make blocks of without the lock. */
	struct span spare[POOLS];
	size_t run_pages;
	uint64_t bytes_allocated; /* others read it, relaxed, as a figure */
};

static inline bool cursor_is_empty(const struct gca_cursor *cursor)
{
	return cursor->next == cursor->limit;
}

static inline void *cursor_take(struct gca_cursor *cursor)
{
	return gca_cursor_take(cursor, cursor->slot_size);
}

/* Makes sure that there is a cursor for @key. */
bool allocator_reserve(struct allocator *allocator, size_t key);

/* Changes the domain that it allocates in. Without memory, it returns false. */
bool allocator_enter(struct allocator *allocator, struct domain *domain);

/*
 * Moves a cursor to the next run of free slots in its block, if there is one.
 * They count as allocated from here on, so the fast path records nothing.
 */
ALWAYS_INLINE bool cursor_advance(struct gca_cursor *cursor)
{
	struct block *block = cursor->block;
	size_t word = cursor->slot / 64, first, end;
	uint64_t *allocated, free, beyond;

	if (!block)
		return false;
	allocated = block_allocated(block);
	for (;; word++) {
		if (word * 64 >= block->slot_count)
			return false;
		free = ~allocated[word] &
		       low_bits(block->slot_count - word * 64);
		if (free)
			break;
	}
	/* The carry runs through the lowest run of free slots, and ends just past it. */
	beyond = free + (free & -free);
	allocated[word] |= free & ~beyond;
	first = word * 64 + pop_lowest(&free);
	if (likely(beyond)) {
		end = word * 64 + pop_lowest(&beyond);
	} else {
		end = bitmap_find(allocated, block->slot_count, word * 64 + 64,
				  true);
		bitmap_fill(allocated, word * 64 + 64, end - word * 64 - 64,
			    true);
	}
	cursor->slot = (uint32_t)first;
	cursor->next = (char *)block_start(block) + first * cursor->slot_size;
	cursor->limit = cursor->next + (end - first) * cursor->slot_size;
	return true;
}

static inline void allocator_count(struct allocator *allocator, ptrdiff_t bytes)
{
	__atomic_store_n(&allocator->bytes_allocated,
			 allocator->bytes_allocated + (uint64_t)bytes,
			 __ATOMIC_RELAXED);
}

/* Gives the cursor of @key a block with zeroed holes. Takes the lock if need be. */
enum allocation allocator_next_block(struct allocator *allocator,
				     struct heap *heap, size_t key);

/* Fills an empty cursor with zeroed slots, if its block has more. */
ALWAYS_INLINE bool allocator_advance(struct allocator *allocator,
				     struct gca_cursor *cursor)
{
	if (!cursor_advance(cursor))
		return false;
	allocator_count(allocator, cursor->limit - cursor->next);
	return true;
}

/* The same, from any block. */
ALWAYS_INLINE enum allocation allocator_refill(struct allocator *allocator,
					       struct heap *heap, size_t key)
{
	while (!allocator_advance(allocator, &allocator->table.cursors[key])) {
		enum allocation result =
			allocator_next_block(allocator, heap, key);

		if (result != ALLOCATED)
			return result;
	}
	return ALLOCATED;
}

/* The rest need the lock. */

/*
 * Gives back all that is unused. If its thread was @interrupted, perhaps with a
 * cursor in its registers, the cursors stay for allocator_resume() to restore.
 */
void allocator_retire(struct allocator *allocator, bool interrupted);
void allocator_resume(struct allocator *allocator);
void allocator_destroy(struct allocator *allocator);

/* Moves a to-space cursor to a new block. Its slots are not zeroed. */
bool cursor_refill_to_space(struct gca_cursor *cursor, struct span *spares,
			    struct heap *heap, struct space *space);

#endif
