/* SPDX-License-Identifier: MIT */
/* Objects that take whole pages; and huge ones, which take whole chunks. */
#ifndef HEAP_LARGE_H
#define HEAP_LARGE_H

#include "heap/heap.h"

/*
 * Under the lock. A huge object comes zeroed; any other holds what its pages
 * held. Give a @source if large_transfer() from it follows before the unlock.
 */
struct block *large_allocate(struct heap *heap, struct space *space,
			     size_t bytes, const struct block *source);

/* Zeroes what large_allocate() has not, from @offset on. Needs no lock. */
void large_zero(const struct block *block, size_t offset);

/* Under the lock. */
void large_free(struct heap *heap, struct block *block);

/* Under the lock. Changes the size without moving the object, if it can. */
bool large_resize(struct heap *heap, struct block *block, size_t bytes);

/*
 * Under the lock. Brings all of @from to the start of @to, by remapping pages
 * where that pays. @from stays allocated, but may be left short and zeroed.
 */
void large_transfer(struct heap *heap, struct block *to, struct block *from);

#endif
