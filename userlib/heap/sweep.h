/* SPDX-License-Identifier: MIT */
/* Freeing what a trace has not reached. */
#ifndef HEAP_SWEEP_H
#define HEAP_SWEEP_H

#include "heap/heap.h"

/* GCARENA_CHECK fills freed memory with this. A word of it is no address. */
#define POISON_BYTE 0xdb

/* Frees what is unmarked in the young blocks, or in @all, and ages the rest. */
void heap_sweep(struct heap *heap, bool all);

/* Making the lists of blocks with holes anew, as a full sweep does. */
void heap_withdraw_holes(struct heap *heap);
void heap_offer_holes(struct heap *heap, struct block *block);

#endif
