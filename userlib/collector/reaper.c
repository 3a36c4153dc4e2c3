// SPDX-License-Identifier: MIT
#include "collector/reaper.h"

#include <errno.h>

#include "base/pool.h"
#include "collector/collection.h"
#include "collector/wrappers.h"

#define MAX_PATIENCE 1024

/* The list is changed while all arenas are held. The flags are relaxed hints. */
static gca_arena *released;
static bool has_news;

void reaper_notice(gca_arena *arena)
{
	if (!arena->reaping.released)
		return;
	__atomic_store_n(&arena->reaping.is_due, true, __ATOMIC_RELAXED);
	__atomic_store_n(&has_news, true, __ATOMIC_RELAXED);
}

static void destroy_the_empty(void)
{
	for (gca_arena **link = &released; *link;) {
		gca_arena *arena = *link;

		if (arena->reaping.found_empty) {
			__atomic_store_n(link, arena->reaping.next,
					 __ATOMIC_RELAXED);
			arena_destroy_held(arena);
		} else {
			link = &arena->reaping.next;
		}
	}
}

static bool is_due(gca_arena *arena, bool full)
{
	struct reaping *reaping = &arena->reaping;

	if (__atomic_exchange_n(&reaping->is_due, false, __ATOMIC_RELAXED))
		return true;
	if (!full || __atomic_load_n(&arena->export_roots, __ATOMIC_RELAXED) ||
	    ++reaping->waited < reaping->patience)
		return false;
	reaping->patience = min_size(2 * reaping->waited, MAX_PATIENCE);
	reaping->waited = 0;
	return true;
}

/* One arena's end can be another's. The caller holds all arenas. */
static void reap(const gca_arena *in_use, bool full)
{
	do {
		__atomic_store_n(&has_news, false, __ATOMIC_RELAXED);
		for (gca_arena *arena = released; arena;
		     arena = arena->reaping.next) {
			struct collection collection = {
				.arena = arena, .effort = EFFORT_FULL
			};

			if (arena == in_use || !is_due(arena, full))
				continue;
			collections_run(&collection, 1);
			arena->reaping.found_empty = collection.outcome.empty;
		}
		destroy_the_empty();
		full = false;
	} while (__atomic_load_n(&has_news, __ATOMIC_RELAXED));
}

void reaper_run(const gca_arena *in_use, bool full)
{
	if (!__atomic_load_n(&released, __ATOMIC_RELAXED) ||
	    (!full && !__atomic_load_n(&has_news, __ATOMIC_RELAXED)))
		return;
	arenas_hold();
	reap(in_use, full);
	arenas_release();
}

static void release_parked(void *context)
{
	gca_arena *arena = context;

	arenas_hold();
	pthread_mutex_lock(&export_lock);
	if (!arena->reaping.released) {
		arena->reaping.released = true;
		arena->reaping.next = released;
		__atomic_store_n(&released, arena, __ATOMIC_RELAXED);
	}
	if (!arena->export_roots)
		reaper_notice(arena);
	pthread_mutex_unlock(&export_lock);
	if (__atomic_load_n(&has_news, __ATOMIC_RELAXED))
		reap(NULL, false);
	arenas_release();
}

void reaper_release(gca_arena *arena)
{
	thread_park(release_parked, arena);
}

struct gathering {
	gca_arena *const *named;
	size_t named_count;
	struct collection *collections;
	size_t count;
	int error;
};

static void gather(struct gathering *gathering, gca_arena *arena)
{
	struct collection *collection =
		&gathering->collections[gathering->count];

	if (arena->reaping.gathered || gathering->error)
		return;
	if (gathering->count == GCA_MAX_TOGETHER) {
		gathering->error = E2BIG;
		return;
	}
	*collection = (struct collection){ .arena = arena,
					   .effort = EFFORT_FULL,
					   .trace = trace_create() };
	if (!collection->trace) {
		gathering->error = ENOMEM;
		return;
	}
	arena->reaping.gathered = true;
	gathering->count++;
}

static void collect_gathered(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->named_count; i++)
		gather(gathering, gathering->named[i]);
	for (gca_arena *arena = released; arena; arena = arena->reaping.next)
		gather(gathering, arena);
	if (!gathering->error && gathering->count)
		collections_run(gathering->collections, gathering->count);
	for (size_t i = 0; i < gathering->count; i++) {
		const struct collection *collection =
			&gathering->collections[i];
		struct reaping *reaping = &collection->arena->reaping;

		if (gathering->error)
			trace_release(collection->trace);
		reaping->gathered = false;
		reaping->found_empty = reaping->released &&
				       collection->outcome.empty;
	}
}

static void collect_together_parked(void *context)
{
	const size_t bytes = GCA_MAX_TOGETHER * sizeof(struct collection);
	struct gathering *gathering = context;

	gathering->collections = pool_alloc(bytes);
	if (!gathering->collections) {
		gathering->error = ENOMEM;
		return;
	}
	arenas_hold();
	collect_gathered(gathering);
	destroy_the_empty();
	arenas_release();
	pool_free(gathering->collections, bytes);
}

int reaper_collect_together(gca_arena *const *arenas, size_t count)
{
	struct gathering gathering = { .named = arenas, .named_count = count };

	thread_park(collect_together_parked, &gathering);
	return gathering.error;
}
