// SPDX-License-Identifier: MIT
#include "collector/collect.h"

#include <string.h>

#include "backend/backend.h"
#include "base/settings.h"
#include "collector/check.h"
#include "collector/helpers.h"
#include "collector/roots.h"
#include "collector/world.h"
#include "heap/dirt.h"
#include "heap/region.h"

/* A heap this large takes long enough to trace that helpers pay. */
#define HELPERS_FROM_BYTES MIB
/* Other threads get this long to run between collections on request. */
#define BREATHING_TIME (200 * MICROSECOND)
/* Deeper than the collector's frames go while they hold heap addresses. */
#define STALE_STACK_BYTES (4 * KIB)

struct collection {
	gca_arena *arena;
	struct trace *trace;
	struct cycle cycle;
	enum hazard hazard;
};

static bool may_move(const struct collection *collection)
{
	/* A WITHIN field and its base may be between their two stores. */
	return collection->hazard < (collection->arena->heap.has_within ?
					     HAZARD_STORES :
					     HAZARD_COPY);
}

static void check_if_asked(const struct collection *collection, bool harvested)
{
	/* A thread that was interrupted may have left a field half right. */
	if (settings.check && collection->hazard == HAZARD_NONE)
		check_heap(collection->arena, harvested);
}

static void prepare_heap(struct collection *collection)
{
	struct heap *heap = &collection->arena->heap;
	struct cycle *cycle = &collection->cycle;
	uint64_t started = os_now();

	cycle->young_bytes = heap->young_bytes;
	cycle->old_bytes = heap_old_bytes(heap);
	if (!cycle->full)
		cycle->dirty_pages = dirt_harvest(heap);
	cycle->tracking_time = os_now() - started;
	check_if_asked(collection, !cycle->full);
	if (!cycle->full)
		return;
	if (!may_move(collection))
		cycle->evacuation = EVACUATE_NONE;
	/* Updating pointers would otherwise take a fault in every page. */
	if (cycle->evacuation != EVACUATE_NONE)
		dirt_unguard(heap, true);
	heap_condemn(heap, cycle->evacuation);
}

static void stop_and_pin(void *context)
{
	struct collection *collection = context;
	gca_arena *arena = collection->arena;

	collection->hazard = world_stop(arena);
	pthread_mutex_lock(&arena->heap.lock);
	arena_for_each_mutator(arena, mutator)
		allocator_retire(&mutator->allocator,
				 mutator_was_interrupted(mutator));
	prepare_heap(collection);
	trace_begin(collection->trace, &arena->heap, collection->cycle.full,
		    may_move(collection));
	roots_pin(arena, collection->trace, collection->cycle.full,
		  collection->hazard);
}

static void trace_root_slots(void *trace, word_t *slots, size_t count)
{
	trace_slots(trace, slots, count);
}

static void trace_and_sweep(struct collection *collection)
{
	gca_arena *arena = collection->arena;
	bool full = collection->cycle.full;
	struct trace_result result;

	roots_visit_slots(arena, trace_root_slots, collection->trace);
	result = trace_finish(collection->trace);
	arena->traces_are_long = result.was_long;
	arena->stats.bytes_compacted += result.bytes_moved;
	object_table_update(&arena->pins, &arena->heap, full);
	object_table_update(&arena->identities, &arena->heap, full);
	heap_sweep(&arena->heap, full);
	check_if_asked(collection, false);
}

/* No object is young now, so no page has anything to report. */
static void restart_tracking(struct collection *collection)
{
	gca_arena *arena = collection->arena;
	struct heap *heap = &arena->heap;
	uint64_t started = os_now();

	if (collection->cycle.full || !heap->tracking)
		dirt_unguard(heap, !heap->tracking);
	if (heap->tracking)
		dirt_clean(heap, collection->cycle.thorough);
	arena->policy.cleaning_time = os_now() - started;
}

static void record(gca_arena *arena, const struct cycle *cycle)
{
	struct gca_stats *stats = &arena->stats;
	uint64_t pause = os_now() - cycle->started;

	stats->full_collections += cycle->full;
	stats->minor_collections += !cycle->full;
	stats->pages_harvested += cycle->dirty_pages;
	stats->live_bytes = heap_old_bytes(&arena->heap);
	stats->total_pause_ns += pause;
	stats->longest_pause_ns = max_size(stats->longest_pause_ns, pause);
	arena->policy.resumed = cycle->started + pause;
	__atomic_store_n(&arena->collections, arena->collections + 1,
			 __ATOMIC_RELAXED);
}

/* One stop. The caller is parked and has the arena's turn. */
static void collect(gca_arena *arena, struct cycle cycle)
{
	struct collection collection = { .arena = arena, .cycle = cycle };

	region_reconnect();
	if (arena->traces_are_long ||
	    (cycle.full && arena->stats.live_bytes >= HELPERS_FROM_BYTES))
		helpers_start();
	collection.trace = trace_acquire();
	collection.cycle.started = os_now();
	if (arena->mode == GCA_ROOTS_AUTO)
		image_hold(stop_and_pin, &collection);
	else
		stop_and_pin(&collection);

	trace_and_sweep(&collection);
	policy_update(&arena->policy, &arena->heap, &collection.cycle);
	restart_tracking(&collection);
	if (cycle.full)
		heap_trim(&arena->heap,
			  cycle.release_all ? 0 : arena->heap.retained_pages);
	arena_for_each_mutator(arena, mutator)
		allocator_resume(&mutator->allocator);
	record(arena, &collection.cycle);
	pthread_mutex_unlock(&arena->heap.lock);
	world_start(arena);
}

/* Only marking shows which blocks are sparse, so evacuation is a second pass. */
static void collect_and_evacuate(gca_arena *arena, struct cycle cycle,
				 bool compact)
{
	collect(arena, cycle);
	if (!compact && !(cycle.full && arena->policy.fragmented))
		return;
	cycle.evacuation = settings.check ? EVACUATE_ALL :
			   compact	  ? EVACUATE_LOOSE :
					    EVACUATE_SPARSE;
	cycle.release_all = compact;
	collect(arena, cycle);
}

static NOINLINE void clear_stale_frames(void)
{
	char frames[STALE_STACK_BYTES];

	explicit_bzero(frames, sizeof(frames));
}

struct request {
	gca_arena *arena;
	enum gca_collection kind; /* zero: as the policy sees fit */
	const struct shortage *shortage; /* NULL: the program has asked */
};

static struct cycle plan(const struct request *request)
{
	gca_arena *arena = request->arena;
	struct cycle cycle = { .requested = request->kind };

	cycle.full = request->kind ?
			     request->kind != GCA_MINOR || !backend->written :
			     policy_wants_full(&arena->policy,
					       request->shortage->bytes);
	cycle.thorough = policy_wants_thorough(&arena->policy) || cycle.full ||
			 cycle.requested;
	if (settings.check)
		cycle.evacuation = EVACUATE_ALL;
	return cycle;
}

static void serve(void *context)
{
	const struct request *request = context;
	gca_arena *arena = request->arena;

	arena_take_turn(arena);
	if (!request->shortage && arena->mutators && arena->mutators->next &&
	    os_now() - arena->policy.resumed < BREATHING_TIME) {
		arena_end_turn(arena);
		os_sleep(BREATHING_TIME);
		arena_take_turn(arena);
	}
	if (request->kind ||
	    request->shortage->collections == arena->collections)
		collect_and_evacuate(arena, plan(request),
				     request->kind == GCA_COMPACT);
	arena_end_turn(arena);
	clear_stale_frames();
}

void collect_now(gca_arena *arena, enum gca_collection kind)
{
	struct request request = { arena, kind, NULL };

	thread_park(serve, &request);
}

bool collect_for(gca_arena *arena, struct shortage *shortage,
		 bool out_of_memory)
{
	static const enum gca_collection remedies[] = { GCA_FULL, GCA_COMPACT };
	struct request request = { arena, 0, shortage };

	if (out_of_memory) {
		if (shortage->failures == ARRAY_SIZE(remedies))
			return false;
		request.kind = remedies[shortage->failures++];
	}
	thread_park(serve, &request);
	return true;
}
