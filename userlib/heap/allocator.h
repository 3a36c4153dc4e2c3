/* SPDX-License-Identifier: MIT */
/* Filling cursors with free slots: for a thread, and for evacuation. */
#ifndef HEAP_ALLOCATOR_H
#define HEAP_ALLOCATOR_H

#include "heap/heap.h"

enum allocation {
	ALLOCATED,
	OVER_BUDGET, /* a collection is due */
	OUT_OF_MEMORY
};

/* What one thread has of one heap. All zero is a new one. */
struct allocator {
	struct gca_cursor *cursors; /* by key */
	size_t cursor_count;
	/* Pages to make blocks of without the lock. */
	struct span spare[CHUNK_KINDS];
	size_t run_pages;
	uint64_t bytes_allocated; /* others read it, relaxed, as a figure */
};

/* Makes sure that there is a cursor for @key. */
bool allocator_reserve(struct allocator *allocator, size_t key);

/* Fills the empty cursor of @key with zeroed slots. Takes the lock if need be. */
enum allocation allocator_refill(struct allocator *allocator, struct heap *heap,
				 size_t key);

/* The rest need the lock. */

/*
 * Gives back all that is unused. If its thread was @interrupted, perhaps with a
 * cursor in its registers, the cursors stay for allocator_resume() to restore.
 */
void allocator_retire(struct allocator *allocator, bool interrupted);
void allocator_resume(struct allocator *allocator);
void allocator_destroy(struct allocator *allocator, struct heap *heap);

/* Moves a to-space cursor to more slots of its block; needs no lock. */
bool cursor_advance(struct gca_cursor *cursor);

/* Moves it to a new block. Its slots are not zeroed. */
bool cursor_refill_to_space(struct gca_cursor *cursor, struct span *spare,
			    struct heap *heap, struct space *space);

#endif
