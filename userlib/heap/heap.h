/* SPDX-License-Identifier: MIT */
/* The memory of one arena: its chunks, and which of their pages are in use. */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include "heap/sites.h"
#include "heap/space.h"

/* Runs of pages are searched for by powers of two, up to a chunk. */
#define RUN_ORDERS (CHUNK_BITS - PAGE_BITS + 1)

/* The size of a heap's set of offsets, in bits. */
#define MAX_OFFSETS PAGE_BYTES

struct tenure {
	bool learns, suspended, has_learned;
	bool has_blocks; /* that are young. Set, relaxed, without the lock. */
	size_t interval, until_probe; /* in minor collections */
	uint64_t bytes;
};

/* Pages are taken from the chunks of one kind; those of old sites, from their own. */
#define POOLS (2 * CHUNK_KINDS)

static inline size_t space_pool(const struct space *space)
{
	return space->kind +
	       CHUNK_KINDS * __atomic_load_n(&space->tenured, __ATOMIC_RELAXED);
}

struct heap {
	/* Covers all below, and the chunks' sets of pages. */
	pthread_mutex_t lock;
	struct encoding encoding;
	struct space *spaces, *active_spaces;
	size_t space_count;
	struct domain own_domain; /* finds the spaces that have none */
	struct sites sites;
	struct tenure tenure;
	bool has_within, reads_outside; /* of any space's layout */

	/* Any word of a field may be a number, so objects never move. */
	bool ambiguous;
	/* If not NULL, the offsets into an object that a field may then have. */
	const uint64_t *offsets;

	struct chunk *first_chunk, *last_chunk;
	size_t chunk_count;
	/*
	 * The last chunk that could not serve a pool and order, from resident
	 * pages or from any. Skipping to it keeps the searches linear.
	 */
	struct chunk *searched[POOLS][RUN_ORDERS][2];

	size_t used_pages, resident_pages; /* meshed ones count once */
	size_t alias_pages; /* the rest of those */
	size_t young_bytes; /* handed out since the last collection */
	size_t old_bytes[CHUNK_KINDS];
	size_t outside_bytes; /* that old objects keep; the collector sets it */
	size_t sparse_hole_bytes;
	size_t meshed_blocks, meshed_live_bytes;
	bool reprieving; /* see heap_begin_reprieve() */
	bool reprieved_outside; /* finalizers keep an object that reads outside */
	word_t *freed; /* a list of what allocators had freed when they left */

	/* The collector sets these. */
	size_t limit_pages; /* never exceeded */
	size_t retained_pages; /* past this, free pages make way for new ones */
	size_t crowded_pages; /* past this, holes are used before free pages */
	size_t young_budget;
	size_t run_pages; /* the most that a thread takes at a time */
	bool tracking; /* the next collection may be a minor one */

	uint64_t bytes_allocated; /* by all but the present allocators */
	uint64_t bytes_released, bytes_remapped, bytes_meshed;
};

/* Pages that are adjacent in one chunk. */
struct span {
	struct chunk *chunk;
	struct run pages;
};

#define heap_for_each_chunk(heap, chunk)                       \
	for (struct chunk *chunk = (heap)->first_chunk; chunk; \
	     chunk = chunk->next)

#define heap_for_each_space(heap, space) \
	for (struct space *space = (heap)->spaces; space; space = space->next)

/* Inside a stop; among markers, under their lock. */
static inline void heap_activate(struct heap *heap, struct space *space)
{
	if (!space->active) {
		space->active = true;
		space->next_active = heap->active_spaces;
		heap->active_spaces = space;
	}
}

static inline size_t heap_old_bytes(const struct heap *heap)
{
	return heap->old_bytes[CHUNK_DATA] + heap->old_bytes[CHUNK_POINTERS];
}

/* After a full sweep: about what evacuating and meshing could gain. */
static inline size_t heap_hole_bytes(const struct heap *heap)
{
	size_t meshed_bytes =
		excess(heap->meshed_blocks, heap->alias_pages) * PAGE_BYTES;

	return heap->sparse_hole_bytes +
	       excess(meshed_bytes / 16 * SPARSE_BELOW,
		      heap->meshed_live_bytes);
}

void heap_init(struct heap *heap, const struct encoding *encoding);
void heap_destroy(struct heap *heap);

/* The rest need the lock. */

/* Appends @count empty chunks that are adjacent. */
struct chunk *heap_add_chunks(struct heap *heap, size_t count);

/* Takes @least to @most young, resident pages, which may hold anything. */
bool heap_take_pages(struct heap *heap, size_t pool, size_t least, size_t most,
		     struct span *span);

/* Takes these free pages and backs them; all or none. */
bool heap_claim_pages(struct heap *heap, struct span span);

/* Takes free pages that the caller is about to replace or overwrite. */
void heap_adopt_pages(struct heap *heap, struct span span);

/* Frees a set of pages whose records are already reset. */
void heap_free_pages(struct heap *heap, struct chunk *chunk,
		     const uint64_t *pages);

/* Lets searches see pages that have become free. */
void heap_restart_searches(struct heap *heap);

void heap_release_free_pages(struct heap *heap, struct chunk *chunk);

/* Releases free pages until at most @resident_pages are resident. */
void heap_trim(struct heap *heap, size_t resident_pages);

static inline void span_make_young(struct span span)
{
	bitmap_fill(span.chunk->young, span.pages.first, run_length(span.pages),
		    true);
	span.chunk->has_young = true;
}

#endif
