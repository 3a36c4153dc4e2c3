// SPDX-License-Identifier: MIT
/* The steps of a collection whose threads are stopped. */
#include "backend/backend.h"
#include "base/settings.h"
#include "collector/check.h"
#include "collector/collection.h"
#include "collector/helpers.h"
#include "collector/roots.h"
#include "collector/world.h"
#include "collector/wrappers.h"
#include "heap/dirt.h"
#include "heap/freed.h"
#include "heap/mesh.h"
#include "heap/stock.h"
#include "heap/sweep.h"
#include "heap/tenure.h"

/* A heap this large takes long enough to trace that helpers pay. */
#define HELPERS_FROM_BYTES MIB
/* With more than this in holes, an idle heap is compacted. */
#define LOOSE_FROM_BYTES MIB

static bool may_move(const struct collection *collection)
{
	const struct heap *heap = &collection->arena->heap;

	/* A WITHIN field and its base may be between their two stores. */
	return !heap->ambiguous &&
	       collection->hazard <
		       (heap->has_within ? HAZARD_STORES : HAZARD_COPY);
}

void collection_notify(const struct collection *collection, enum phase phase)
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
	if (!cycle->full) {
		tenure_young_blocks(heap, cycle->requested);
		return;
	}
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
	    (arena->heap.reprieved_outside && arena->finalizers.old_one_ran))
		return true;
	if (!collection->shortage || collection->effort != EFFORT_AS_DUE)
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

void collection_pin(struct collection *collection)
{
	gca_arena *arena = collection->arena;

	if (!collection->trace)
		collection->trace = trace_acquire();
	pthread_mutex_lock(&arena->heap.lock);
	collection->cycle = plan(collection);
	collection_notify(collection, PHASE_STOPPED);
	arena_for_each_mutator(arena, mutator) {
		allocator_retire(&mutator->allocator,
				 mutator_was_interrupted(mutator));
		freed_hand_over(&mutator->allocator, &arena->heap);
	}
	freed_release(&arena->heap);
	prepare_heap(collection);
	trace_begin(collection->trace,
		    &(struct trace_setup){ &arena->heap, &arena->resources,
					   collection->cycle.full,
					   may_move(collection), recruit,
					   arena });
	roots_pin(arena, collection->trace, collection->cycle.full,
		  collection->hazard);
}

static void trace_root_slots(void *trace, word_t *slots, size_t count)
{
	trace_slots(trace, slots, count);
}

void collection_trace_roots(struct collection *collection)
{
	roots_visit_slots(collection->arena, trace_root_slots,
			  collection->trace);
	wrappers_trace_roots(collection->arena, collection->trace,
			     collection->cycle.full);
}

void collection_settle(struct collection *collection)
{
	gca_arena *arena = collection->arena;
	bool full = collection->cycle.full;

	trace_settle(collection->trace);
	links_clear(&arena->links[LINK_SHORT], &arena->heap, full);
	finalizers_queue(arena, collection->trace, full);
	links_clear(&arena->links[LINK_LONG], &arena->heap, full);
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

static void finish_trace(gca_arena *arena, struct trace *trace)
{
	struct trace_result result = trace_end(trace);

	trace_release(trace);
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
	complete &= wrappers_age(arena, full);
	arena->needs_full = !complete;
}

static void sweep(struct collection *collection)
{
	gca_arena *arena = collection->arena;
	bool full = collection->cycle.full;

	finish_trace(arena, collection->trace);
	age_tables(arena, full);
	collection_notify(collection, PHASE_MARKED);
	resources_sweep(&arena->resources, full);
	arena->heap.outside_bytes = arena->resources.bytes;
	if (full)
		compartments_before_sweep(arena);
	heap_sweep(&arena->heap, full);
	if (full)
		collection->outcome.empty = !compartments_sweep(arena) &&
					    !arena->resources.loans;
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

static void judge(struct collection *collection)
{
	struct outcome *outcome = &collection->outcome;
	gca_arena *arena = collection->arena;

	outcome->full = collection->cycle.full;
	outcome->fragmented = outcome->full && arena->policy.fragmented;
	outcome->loose =
		outcome->full &&
		heap_hole_bytes(&arena->heap) >
			arena->policy.stubborn_hole_bytes + LOOSE_FROM_BYTES;
	outcome->thrashing = collection->shortage &&
			     policy_gives_up(&arena->policy);
}

void collection_sweep(struct collection *collection)
{
	struct cycle *cycle = &collection->cycle;
	gca_arena *arena = collection->arena;

	sweep(collection);
	policy_update(&arena->policy, &arena->heap, cycle);
	restart_tracking(collection);
	if (cycle->full)
		heap_trim(&arena->heap,
			  cycle->release_all ? 0 : arena->heap.retained_pages);
	if (cycle->release_all)
		stock_drop();
	arena_for_each_mutator(arena, mutator)
		allocator_resume(&mutator->allocator);
	record(arena, cycle);
	judge(collection);
	collection->resident_bytes = arena->heap.resident_pages * PAGE_BYTES;
	collection_notify(collection, PHASE_SWEPT);
	pthread_mutex_unlock(&arena->heap.lock);
}
