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

/*
 * Something to do once the memory at @address has been fetched. @detail is:
 *
 *	a block			scan this marked object, found in that block
 *	bytes | WORK_IS_PART	scan this much of a marked object
 *	a field | WORK_IS_EDGE	evacuate this object, to which that field points
 */
struct work {
	uintptr_t address;
	uintptr_t detail;
};

#define WORK_IS_PART 1
#define WORK_IS_EDGE 2

struct marker {
	gca_tracer tracer; /* first, so that it leads to the marker */
	struct trace *trace;
	size_t number;
	struct work *top;
	struct span spare[POOLS];
	size_t bytes_moved;
	struct extent part; /* of an object, being scanned by layout */
	/* Positive while objects tend to lead to many more in their own page. */
	long cluster_credit;
	struct work stack[STACK_ENTRIES];
} ALIGNED(CACHE_LINE);

struct waiters;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writers apart */
struct trace {
	struct trace *next;
	bool listed;
	bool taken; /* acquired and released, to hand its memory over */

	struct heap *heap;
	bool full, moving, parallel;
	bool clearing; /* weak fields whose objects are unmarked */
	bool rewriting; /* handles whose entries are evacuated */
	struct resources *resources;
	uint64_t number; /* that no other has had */
	void (*recruit)(void *context, size_t count);
	void *context;
	bool was_long;
	struct waiters *waiters; /* while keys are watched, by one marker alone */
	size_t by_page_bytes; /* an array this long refers to every page many times */
	/* The condemned chunks; and for words that may point just past them. */
	struct address_filter condemned, condemned_or_next;
	/* A marker wants work. The busy peek at it, relaxed. */
	bool hungry;
	/* Markers set these, relaxed; they are read once all have finished. */
	bool has_deferred, ephemerons_wait, ephemerons_woke;

	/* Covers the rest, and stands in for the heap's lock among markers. */
	_Alignas(CACHE_LINE) pthread_mutex_t lock;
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

/* Whether a full trace scans the block's page by its marks, with no filter. */
static inline bool is_scanned_by_marks(const struct block *block)
{
	return block->action != ACTION_EVACUATE && block->space->value_mask &&
	       block->space->cluster_bytes;
}

void work_make_pending(struct trace *trace, uintptr_t address);

/* Adds to the chunk's pending pages, while no helper is at work. */
void work_add_pages(struct trace *trace, struct chunk *chunk,
		    const uint64_t *pages);

/*
 * For a newly marked object. Sequentially consistent, like the mark and the
 * clearing of the flag: either the page is queued again or its scan sees the mark.
 */
static inline void work_queue_page(struct trace *trace,
				   const struct object *object)
{
	if (!__atomic_load_n(&object->block->queued, __ATOMIC_SEQ_CST) &&
	    !__atomic_test_and_set(&object->block->queued, __ATOMIC_SEQ_CST))
		work_make_pending(trace, object->start);
}

/* drain.c */

/* Works until the stack is empty or @budget is spent. Returns what is left. */
size_t drain_stack(struct marker *marker, size_t budget);

/* scan.c */

/* Scans the part of one object that lies between two addresses. */
void scan_part(struct marker *marker, uintptr_t from, uintptr_t to);

void scan_page(struct marker *marker, struct chunk *chunk, size_t page);
void scan_roots(struct marker *marker, word_t *first, word_t *end);

/* Keeps alive what @word refers to, and returns how far that has moved. */
uintptr_t scan_word(struct marker *marker, enum gca_field_kind kind,
		    uintptr_t word);

/* Marks all that the object refers to before it returns. */
void scan_eagerly(struct marker *marker, const struct object *object);

/* trace.c */

void trace_stop_moving(struct trace *trace);

/* weak.c */

void weak_visit_resource(struct marker *marker, gca_resource *field);
void weak_visit(struct marker *marker, word_t *field);
void weak_visit_ephemeron(struct marker *marker, word_t *key, word_t *value);

void weak_rewrite_resources(struct trace *trace);

/* For an object that has just been marked in a block that was to be evacuated. */
void weak_wake(struct waiters *waiters, uintptr_t start);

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
