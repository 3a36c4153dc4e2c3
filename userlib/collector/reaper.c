// SPDX-License-Identifier: MIT
#include "collector/reaper.h"

#include <errno.h>

#include "base/pool.h"
#include "collector/collection.h"
#include "collector/wrappers.h"

/* The last of these waits for 1,024 full collections. */
#define RETRY_QUEUES 11

TAILQ_HEAD(reaping_queue, gca_arena);

/*
 * Each released arena is in one queue, so that no step visits those that cannot
 * have died. Queue RETRY + n becomes due at every 2^n-th full collection.
 */
enum { DUE, WRAPPED, RETRY, QUEUES = RETRY + RETRY_QUEUES };

/* Under export_lock. The counts are peeked at, relaxed, as hints. */
static struct reaping_queue queues[QUEUES];
static size_t due_count, retry_count, full_collections;

static void count_in(const struct reaping_queue *queue, int change)
{
	if (queue != &queues[WRAPPED])
		__atomic_add_fetch(queue == &queues[DUE] ? &due_count :
							   &retry_count,
				   change, __ATOMIC_RELAXED);
}

/* To the end of @queue, or out of all. */
static void requeue(gca_arena *arena, struct reaping_queue *queue)
{
	struct reaping_queue *left = arena->reaping.queue;

	if (left) {
		TAILQ_REMOVE(left, arena, reaping.link);
		count_in(left, -1);
	}
	arena->reaping.queue = queue;
	if (!queue)
		return;
	if (TAILQ_EMPTY(queue))
		TAILQ_INIT(queue);
	TAILQ_INSERT_TAIL(queue, arena, reaping.link);
	count_in(queue, 1);
}

void reaper_notice(gca_arena *arena, bool lost_holder)
{
	const struct reaping_queue *queue = arena->reaping.queue;

	if (queue && (lost_holder || queue == &queues[WRAPPED]))
		requeue(arena, &queues[DUE]);
}

static void count_full_collection(void)
{
	size_t last;

	pthread_mutex_lock(&export_lock);
	last = min_size((size_t)__builtin_ctzl(++full_collections),
			RETRY_QUEUES - 1);
	for (size_t i = RETRY; i <= RETRY + last; i++) {
		while (!TAILQ_EMPTY(&queues[i]))
			requeue(TAILQ_FIRST(&queues[i]), &queues[DUE]);
	}
	pthread_mutex_unlock(&export_lock);
}

/* It waits among the wrapped while it is collected, so that news finds it. */
static gca_arena *take_due(void)
{
	gca_arena *arena;

	pthread_mutex_lock(&export_lock);
	arena = TAILQ_FIRST(&queues[DUE]);
	if (arena)
		requeue(arena, &queues[WRAPPED]);
	pthread_mutex_unlock(&export_lock);
	return arena;
}

/* Ends a released arena that has been found empty, or else lets it wait. */
static void judge(const struct collection *collection)
{
	gca_arena *arena = collection->arena;
	struct reaping *reaping = &arena->reaping;
	bool ends;

	pthread_mutex_lock(&export_lock);
	ends = reaping->queue && collection->outcome.empty;
	if (ends)
		requeue(arena, NULL);
	else if (reaping->queue == &queues[WRAPPED] && !arena->export_roots)
		requeue(arena, &queues[RETRY + min_size(reaping->retries++,
							RETRY_QUEUES - 1)]);
	pthread_mutex_unlock(&export_lock);
	if (ends)
		arena_destroy_held(arena);
}

/* One arena's end can be another's. The caller holds all arenas. */
static void reap(const gca_arena *in_use)
{
	for (gca_arena *arena; (arena = take_due());) {
		struct collection collection = { .arena = arena,
						 .effort = EFFORT_FULL };

		if (arena != in_use)
			collections_run(&collection, 1);
		judge(&collection);
	}
}

static void reap_parked(void *in_use)
{
	arenas_hold();
	reap(in_use);
	arenas_release();
}

void reaper_run(const gca_arena *in_use, bool full)
{
	if (full && __atomic_load_n(&retry_count, __ATOMIC_RELAXED))
		count_full_collection();
	if (__atomic_load_n(&due_count, __ATOMIC_RELAXED))
		thread_park(reap_parked, (void *)in_use);
}

/* Holding all arenas keeps an earlier collection from judging this one empty. */
static void release_parked(void *context)
{
	gca_arena *arena = context;

	arenas_hold();
	pthread_mutex_lock(&export_lock);
	requeue(arena, &queues[arena->export_roots ? WRAPPED : DUE]);
	pthread_mutex_unlock(&export_lock);
	reap(NULL);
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

/* Returns false if there is no room. */
static bool gather(struct gathering *gathering, gca_arena *arena)
{
	if (arena->reaping.gathered)
		return true;
	if (gathering->count == GCA_MAX_TOGETHER)
		return false;
	gathering->collections[gathering->count++] =
		(struct collection){ .arena = arena, .effort = EFFORT_FULL };
	arena->reaping.gathered = true;
	return true;
}

/* Those that are taken go to the end of the queue, so that the others come next. */
static void gather_released(struct gathering *gathering)
{
	pthread_mutex_lock(&export_lock);
	for (size_t i = 0; i < QUEUES; i++) {
		gca_arena *arena = TAILQ_FIRST(&queues[i]);

		while (arena && gather(gathering, arena))
			arena = TAILQ_NEXT(arena, reaping.link);
	}
	for (size_t i = 0; i < gathering->count; i++) {
		gca_arena *arena = gathering->collections[i].arena;

		if (arena->reaping.queue)
			requeue(arena, &queues[WRAPPED]);
	}
	pthread_mutex_unlock(&export_lock);
}

static int gather_all(struct gathering *gathering)
{
	for (size_t i = 0; i < gathering->named_count; i++) {
		if (!gather(gathering, gathering->named[i]))
			return E2BIG;
	}
	gather_released(gathering);
	for (size_t i = 0; i < gathering->count; i++) {
		gathering->collections[i].trace = trace_create();
		if (gathering->collections[i].trace)
			continue;
		while (i--)
			trace_release(gathering->collections[i].trace);
		return ENOMEM;
	}
	return 0;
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
	gathering->error = gather_all(gathering);
	if (!gathering->error && gathering->count)
		collections_run(gathering->collections, gathering->count);
	for (size_t i = 0; i < gathering->count; i++) {
		gathering->collections[i].arena->reaping.gathered = false;
		judge(&gathering->collections[i]);
	}
	reap(NULL);
	arenas_release();
	pool_free(gathering->collections, bytes);
	collect_clear_stale_frames();
}

int reaper_collect_together(gca_arena *const *arenas, size_t count)
{
	struct gathering gathering = { .named = arenas, .named_count = count };

	thread_park(collect_together_parked, &gathering);
	return gathering.error;
}
