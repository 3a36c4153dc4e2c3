// SPDX-License-Identifier: MIT
/*
 * Weak fields and ephemerons. One whose object is unmarked so far only notes its
 * page, which is scanned again once the trace has run dry; so this needs no memory.
 * A handle whose entry may move waits in the same way.
 *
 * Each such round may resolve just one link of a chain of ephemerons. So after a
 * few, the keys are *watched*: their blocks are made to look like ones to be
 * evacuated, which sends each marking there down a path that wakes the values.
 */
#include "base/pool.h"
#include "collector/reach.h"

/* Lists of these are linked by index, and zero ends one. */
struct waiter {
	word_t *value;
	size_t next;
	struct block *block; /* of the key */
	uint8_t action; /* that the block had */
};

struct waiters {
	struct map by_key;
	struct waiter *all;
	size_t count, capacity;
	size_t woken;
};

static void raise_flag(bool *flag)
{
	if (!__atomic_load_n(flag, __ATOMIC_RELAXED))
		__atomic_store_n(flag, true, __ATOMIC_RELAXED);
}

static bool find_unmarked(struct marker *marker, uintptr_t word,
			  struct object *object)
{
	struct scan scan = scan_open(marker, false);

	return encoding_is_pointer(&scan.encoding, word) &&
	       find_condemned(&scan, word & ADDRESS_MASK, object) &&
	       !is_marked(object->block, object->slot);
}

static void defer(struct trace *trace, const void *field)
{
	struct chunk *chunk = chunk_of(trace->heap, (uintptr_t)field);
	size_t page = (uintptr_t)field / PAGE_BYTES % CHUNK_PAGES;
	uint64_t *word = &chunk->deferred[page / 64];

	/* Relaxed, like the flags. */
	if (__atomic_load_n(word, __ATOMIC_RELAXED) & bit_in_word(page))
		return;
	__atomic_fetch_or(word, bit_in_word(page), __ATOMIC_RELAXED);
	raise_flag(&chunk->has_deferred);
	raise_flag(&trace->has_deferred);
}

void weak_visit_resource(struct marker *marker, gca_resource *field)
{
	struct trace *trace = marker->trace;

	if (trace->rewriting)
		resources_rewrite(trace->resources, field);
	else if (resources_mark(trace->resources, *field, &trace->lock))
		defer(trace, field);
}

void weak_visit(struct marker *marker, word_t *field)
{
	struct object object;

	if (!find_unmarked(marker, load(field), &object))
		scan_roots(marker, field, field + 1);
	else if (marker->trace->clearing)
		__atomic_store_n(field, 0, __ATOMIC_RELAXED);
	else
		defer(marker->trace, field);
}

/* Without memory it does nothing, and further rounds do the work. */
static void watch(struct waiters *waiters, const struct object *key,
		  word_t *value)
{
	struct map_entry *entry = map_find(&waiters->by_key, key->start);

	if (!pool_reserve(&waiters->all, &waiters->capacity, waiters->count + 1,
			  sizeof(*waiters->all)))
		return;
	if (!entry) {
		if (!map_grow(&waiters->by_key, waiters->by_key.count + 1))
			return;
		entry = map_insert(&waiters->by_key, key->start, 0);
	}
	waiters->all[++waiters->count] = (struct waiter){ value, entry->value,
							  key->block,
							  key->block->action };
	entry->value = waiters->count;
	key->block->action = ACTION_EVACUATE;
}

void weak_wake(struct waiters *waiters, uintptr_t start)
{
	const struct map_entry *entry = map_find(&waiters->by_key, start);

	for (size_t index = entry ? entry->value : 0; index;) {
		size_t next = waiters->all[index].next;

		waiters->all[index].next = waiters->woken;
		waiters->woken = index;
		index = next;
	}
}

void weak_visit_ephemeron(struct marker *marker, word_t *key, word_t *value)
{
	struct trace *trace = marker->trace;
	struct object object;

	/* Acquire and release: a marker that finds the key cleared finds both so. */
	if (!find_unmarked(marker, __atomic_load_n(key, __ATOMIC_ACQUIRE),
			   &object)) {
		if (find_unmarked(marker, load(value), &object))
			raise_flag(&trace->ephemerons_woke);
		scan_roots(marker, key, key + 1);
		scan_roots(marker, value, value + 1);
	} else if (trace->clearing) {
		__atomic_store_n(value, 0, __ATOMIC_RELAXED);
		__atomic_store_n(key, 0, __ATOMIC_RELEASE);
	} else {
		defer(trace, key);
		raise_flag(&trace->ephemerons_wait);
		if (trace->waiters)
			watch(trace->waiters, &object, value);
	}
}

static void scan_deferred(struct trace *trace)
{
	trace->has_deferred = false;
	heap_for_each_chunk(trace->heap, chunk) {
		if (!chunk->has_deferred)
			continue;
		work_add_pages(trace, chunk, chunk->deferred);
		memset(chunk->deferred, 0, sizeof(chunk->deferred));
		chunk->has_deferred = false;
	}
	trace_drain(trace);
}

void trace_begin_watching(struct trace *trace)
{
	trace_stop_moving(trace);
	trace->waiters = pool_alloc(sizeof(*trace->waiters));
	scan_deferred(trace);
	trace_drain_woken(trace);
}

void trace_drain_woken(struct trace *trace)
{
	struct waiters *waiters = trace->waiters;

	trace_drain(trace);
	while (waiters && waiters->woken) {
		word_t *value = waiters->all[waiters->woken].value;

		waiters->woken = waiters->all[waiters->woken].next;
		scan_roots(&trace->markers[0], value, value + 1);
		trace_drain(trace);
	}
}

void trace_end_watching(struct trace *trace)
{
	struct waiters *waiters = trace->waiters;

	if (!waiters)
		return;
	trace->waiters = NULL;
	for (size_t index = waiters->count; index; index--)
		waiters->all[index].block->action = waiters->all[index].action;
	map_destroy(&waiters->by_key);
	pool_free(waiters->all, waiters->capacity * sizeof(*waiters->all));
	pool_free(waiters, sizeof(*waiters));
}

void trace_follow_ephemerons(struct trace *trace)
{
	trace->ephemerons_woke = true;
	for (size_t round = 0; trace->ephemerons_wait && trace->ephemerons_woke;
	     round++) {
		trace->ephemerons_wait = false;
		trace->ephemerons_woke = false;
		if (round == PLAIN_ROUNDS) {
			trace_begin_watching(trace);
			trace_end_watching(trace);
		} else {
			scan_deferred(trace);
		}
	}
}

static void scan_deferred_for(struct trace *trace, bool *purpose)
{
	if (!trace->has_deferred)
		return;
	*purpose = true;
	scan_deferred(trace);
	*purpose = false;
}

void trace_settle(struct trace *trace)
{
	trace_follow_ephemerons(trace);
	trace->ephemerons_wait = false;
	scan_deferred_for(trace, &trace->clearing);
}

void weak_rewrite_resources(struct trace *trace)
{
	scan_deferred_for(trace, &trace->rewriting);
}
