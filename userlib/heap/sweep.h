/* SPDX-License-Identifier: MIT */
/* What happens to blocks before and after they are traced. */
#ifndef HEAP_SWEEP_H
#define HEAP_SWEEP_H

#include "heap/heap.h"

/* Which old blocks a full collection evacuates. */
enum evacuation {
	EVACUATE_NONE,
	EVACUATE_SPARSE,
	EVACUATE_LOOSE, /* all that a tighter heap would gain from */
	EVACUATE_ALL
};

/* GCARENA_CHECK fills freed memory with this. A word of it is no address. */
#define POISON_BYTE 0xdb

/* Both run with the heap's threads stopped and their allocators retired. */

/* Unmarks every object, for a full collection. */
void heap_condemn(struct heap *heap, enum evacuation evacuation);

/* Frees what is unmarked in the young blocks, or in @all, and ages the rest. */
void heap_sweep(struct heap *heap, bool all);

#endif
