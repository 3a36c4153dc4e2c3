/* SPDX-License-Identifier: MIT */
/* Keeping each chunk's set of dirty pages in step with the backend. */
#ifndef HEAP_DIRT_H
#define HEAP_DIRT_H

#include "heap/heap.h"

/* All of these run with the heap's threads stopped. */

/* Finds which tracked pages were written, and returns how many. */
size_t dirt_harvest(struct heap *heap);

/* Cleans dirty pages; unless @thorough, only where that should pay. */
void dirt_clean(struct heap *heap, bool thorough);

/* Ends the faults on pages that are no longer tracked, or on @all. */
void dirt_unguard(struct heap *heap, bool all);

#endif
