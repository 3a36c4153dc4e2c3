// SPDX-License-Identifier: MIT
/* The course of one trace: roots, then the rest, alone or with helpers. */
#include <errno.h>
#include <string.h>

#include "collector/helpers.h"
#include "collector/marker.h"
#include "heap/reprieve.h"

/* Objects scanned alone before helpers are woken: about as long as that takes. */
#define SOLO_BUDGET 8192
/* Scanning a dirty page takes about as long as scanning these. */
#define OBJECTS_PER_PAGE 64
/* Objects are scanned page by page if one array has this many words a page. */
#define BY_PAGE_WORDS 16
#define NO_MEMORY_PAUSE MILLISECOND

/* These are never freed. Pushed with release, read with acquire. */
static struct trace *traces;

struct trace *trace_create(void)
{
	struct trace *trace = os_map(sizeof(*trace));

	if (trace)
		trace->lock = (pthread_mutex_t)SHORT_LOCK_INITIALIZER;
	return trace;
}

void trace_release(struct trace *trace)
{
	if (trace->listed)
		__atomic_clear(&trace->taken, __ATOMIC_RELEASE);
	else
		os_unmap(trace, sizeof(*trace));
}

static struct trace *add_trace(bool taken)
{
	struct trace *trace = trace_create();

	if (!trace)
		return NULL;
	trace->listed = true;
	trace->taken = taken;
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

/* Relaxed: the numbers need only differ. */
static void renumber(struct trace *trace)
{
	static uint64_t last;

	trace->number = __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

void trace_begin(struct trace *trace, const struct trace_setup *setup)
{
	struct heap *heap = setup->heap;
	bool full = setup->full;

	resources_begin_marking(setup->resources, full, setup->moving);
	renumber(trace);
	trace->resources = setup->resources;
	trace->recruit = setup->recruit;
	trace->context = setup->context;
	trace->was_long = false;
	trace->heap = heap;
	trace->full = full;
	trace->moving = setup->moving;
	trace->by_page_bytes =
		full ? heap->used_pages * BY_PAGE_WORDS * WORD_BYTES : SIZE_MAX;
	trace->condemned = (struct address_filter){ 0 };
	trace->condemned_or_next = trace->condemned;
	trace->last_pending = NULL;
	trace->helpers_moved = 0;
	marker_begin(trace, 0);

	heap_for_each_chunk(heap, chunk) {
		if (full || (chunk->has_young && !chunk->spared)) {
			address_filter_add(&trace->condemned, chunk->base);
			address_filter_add(&trace->condemned_or_next,
					   chunk->base);
			address_filter_add(&trace->condemned_or_next,
					   chunk->base + CHUNK_BYTES);
		}
		if (!full && chunk->has_dirty)
			work_add_pages(trace, chunk, chunk->dirty);
		if (!full && heap->reads_outside)
			work_add_pages(trace, chunk, chunk->revisited);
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

void trace_address(struct trace *trace, uintptr_t address)
{
	scan_word(&trace->markers[0], GCA_FIELD_RAW, address);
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

static void mark_with_help(struct trace *trace)
{
	size_t wanted;

	trace->was_long = true;
	trace->parallel = true;
	wanted = helpers_call(help, trace);
	if (wanted)
		trace->recruit(trace->context, wanted);
	else
		trace->parallel = false;
	mark(&trace->markers[0], SIZE_MAX);
	if (wanted)
		helpers_dismiss();
	trace->parallel = false;
}

void trace_drain(struct trace *trace)
{
	struct marker *marker = &trace->markers[0];

	if (marker->top != marker->stack || trace->pooled ||
	    trace->pending_chunks) {
		trace->hungry = false;
		trace->busy = 1;
		if (!mark(marker, trace->waiters ? SIZE_MAX : SOLO_BUDGET))
			mark_with_help(trace);
	}
	/* What follows may change a block's action, and so its flag's meaning. */
	trace->by_page_bytes = SIZE_MAX;
}

void trace_stop_moving(struct trace *trace)
{
	trace->moving = false;
	spaces_drop_to_space(trace->heap);
}

void trace_begin_reprieve(struct trace *trace)
{
	if (trace->heap->reprieving)
		return;
	trace_stop_moving(trace);
	heap_begin_reprieve(trace->heap, trace->full);
}

void trace_restart_reprieve(struct trace *trace)
{
	renumber(trace);
	heap_restart_reprieve(trace->heap, trace->full);
}

void trace_referents(struct trace *trace, uintptr_t start, bool ignoring_self)
{
	struct object object;

	if (!slot_find(trace->heap, start, &object))
		return;
	if (ignoring_self)
		bitmap_set(object.block->marked, object.slot);
	scan_eagerly(&trace->markers[0], &object);
	if (ignoring_self)
		bitmap_clear(object.block->marked, object.slot);
	trace_drain(trace);
}

struct trace_result trace_end(struct trace *trace)
{
	weak_rewrite_resources(trace);
	return (struct trace_result){ trace->markers[0].bytes_moved +
					      trace->helpers_moved,
				      trace->was_long };
}
