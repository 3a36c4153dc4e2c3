// SPDX-License-Identifier: MIT
/* Sharing work among markers, in bounded memory. */
#include <sched.h>
#include <string.h>

#include "collector/marker.h"

/* A busy marker shares within microseconds, unless it is walking a list. */
#define HUNGRY_SPIN_TIME (100 * MICROSECOND)
/* A holder that takes longer than this is waiting for memory, or for a CPU. */
#define SPINS_BEFORE_YIELD 256

void spin_lock_contended(bool *lock)
{
	for (unsigned int spins = 0;
	     __atomic_test_and_set(lock, __ATOMIC_ACQUIRE); spins++) {
		if (spins < SPINS_BEFORE_YIELD)
			cpu_relax();
		else
			sched_yield();
	}
}

static struct extent extent_of(struct work work)
{
	if (work.detail & WORK_IS_EDGE)
		return (struct extent){ work.detail - WORK_IS_EDGE,
					work.detail };
	if (work.detail & WORK_IS_PART)
		return (struct extent){
			work.address, work.address + work.detail - WORK_IS_PART
		};
	return (struct extent){
		work.address,
		work.address + ((struct block *)work.detail)->slot_size
	};
}

/* The pages stand in for the work: a scan of them finds its objects marked. */
static void make_pending(struct trace *trace, struct extent extent)
{
	for (uintptr_t page = align_down(extent.start, PAGE_BYTES);
	     page < extent.end; page += PAGE_BYTES) {
		struct chunk *chunk = chunk_of(trace->heap, page);

		bitmap_set(chunk->pending, page / PAGE_BYTES % CHUNK_PAGES);
		trace->pending_chunks += !chunk->has_pending;
		chunk->has_pending = true;
	}
}

void work_add_pages(struct trace *trace, struct chunk *chunk,
		    const uint64_t *pages)
{
	uint64_t any = 0;

	for (size_t word = 0; word < PAGE_SET_WORDS; word++) {
		chunk->pending[word] |= pages[word];
		any |= pages[word];
	}
	trace->pending_chunks += any && !chunk->has_pending;
	chunk->has_pending |= any != 0;
}

void work_make_pending(struct trace *trace, uintptr_t address)
{
	pthread_mutex_lock(&trace->lock);
	make_pending(trace, (struct extent){ address, address + 1 });
	pthread_mutex_unlock(&trace->lock);
}

void work_share(struct marker *marker)
{
	struct trace *trace = marker->trace;
	size_t depth = (size_t)(marker->top - marker->stack);
	size_t count = depth / 2, pooled;

	pthread_mutex_lock(&trace->lock);
	pooled = min_size(count, POOL_ENTRIES - trace->pooled);
	memcpy(&trace->pool[trace->pooled], marker->stack,
	       pooled * sizeof(struct work));
	trace->pooled += pooled;
	for (size_t i = pooled; i < count; i++)
		make_pending(trace, extent_of(marker->stack[i]));
	/* They ask again if this does not feed them all. */
	__atomic_store_n(&trace->hungry, false, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&trace->lock);
	watch_add(&trace->changes, WATCH_ONE);

	memmove(marker->stack, marker->stack + count,
		(depth - count) * sizeof(struct work));
	marker->top -= count;
}

static bool take_pooled(struct marker *marker)
{
	struct trace *trace = marker->trace;
	size_t count = min_size(divide_up(trace->pooled, 2), STACK_ENTRIES / 4);

	trace->pooled -= count;
	memcpy(marker->stack, &trace->pool[trace->pooled],
	       count * sizeof(struct work));
	marker->top = marker->stack + count;
	return count;
}

static bool take_pending(struct trace *trace, struct pending_pages *pages)
{
	struct chunk *chunk = trace->last_pending;
	size_t word;

	if (!trace->pending_chunks)
		return false;
	while (!chunk || !chunk->has_pending)
		chunk = chunk ? chunk->next : trace->heap->first_chunk;
	trace->last_pending = chunk;

	word = bitmap_find(chunk->pending, CHUNK_PAGES, 0, true) / 64;
	*pages = (struct pending_pages){ chunk, word * 64,
					 chunk->pending[word] };
	chunk->pending[word] = 0;
	if (bitmap_find(chunk->pending, CHUNK_PAGES, 0, true) == CHUNK_PAGES) {
		chunk->has_pending = false;
		trace->pending_chunks--;
	}
	return true;
}

bool work_find(struct marker *marker, struct pending_pages *pages)
{
	struct trace *trace = marker->trace;
	bool found;

	pthread_mutex_lock(&trace->lock);
	trace->busy--;
	while (!(found = take_pooled(marker) || take_pending(trace, pages)) &&
	       trace->busy) {
		uint32_t seen = watch_read(&trace->changes);

		__atomic_store_n(&trace->hungry, true, __ATOMIC_RELAXED);
		pthread_mutex_unlock(&trace->lock);
		watch_wait(&trace->changes, seen, HUNGRY_SPIN_TIME, 0);
		pthread_mutex_lock(&trace->lock);
	}
	/* Pending pages gain from waiting, so others are asked for their work. */
	if (found && pages->bits && trace->busy)
		__atomic_store_n(&trace->hungry, true, __ATOMIC_RELAXED);
	trace->busy += found;
	pthread_mutex_unlock(&trace->lock);
	if (!found)
		watch_add(&trace->changes, WATCH_ONE);
	return found;
}
