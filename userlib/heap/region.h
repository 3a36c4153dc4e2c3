/* SPDX-License-Identifier: MIT */
/* The process's address space for chunks, reserved in steps. */
#ifndef HEAP_REGION_H
#define HEAP_REGION_H

#include "heap/chunk.h"

/* Taken under an arena's lock. */
extern pthread_mutex_t region_lock;

/* Keeps every chunk's record mapped, for those who read it without a lock. */
extern bool regions_stay;

/*
 * Returns @count chunks that are adjacent in memory and as records, or NULL.
 * All is zero in them but the base and the region.
 */
struct chunk *region_take(size_t count);

/* The chunk's pages read as zero. */
void region_give(struct chunk *chunk);

/* A few chunks of small heaps that have ended keep their pages for the next. */
#define WARM_PAGES 64

/* Takes a chunk that is in any state, if it is fit for that. */
bool region_keep_warm(struct chunk *chunk);

/* As region_take(1), but some pages are resident; or NULL. */
struct chunk *region_take_warm(void);

/* Restores write tracking after a fork or a closed descriptor, if it can. */
void region_reconnect(void);

#endif
