/* SPDX-License-Identifier: GPL-2.0 */
/* Random calls on a slice of two mappings, checked against a shadow copy. */
#ifndef SHADOW_H
#define SHADOW_H

#include "device.h"

#define MAPPINGS 2
/* Enough for whole chunks, and for chunks that two slices share. */
#define SLICE_PAGES (CHUNK + 300)

/* The shadow of an address. */
struct slot {
	/* Its physical page, or NULL for a hole. */
	struct frame *frame;
	bool dirty;
	/* An alias may be reported, or found busy, on account of another. */
	bool meshed;
};

/* Used by one thread at a time. */
struct slice {
	struct page *pages[MAPPINGS];
	struct slot slots[MAPPINGS][SLICE_PAGES];
	/* The physical pages that it holds. */
	uint64_t frames;
	unsigned int seed;
};

size_t below(struct slice *slice, size_t limit);
/* These two exit if the device and the shadow differ. */
void slice_step(struct slice *slice);
void slice_check(struct slice *slice);
/* Empties a slice, even one that a fork caught in the middle of a step. */
void slice_reset(struct slice *slice);

#endif /* SHADOW_H */
