// SPDX-License-Identifier: MIT
#include "collector/collect.h"

#include <string.h>

#include "backend/backend.h"
#include "base/settings.h"
#include "collector/check.h"
#include "collector/helpers.h"
#include "collector/janitor.h"
#include "collector/roots.h"
#include "collector/world.h"
#include "heap/dirt.h"
#include "heap/freed.h"
#include "heap/mesh.h"
#include "heap/region.h"
#include "heap/sweep.h"

/* A heap this large takes long enough to trace that helpers pay. */
#define HELPERS_FROM_BYTES MIB
/* With more than this in holes, an idle heap is compacted. */
#define LOOSE_FROM_BYTES MIB
/* Other threads get this long to run between collections on request. */
#define BREATHING_TIME (200 * MICROSECOND)
/* Deeper than the collector's frames go while they hold heap addresses. */
#define STALE_STACK_BYTES (4 * KIB)

/* How much a collection is asked to do. */
enum effort {
	EFFORT_AS_DUE,
	EFFORT_MINOR,
	EFFORT_FULL,
	EFFORT_DEFRAGMENT,
	EFFORT_COMPACT
};

struct collection {
	gca_arena *arena;
	enum effort effort;
	const struct shortage *shortage; /* NULL: no allocation waits for it */
	bool only_if_parked, refused;
	struct trace *trace;
	struct cycle cycle;
	enum hazard hazard;
};

static bool may_move(const struct collection *collection)
{
	const struct heap *heap = &collection->arena->heap;

	/* A WITHIN field and its base may be between their two stores. */
	return !heap->ambiguous &&
	       collection->hazard <
		       (heap->has_within ? HAZARD_STORES : HAZARD_COPY);
}

static void notify(const struct collection *collection, enum phase phase)
{
	gca_arena *arena = collection->arena;

	if (arena->hooks.notify)
		arena->hooks.notify(arena, phase, &collection->cycle);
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

static bool must_be_full(const struct collection *collection)
{
	const gca_arena *arena = collection->arena;

	if (arena->needs_full ||
	    (arena->heap.reads_outside && arena->finalizers.old_one_ran))
		return true;
	if (collection->effort != EFFORT_AS_DUE)
		return collection->effort != EFFORT_MINOR || !backend->written;
	return policy_wants_full(&arena->policy, collection->shortage->bytes,
				 arena->finalizers.registered.old.count ||
					 arena->links[LINK_SHORT].old.count);
}

static struct cycle plan(const struct collection *collection)
{
	const struct policy *policy = &collection->arena->policy;
	enum effort effort = collection->effort;
	struct cycle cycle = { .requested = effort != EFFORT_AS_DUE &&
					    effort != EFFORT_DEFRAGMENT,
			       .asked_by_program = !collection->shortage,
			       .release_all = effort == EFFORT_COMPACT,
			       .started = collection->cycle.started };

	cycle.full = must_be_full(collection);
	cycle.meshing = backend->mesh && effort >= EFFORT_DEFRAGMENT;
	cycle.thorough = policy_wants_thorough(policy) || cycle.full ||
			 cycle.requested;
	if (settings.check)
		cycle.evacuation = EVACUATE_ALL;
	else if (effort >= EFFORT_DEFRAGMENT)
		cycle.evacuation = effort == EFFORT_COMPACT ? EVACUATE_LOOSE :
							      EVACUATE_SPARSE;
	return cycle;
}

static void recruit(void *arena, size_t count)
{
	if (world_recruit(arena, count) < count)
		helpers_wake();
}

/* Returns false if the collection turns out not to be wanted. */
static bool stop(struct collection *collection)
{
	gca_arena *arena = collection->arena;

	if (collection->effort == EFFORT_AS_DUE &&
	    collection->shortage->collections != arena->collections)
		return false;
	collection->refused = arena->hooks.permits &&
			      !arena->hooks.permits(!collection->shortage);
	if (collection->refused ||
	    (collection->only_if_parked && !world_stop_if_parked(arena)))
		return false;
	notify(collection, PHASE_START);
	collection->cycle.started = os_now();
	if (!collection->only_if_parked)
		collection->hazard = world_stop(arena);
	return true;
}

/* Takes a trace only if it has stopped the threads. */
static void stop_and_pin(void *context)
{
	struct collection *collection = context;
	gca_arena *arena = collection->arena;

	if (!stop(collection))
		return;
	collection->trace = trace_acquire();
	pthread_mutex_lock(&arena->heap.lock);
	collection->cycle = plan(collection);
	notify(collection, PHASE_STOPPED);
	arena_for_each_mutator(arena, mutator) {
		allocator_retire(&mutator->allocator,
				 mutator_was_interrupted(mutator));
		freed_hand_over(&mutator->allocator, &arena->heap);
	}
	freed_release(&arena->heap);
	prepare_heap(collection);
	trace_begin(collection->trace, &arena->heap, collection->cycle.full,
		    may_move(collection), recruit, arena);
	roots_pin(arena, collection->trace, collection->cycle.full,
		  collection->hazard);
}

static void trace_root_slots(void *trace, word_t *slots, size_t count)
{
	trace_slots(trace, slots, count);
}

static void exempt_from_meshing(void *heap, struct map_entry *pin)
{
	mesh_exempt(heap, pin->key);
}

/* A futex in a pinned object is known to the kernel by its page of memory. */
static void mesh(gca_arena *arena)
{
	aged_map_visit(&arena->pins, true, exempt_from_meshing, &arena->heap);
	heap_mesh(&arena->heap);
}

static void finish_trace(gca_arena *arena, struct trace *trace, bool full)
{
	struct trace_result result;

	roots_visit_slots(arena, trace_root_slots, trace);
	trace_drain(trace);
	trace_settle(trace);
	links_clear(&arena->links[LINK_SHORT], &arena->heap, full);
	finalizers_queue(arena, trace, full);
	links_clear(&arena->links[LINK_LONG], &arena->heap, full);
	result = trace_end(trace);
	__atomic_store_n(&arena->wants_helpers,
			 result.was_long || heap_old_bytes(&arena->heap) >=
						    HELPERS_FROM_BYTES,
			 __ATOMIC_RELAXED);
	arena->stats.bytes_compacted += result.bytes_moved;
}

static enum fate follow_object(void *heap, struct map_entry *entry)
{
	return trace_fate(heap, &entry->key);
}

static void age_tables(gca_arena *arena, bool full)
{
	struct heap *heap = &arena->heap;
	bool complete = finalizers_age(&arena->finalizers, heap, full);

	complete &= aged_map_sift(&arena->pins, full, follow_object, heap);
	complete &=
		aged_map_sift(&arena->identities, full, follow_object, heap);
	for (size_t kind = 0; kind < LINK_KINDS; kind++)
		complete &= links_age(&arena->links[kind], heap, full);
	arena->needs_full = !complete;
}

static void trace_and_sweep(struct collection *collection)
{
	gca_arena *arena = collection->arena;
	bool full = collection->cycle.full;

	finish_trace(arena, collection->trace, full);
	age_tables(arena, full);
	notify(collection, PHASE_MARKED);
	heap_sweep(&arena->heap, full);
	if (collection->cycle.meshing)
		mesh(arena);
	check_if_asked(collection, false);
}

/* No old object refers to a young one now, so no page has anything to report. */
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

static void record(gca_arena *arena, struct cycle *cycle)
{
	struct gca_stats *stats = &arena->stats;
	uint64_t pause = os_now() - cycle->started;

	cycle->pause = pause;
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

static void finish(struct collection *collection)
{
	struct cycle *cycle = &collection->cycle;
	gca_arena *arena = collection->arena;

	trace_and_sweep(collection);
	policy_update(&arena->policy, &arena->heap, cycle);
	restart_tracking(collection);
	if (cycle->full)
		heap_trim(&arena->heap,
			  cycle->release_all ? 0 : arena->heap.retained_pages);
	arena_for_each_mutator(arena, mutator)
		allocator_resume(&mutator->allocator);
	record(arena, cycle);
	notify(collection, PHASE_SWEPT);
}

/* What one stop came to. */
struct outcome {
	bool full, thrashing, refused;
	bool fragmented; /* enough for a second stop */
	bool loose; /* enough for one that keeps nobody waiting */
};

/* The caller is parked. */
static struct outcome run(struct collection collection)
{
	gca_arena *arena = collection.arena;
	struct outcome outcome = { 0 };
	size_t resident_pages = 0;

	region_reconnect();
	if (__atomic_load_n(&arena->wants_helpers, __ATOMIC_RELAXED))
		helpers_start();
	arena_begin_turn(arena, stop_and_pin, &collection);
	if (collection.trace) {
		finish(&collection);
		outcome.full = collection.cycle.full;
		outcome.fragmented = outcome.full && arena->policy.fragmented;
		outcome.loose = outcome.full &&
				heap_hole_bytes(&arena->heap) >
					arena->policy.stubborn_hole_bytes +
						LOOSE_FROM_BYTES;
		outcome.thrashing = collection.shortage &&
				    policy_gives_up(&arena->policy);
		resident_pages = arena->heap.resident_pages;
		pthread_mutex_unlock(&arena->heap.lock);
		world_start(arena);
		notify(&collection, PHASE_END);
	} else if (collection.refused && collection.shortage) {
		outcome.refused = true;
		arena_lock(arena);
		policy_postpone(&arena->policy, &arena->heap);
		arena_unlock(arena);
	}
	arena_end_turn(arena);
	janitor_notice(resident_pages * PAGE_BYTES);
	return outcome;
}

static struct outcome collect(gca_arena *arena, enum effort effort,
			      const struct shortage *shortage)
{
	return run((struct collection){
		.arena = arena, .effort = effort, .shortage = shortage });
}

bool collect_if_parked(gca_arena *arena)
{
	struct collection collection = { .arena = arena,
					 .effort = EFFORT_FULL,
					 .only_if_parked = true };
	struct outcome outcome = run(collection);

	collection.effort = EFFORT_COMPACT;
	if (outcome.loose)
		run(collection);
	return outcome.full;
}

static NOINLINE void clear_stale_frames(void)
{
	char frames[STALE_STACK_BYTES];

	explicit_bzero(frames, sizeof(frames));
}

struct request {
	gca_arena *arena;
	enum gca_collection kind;
	struct shortage *shortage;
	bool out_of_memory;
};

/* Without this, a thread that collects in a loop would starve the others. */
static void let_others_run(gca_arena *arena)
{
	bool too_soon;

	arena_lock(arena);
	too_soon = arena->mutators && arena->mutators->next &&
		   os_now() - arena->policy.resumed < BREATHING_TIME;
	arena_unlock(arena);
	if (too_soon)
		os_sleep(BREATHING_TIME);
}

/* Only marking shows which blocks are sparse, so evacuation is a second stop. */
static void serve_program(void *context)
{
	const struct request *request = context;
	gca_arena *arena = request->arena;
	struct outcome outcome = { 0 };

	let_others_run(arena);
	if (request->kind != GCA_COMPACT || !arena->heap.ambiguous)
		outcome = collect(arena,
				  request->kind == GCA_MINOR ? EFFORT_MINOR :
							       EFFORT_FULL,
				  NULL);
	if (request->kind == GCA_COMPACT)
		collect(arena, EFFORT_COMPACT, NULL);
	else if (outcome.fragmented)
		collect(arena, EFFORT_DEFRAGMENT, NULL);
	clear_stale_frames();
}

void collect_now(gca_arena *arena, enum gca_collection kind)
{
	struct request request = { .arena = arena, .kind = kind };

	thread_park(serve_program, &request);
}

static void serve_shortage(void *context)
{
	const struct request *request = context;
	struct shortage *shortage = request->shortage;
	gca_arena *arena = request->arena;
	enum effort effort = EFFORT_AS_DUE;
	struct outcome outcome;

	if (request->out_of_memory)
		effort = shortage->had_full ? EFFORT_COMPACT : EFFORT_FULL;
	/* Another thread has found the same. Better to help it than to queue. */
	else if (watch_read(&arena->turn) && thread_awaits_stop())
		return;
	outcome = collect(arena, effort, shortage);
	shortage->had_full |= outcome.full;
	shortage->thrashing = outcome.thrashing;
	shortage->had_compaction |= effort == EFFORT_COMPACT ||
				    (outcome.refused && request->out_of_memory);
	if (outcome.fragmented && effort == EFFORT_AS_DUE)
		collect(arena, EFFORT_DEFRAGMENT, shortage);
	clear_stale_frames();
}

bool collect_for(gca_arena *arena, struct shortage *shortage,
		 bool out_of_memory)
{
	struct request request = { .arena = arena,
				   .shortage = shortage,
				   .out_of_memory = out_of_memory };

	if (out_of_memory && shortage->had_compaction)
		return false;
	thread_park(serve_shortage, &request);
	return !shortage->thrashing;
}
