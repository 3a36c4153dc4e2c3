/* SPDX-License-Identifier: MIT */
/*
 * The handle table: 32-bit handles lead to entries, which name outside resources.
 * Entries are marked as objects are, and their marks stay set to mean "old".
 *
 * The lowest free entry is always taken first. A full collection may set a
 * threshold, and marking an entry above it then takes an *evacuation entry* below
 * it and notes the page of each field that has the handle. If there were enough,
 * those fields are rewritten and the entries copied down; else all stays as it was.
 */
#ifndef COLLECTOR_RESOURCES_H
#define COLLECTOR_RESOURCES_H

#include <gcarena.h>

#include "base/bitmap.h"
#include "base/image.h"

#define SEGMENT_ENTRIES GCA_SEGMENT_RESOURCES
#define SEGMENT_WORDS (SEGMENT_ENTRIES / 64)
/* Shelf n holds 2^n segments, so that none is ever moved under a reader. */
#define SHELVES 23

struct resource {
	const gca_resource_tag *tag; /* NULL: free, or released */
	void *address;
	size_t bytes;
	union {
		uint32_t evacuated_to; /* while marking */
		uint32_t next_dead; /* until it is released */
	};
	uint16_t loans;
	bool closed; /* by hand, or for being dead */
};

struct segment {
	struct resource *entries; /* NULL: it has been given back */
	uint64_t used[SEGMENT_WORDS];
	uint64_t marked[SEGMENT_WORDS];
	uint64_t held[SEGMENT_WORDS]; /* on loan, or waiting to be released */
	bool has_young;
};

/* All zero is an empty table. The arena's lock covers it. */
struct resources {
	struct segment *shelves[SHELVES];
	size_t extent; /* segments, with those given back among them */
	size_t segments, used;
	size_t first_free; /* no segment before it has a free entry */
	size_t bytes; /* of those that are open */
	size_t loans;
	uint32_t first_dead;

	size_t threshold; /* the first entry to evacuate, or zero */
	size_t next_target; /* no entry before it is free */
	bool dropped; /* this compaction */
	uint64_t compactions, compactions_dropped;
};

/* Handles are scrambled, so that the small numbers on a stack do not look like any. */
static inline gca_resource handle_of(size_t index)
{
	return (uint32_t)index * 0x9e3779b1U;
}

static inline size_t index_of(gca_resource handle)
{
	return (uint32_t)(handle * 0x0e8b2f51U);
}

static inline struct segment *segment_at(const struct resources *table,
					 size_t number)
{
	unsigned int shelf = log2_floor(number + 1);

	return &table->shelves[shelf][number + 1 - ((size_t)1 << shelf)];
}

/*
 * The segment that has entry @index, if any. A member of the arena needs only a
 * critical section. Acquire: what either load publishes was made before.
 */
static inline struct segment *segment_of(const struct resources *table,
					 size_t index)
{
	struct segment *segment;

	if (!index || index / SEGMENT_ENTRIES >=
			      __atomic_load_n(&table->extent, __ATOMIC_ACQUIRE))
		return NULL;
	segment = segment_at(table, index / SEGMENT_ENTRIES);
	return __atomic_load_n(&segment->entries, __ATOMIC_ACQUIRE) ? segment :
								      NULL;
}

static inline struct resource *resource_at(const struct resources *table,
					   size_t index)
{
	const struct segment *segment = segment_of(table, index);

	return segment ? &segment->entries[index % SEGMENT_ENTRIES] : NULL;
}

/* resources.c */

/* Under the lock. Returns the new entry's index, or zero without memory. */
size_t resources_add(struct resources *table, const gca_resource_tag *tag,
		     void *address, size_t bytes);

/* Under the lock: a held entry is kept, and kept in place. */
void resources_hold(struct resources *table, size_t index, bool held);

/* Under the lock. Leaves the entry empty; the caller releases what it was. */
struct resource resources_take(struct resources *table, struct resource *entry);

/* Without the lock, and outside a stop. */
void resource_release(gca_arena *arena, struct resource taken);
void resources_release_dead(gca_arena *arena);

/* Inside a stop: gives back the segments that are empty. */
void resources_trim(struct resources *table);

/* Releases every resource. */
void resources_destroy(gca_arena *arena);

/* resource_marks.c. All of it runs inside a stop. */

void resources_begin_marking(struct resources *table, bool full, bool may_move);

/* Marks in place the entries whose handles lie anywhere in @extent. */
void resources_pin(struct resources *table, struct extent extent);

/* Markers share @lock. Returns whether the handle may have to be rewritten. */
bool resources_mark(struct resources *table, gca_resource handle,
		    pthread_mutex_t *lock);

/* Once all is marked. */
void resources_rewrite(const struct resources *table, gca_resource *field);
void resources_sweep(struct resources *table, bool full);

#endif
