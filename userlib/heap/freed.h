/* SPDX-License-Identifier: MIT */
/*
 * Slots that the program has freed by hand. They stay allocated, in lists through
 * their first words, until their thread needs them again or a collection begins.
 */
#ifndef HEAP_FREED_H
#define HEAP_FREED_H

#include "heap/allocator.h"

/* These two run where the thread cannot be stopped, and need no lock. */

/* Without memory for a list, it returns false. */
bool freed_add(struct allocator *allocator, const struct object *object);

/* A zeroed slot, or NULL. */
void *freed_take(struct allocator *allocator, size_t key);

static inline bool freed_has(const struct allocator *allocator, size_t key)
{
	return key < allocator->freed_count && allocator->freed[key].first;
}

/* Under the lock. */
void freed_hand_over(struct allocator *allocator, struct heap *heap);
void freed_add_to_heap(struct heap *heap, uintptr_t start);

/* Inside a stop: makes all that was handed over free. */
void freed_release(struct heap *heap);

#endif
