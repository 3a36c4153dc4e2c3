/* SPDX-License-Identifier: MIT */
/* Preparing blocks for a full collection. */
#ifndef HEAP_CONDEMN_H
#define HEAP_CONDEMN_H

#include "heap/heap.h"

/* Which old blocks are evacuated, going by the last sweep. */
enum evacuation {
	EVACUATE_NONE,
	EVACUATE_SPARSE,
	EVACUATE_LOOSE, /* all that a tighter heap would gain from */
	EVACUATE_ALL
};

/* Unmarks every object. The threads are stopped, and their allocators retired. */
void heap_condemn(struct heap *heap, enum evacuation evacuation);

#endif
