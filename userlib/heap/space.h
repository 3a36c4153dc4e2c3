/* SPDX-License-Identifier: MIT */
/*
 * A space is the blocks of one key in one domain of a heap. A block tells nothing
 * about its objects but its space: the key gives their layout and site, and the
 * domain their compartment.
 */
#ifndef HEAP_SPACE_H
#define HEAP_SPACE_H

#include "base/map.h"
#include "heap/chunk.h"

/* Marking gains little from more threads: it waits for memory. */
#define MAX_MARKERS 8

/* The most words that a space's pointer mask describes. */
#define MASK_WORDS 63

/* Where objects never move, the emptier blocks are kept apart, to be filled first. */
enum hole_grade { HOLES_FEW, HOLES_MANY, HOLES_MOSTLY, HOLE_GRADES };

/* All zero is a new one. */
struct domain {
	struct map spaces; /* by key; the heap's own among them */
	bool occupied; /* at the last full sweep */
	bool doomed; /* see spaces_remove_doomed() */
};

struct space {
	/* Bit n: word n is a value. Zero if that cannot describe the objects. */
	uint64_t value_mask;
	enum chunk_kind kind;
	bool all_values;
	uint16_t cluster_bytes; /* of slots in a one-page block, else zero */
	size_t key;
	const struct layout *layout;
	struct domain *domain; /* NULL for immutable objects */
	struct space *next;
	bool tenured; /* its site is old. Peeked at, relaxed, without the lock. */

	/* Both are zero in a space of large objects. */
	uint16_t slot_size, slot_count;
	uint16_t block_pages;
	uint32_t reciprocal;

	/* Blocks with holes. Changed under the heap's lock, peeked at without. */
	struct block *recyclable[HOLE_GRADES];

	/* How young objects fared last time, which decides the next. */
	bool survives_sparsely, survives_mostly;
	size_t young_slots, slots_in_surviving_blocks, young_objects, survivors;
	const struct block *sample; /* one with survivors */

	/* In the heap's list of those that this collection has changed. */
	bool active;
	struct space *next_active;

	/* While blocks are condemned: objects of sparse ones still without a place. */
	size_t unplaced;

	bool to_space_full;

	/* Where each marker puts what it evacuates. */
	struct {
		struct gca_cursor cursor;
	} ALIGNED(CACHE_LINE) to_space[MAX_MARKERS];
};

/* Below this share, in sixteenths, copying survivors costs less than the holes. */
#define SPARSE_BELOW 11

static inline bool share_below(size_t part, size_t whole, size_t sixteenths)
{
	return part * 16 < whole * sixteenths;
}

/* Lets the holes of @block be filled. Inside a stop. */
static inline void space_offer(struct space *space, struct block *block,
			       enum hole_grade grade)
{
	block->next = space->recyclable[grade];
	space->recyclable[grade] = block;
}

/* Under the heap's lock. NULL if there is no memory for a new one. */
struct space *space_get(struct heap *heap, struct domain *domain, size_t key);

void space_follow_site(struct space *space, const struct heap *heap);

/* Frees the spaces of the domains that are doomed, which have no block. */
void spaces_remove_doomed(struct heap *heap);

void spaces_destroy(struct heap *heap);

/* Empties every list of recyclable blocks. Inside a stop. */
void spaces_withdraw_holes(struct heap *heap);

/* Empties the cursors that evacuation has used. */
void spaces_drop_to_space(struct heap *heap);

/* Starts a block of @pages at @page, with no slot allocated. */
struct block *space_start_block(struct space *space, struct chunk *chunk,
				size_t page, size_t pages);

#endif
