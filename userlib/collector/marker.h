/* SPDX-License-Identifier: MIT */
/* What the parts of the tracer share: markers, their work, and its pool. */
#ifndef COLLECTOR_MARKER_H
#define COLLECTOR_MARKER_H

#include "base/cpu.h"
#include "base/watch.h"
#include "collector/trace.h"

/* Work that fits in neither becomes pending pages, so both can be small. */
#define STACK_ENTRIES 4096
#define POOL_ENTRIES 16384

/* Structs with WITHIN fields are locked by address while those are updated. */
#define WITHIN_LOCKS 64

/* Marked memory to scan: an object that a mask describes, or part of any. */
struct work {
	uintptr_t start;
	uintptr_t shape; /* the block it was found in, or bytes | WORK_IS_PART */
};

#define WORK_IS_PART 1

struct marker {
	struct trace *trace;
	size_t number;
	struct work *top;
	struct span spare[CHUNK_KINDS];
	size_t bytes_moved;
	struct work stack[STACK_ENTRIES];
} ALIGNED(CACHE_LINE);

struct trace {
	struct trace *next;
	bool taken; /* acquired and released, to hand its memory over */

	struct heap *heap;
	bool moving, parallel;
	/* The condemned chunks; and for words that may point just past them. */
	struct address_filter condemned, condemned_or_next;
	/* Markers without work. The busy peek at it, relaxed. */
	size_t hungry;

	/* Covers the rest, and stands in for the heap's lock among markers. */
	pthread_mutex_t lock ALIGNED(CACHE_LINE);
	size_t busy;
	struct watch changes;
	size_t pending_chunks;
	struct chunk *last_pending;
	size_t pooled;
	size_t helpers_moved;
	bool within_locks[WITHIN_LOCKS];
	struct work pool[POOL_ENTRIES];
	struct marker markers[MAX_MARKERS];
};

/* Up to 64 pages whose marked objects await a scan. */
struct pending_pages {
	struct chunk *chunk;
	size_t first;
	uint64_t bits;
};

/* work.c */

/* Moves the older half of the marker's stack to where others can take it. */
void work_share(struct marker *marker);

/*
 * For a marker with an empty stack: fills it, or else @pages. Waits while others
 * may yet share, and returns false once all are out of work.
 */
bool work_find(struct marker *marker, struct pending_pages *pages);

/* scan.c */

/* Scans until the stack is empty or @budget is spent. Returns what is left. */
size_t scan_stack(struct marker *marker, size_t budget);

void scan_page(struct marker *marker, struct chunk *chunk, size_t page);
void scan_values(struct marker *marker, word_t *first, word_t *end);

/* Queues a newly marked object, if it has pointers. */
void scan_later(struct marker *marker, const struct block *block,
		uintptr_t start);

/* evacuate.c */

struct destination {
	uintptr_t start;
	bool first_visit;
};

/* Copies the object if it can, else marks it in place; unless either is done. */
struct destination evacuate(struct marker *marker, struct block *block,
			    size_t slot, uintptr_t start);

/* Acquire: a copy, or a forwarding word, is written before its mark is set. */
static inline bool is_marked(const struct block *block, size_t slot)
{
	return __atomic_load_n(&block->marked[slot / 64], __ATOMIC_ACQUIRE) >>
		       (slot % 64) &
	       1;
}

/* Relaxed: it is read after the mark, or under the block's lock. */
static inline bool is_allocated(const struct block *block, size_t slot)
{
	return __atomic_load_n(&block_allocated(block)[slot / 64],
			       __ATOMIC_RELAXED) >>
		       (slot % 64) &
	       1;
}

/* Where a marked object is now. */
static inline uintptr_t forwarded(const struct block *block, size_t slot,
				  uintptr_t start)
{
	return is_allocated(block, slot) ? start : *(const word_t *)start;
}

void spin_lock_contended(bool *lock);

static inline void spin_lock(bool *lock)
{
	if (unlikely(__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)))
		spin_lock_contended(lock);
}

static inline void spin_unlock(bool *lock)
{
	__atomic_clear(lock, __ATOMIC_RELEASE);
}

#endif
