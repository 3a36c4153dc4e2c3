/* SPDX-License-Identifier: MIT */
/*
 * A reprieve keeps unreachable objects for their finalizers. They stay young, so
 * that the next minor collection can free them, and never traces them unasked.
 * Nothing moves during one. All of this runs inside a stop.
 */
#ifndef HEAP_REPRIEVE_H
#define HEAP_REPRIEVE_H

#include "heap/heap.h"

/* What is marked from now on is reprieved. The sweep ends that. */
void heap_begin_reprieve(struct heap *heap, bool full);

/* Takes those marks back. */
void heap_restart_reprieve(struct heap *heap, bool full);

static inline bool block_may_be_reprieved(const struct heap *heap,
					  const struct block *block)
{
	return heap->reprieving && block->action != ACTION_NONE;
}

#endif
