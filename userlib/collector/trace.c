// SPDX-License-Identifier: MIT
/* The course of one trace: roots, then the rest, alone or with helpers. */
#include <errno.h>
#include <string.h>

#include "collector/helpers.h"
#include "collector/marker.h"

/* Objects scanned alone before helpers are woken: about as long as that takes. */
#define SOLO_BUDGET 8192
/* Scanning a dirty page takes about as long as scanning these. */
#define OBJECTS_PER_PAGE 64
/* Objects are scanned page by page if one array has this many words a page. */
#define BY_PAGE_WORDS 16
#define NO_MEMORY_PAUSE MILLISECOND

/* Traces are never freed. Pushed with release, read with acquire. */
static struct trace *traces;

static struct trace *add_trace(bool taken)
{
	struct trace *trace = os_map(sizeof(*trace));

	if (!trace)
		return NULL;
	trace->taken = taken;
	trace->lock = (pthread_mutex_t)SHORT_LOCK_INITIALIZER;
	while (!__atomic_compare_exchange_n(&traces, &trace->next, trace, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		cpu_relax();
	return trace;
}

int trace_init(void)
{
	return add_trace(false) ? 0 : ENOMEM;
}

struct trace *trace_acquire(void)
{
	for (;;) {
		struct trace *trace =
			__atomic_load_n(&traces, __ATOMIC_ACQUIRE);

		while (trace &&
		       __atomic_test_and_set(&trace->taken, __ATOMIC_ACQUIRE))
			trace = trace->next;
		if (!trace)
			trace = add_trace(true);
		if (trace)
			return trace;
		os_sleep(NO_MEMORY_PAUSE);
	}
}

static void marker_begin(struct trace *trace, size_t number)
{
	struct marker *marker = &trace->markers[number];

	marker->trace = trace;
	marker->number = number;
	marker->top = marker->stack;
	memset(marker->spare, 0, sizeof(marker->spare));
	marker->bytes_moved = 0;
	marker->cluster_credit = 0;
}

void trace_begin(struct trace *trace, struct heap *heap, bool full, bool moving)
{
	trace->heap = heap;
	trace->full = full;
	trace->moving = moving;
	trace->by_page_bytes =
		full ? heap->used_pages * BY_PAGE_WORDS * WORD_BYTES : SIZE_MAX;
	trace->parallel = false;
	trace->condemned = (struct address_filter){ 0 };
	trace->condemned_or_next = trace->condemned;
	trace->hungry = false;
	trace->busy = 1;
	trace->last_pending = NULL;
	trace->helpers_moved = 0;
	marker_begin(trace, 0);

	heap_for_each_chunk(heap, chunk) {
		if (full || chunk->has_young) {
			address_filter_add(&trace->condemned, chunk->base);
			address_filter_add(&trace->condemned_or_next,
					   chunk->base);
			address_filter_add(&trace->condemned_or_next,
					   chunk->base + CHUNK_BYTES);
		}
		if (!full && chunk->has_dirty) {
			memcpy(chunk->pending, chunk->dirty,
			       sizeof(chunk->pending));
			chunk->has_pending = true;
			trace->pending_chunks++;
		}
	}
}

void trace_slots(struct trace *trace, word_t *slots, size_t count)
{
	struct marker *marker = &trace->markers[0];

	for (; count >= 64; slots += 64, count -= 64) {
		if (cpu_filter_words(&trace->condemned, slots))
			scan_roots(marker, slots, slots + 64);
	}
	scan_roots(marker, slots, slots + count);
}

/* Works until all is traced, which returns true, or @budget is spent. */
static bool mark(struct marker *marker, size_t budget)
{
	struct pending_pages pages = { 0 };

	for (;;) {
		while (pages.bits) {
			scan_page(marker, pages.chunk,
				  pages.first + pop_lowest(&pages.bits));
			budget = drain_stack(marker,
					     excess(budget, OBJECTS_PER_PAGE));
		}
		budget = drain_stack(marker, budget);
		if (!budget)
			return false;
		if (!work_find(marker, &pages))
			return true;
	}
}

static void help(void *context, size_t number)
{
	struct trace *trace = context;

	marker_begin(trace, number);
	pthread_mutex_lock(&trace->lock);
	trace->busy++;
	pthread_mutex_unlock(&trace->lock);
	mark(&trace->markers[number], SIZE_MAX);
	/* Relaxed: it is read after the helpers are dismissed. */
	__atomic_add_fetch(&trace->helpers_moved,
			   trace->markers[number].bytes_moved,
			   __ATOMIC_RELAXED);
}

struct trace_result trace_finish(struct trace *trace,
				 void (*recruit)(void *context, size_t count),
				 void *context)
{
	struct marker *marker = &trace->markers[0];
	struct trace_result result = { .was_long = !mark(marker, SOLO_BUDGET) };

	if (result.was_long) {
		size_t wanted;

		trace->parallel = true;
		wanted = helpers_call(help, trace);
		if (wanted)
			recruit(context, wanted);
		else
			trace->parallel = false;
		mark(marker, SIZE_MAX);
		if (trace->parallel)
			helpers_dismiss();
	}
	result.bytes_moved = marker->bytes_moved + trace->helpers_moved;
	__atomic_clear(&trace->taken, __ATOMIC_RELEASE);
	return result;
}
