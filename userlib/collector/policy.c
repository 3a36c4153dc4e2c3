// SPDX-License-Identifier: MIT
#include "collector/policy.h"

#include "backend/backend.h"
#include "base/settings.h"
#include "heap/tenure.h"

/* Large enough to hide a minor collection's fixed cost; fits an L3 cache. */
#define MIN_NURSERY (4 * MIB)
#define BASE_ROOM (10 * MIB)
/* Room for each live byte, in sixteenths. Data costs little to mark. */
#define ROOM_FOR_POINTERS 11
#define ROOM_FOR_DATA 4
/* It is worth more memory once full collections take this part of the time. */
#define PRESSED_DIVISOR 8
#define ROOM_WHEN_PRESSED 26
/* libgc's clients are used to the heaps that its defaults give. */
#define ROOM_WHEN_PRESSED_AMBIGUOUS 18

/* The nursery grows while minor collections take more than this part... */
#define GROW_ABOVE_DIVISOR 16
/* ...and shrinks while they take less than this one. */
#define SHRINK_BELOW_DIVISOR 64
/* About what it takes to filter and scan a dirty page. */
#define PAGE_SCAN_TIME 500
/* And to sweep a young one, which no size of nursery would save. */
#define PAGE_SWEEP_TIME 30
/*
 * Tracking stops once minor collections cost this many times what they save:
 * more than one, since without them the program allocates in cold holes.
 */
#define STOP_AT_LOSS 2
/* And only if they take this part of the time, so that noise does not stop it. */
#define STOP_ABOVE_DIVISOR 4
/* Each time in a row, tracking is given up for this many times as long. */
#define UNTRACKED_FACTOR 8
#define MAX_UNTRACKED_CYCLES 32

/* Pages left dirty for being hot are cleaned once in this many collections. */
#define THOROUGH_INTERVAL 8
/* Old garbage is looked for this often, if that takes under 2% of the time. */
#define FULL_INTERVAL (5 * SECOND)
#define FULL_INTERVAL_FACTOR 50
/* With old finalizers or links, also once this many heaps have been allocated. */
#define HEAPS_PER_FULL 32
/* An idle program has more time to spare. */
#define IDLE_INTERVAL_FACTOR 10
/* Free pages beyond the heap's needs are released over about this time. */
#define RETENTION_TIME (2 * SECOND)

/*
 * A full collection is futile if it takes most of the time, and less than this
 * part of the heap was allocated since the last. So many in a row are a failure.
 */
#define FUTILE_DIVISOR 32
#define MAX_FUTILE_COLLECTIONS 8

/* A thread takes at most this many pages at a time, and this part of a budget. */
#define MAX_RUN_PAGES 32
#define RUNS_PER_BUDGET 64

/* GCARENA_CHECK verifies the whole heap each time, so it cannot be a constant. */
#define CHECK_MIN_BUDGET (128 * KIB)
#define CHECK_BUDGET_DIVISOR 4
#define CHECK_MINORS_PER_FULL 3

static size_t target_of(const struct policy *policy)
{
	return policy->live + policy->room;
}

static size_t pages_below_target(const struct policy *policy,
				 const struct heap *heap)
{
	return excess(target_of(policy) / PAGE_BYTES, heap->used_pages);
}

/* Of the room, by what was promoted since the last full collection. */
static size_t room_taken(const struct policy *policy, const struct heap *heap)
{
	size_t bytes = excess(heap_old_bytes(heap), policy->live);

	/* Holes serve as its nursery, unless they are of the wrong sizes. */
	if (heap->ambiguous)
		return heap->used_pages > heap->crowded_pages +
						  MIN_NURSERY / PAGE_BYTES ?
			       policy->room :
			       bytes;
	/* Blocks promoted in place take more pages than their survivors show. */
	return max_size(bytes, excess(heap->used_pages, policy->used_pages) *
				       PAGE_BYTES);
}

/* The room holds a nursery, and what it promotes. */
static void set_budgets(struct policy *policy, struct heap *heap)
{
	size_t budget =
		excess(policy->room, room_taken(policy, heap) +
					     excess(heap->outside_bytes,
						    policy->outside_bytes));

	policy->left = budget;
	policy->full_is_due = !heap->tracking || policy->left < policy->nursery;
	if (heap->tracking && heap->ambiguous)
		budget = min_size(budget, policy->nursery);
	else if (heap->tracking)
		budget = min_size(budget,
				  clamp_size(pages_below_target(policy, heap) *
						     PAGE_BYTES,
					     MIN_NURSERY, policy->nursery));
	if (settings.check) {
		budget = max_size(CHECK_MIN_BUDGET,
				  heap_old_bytes(heap) / CHECK_BUDGET_DIVISOR);
		policy->full_is_due |= policy->minors >= CHECK_MINORS_PER_FULL;
	}
	heap->young_budget = max_size(budget, CHECK_MIN_BUDGET);
	heap->run_pages = clamp_size(budget / PAGE_BYTES / RUNS_PER_BUDGET, 1,
				     MAX_RUN_PAGES);
}

static size_t largest_nursery(const struct policy *policy)
{
	return max_size(policy->room / 2, MIN_NURSERY);
}

static void set_nursery(struct policy *policy, size_t bytes)
{
	policy->nursery =
		clamp_size(bytes, MIN_NURSERY, largest_nursery(policy));
}

static void fit_room(struct policy *policy, struct heap *heap)
{
	policy->room =
		min_size(max_size(policy->earned_room,
				  excess(policy->expected, policy->live)),
			 excess(heap->limit_pages * PAGE_BYTES, policy->live));
	set_nursery(policy, policy->nursery);
	heap->crowded_pages =
		max_size(target_of(policy) / PAGE_BYTES,
			 policy->used_pages + MIN_NURSERY / PAGE_BYTES);
}

static size_t room_for_pointers(const struct policy *policy,
				const struct heap *heap)
{
	if (!policy->pressed)
		return ROOM_FOR_POINTERS;
	return heap->ambiguous ? ROOM_WHEN_PRESSED_AMBIGUOUS :
				 ROOM_WHEN_PRESSED;
}

static void size_heap(struct policy *policy, struct heap *heap)
{
	size_t room = (heap->old_bytes[CHUNK_POINTERS] *
			       room_for_pointers(policy, heap) +
		       (heap->old_bytes[CHUNK_DATA] + heap->outside_bytes) *
			       ROOM_FOR_DATA) /
		      16;

	policy->live = heap_old_bytes(heap);
	policy->used_pages = heap->used_pages;
	policy->outside_bytes = heap->outside_bytes;
	policy->earned_room = room + BASE_ROOM;
	fit_room(policy, heap);
}

void policy_refit(struct policy *policy, struct heap *heap)
{
	fit_room(policy, heap);
	heap->retained_pages =
		max_size(heap->retained_pages, heap->crowded_pages);
	set_budgets(policy, heap);
}

void policy_postpone(struct policy *policy, struct heap *heap)
{
	heap->young_budget = heap->young_bytes + MIN_NURSERY;
	policy->full_is_due |= heap->young_bytes > policy->left;
}

void policy_init(struct policy *policy, struct heap *heap)
{
	*policy = (struct policy){ .nursery = MIN_NURSERY,
				   .growing = true,
				   .next_untracked_cycles = 1 };
	policy->resumed = os_now();
	policy->full_ended = policy->resumed;
	heap->tracking = backend->written;
	size_heap(policy, heap);
	heap->retained_pages = heap->crowded_pages;
	set_budgets(policy, heap);
}

bool policy_wants_full(const struct policy *policy, size_t bytes, bool waiting)
{
	uint64_t interval = max_size(FULL_INTERVAL,
				     FULL_INTERVAL_FACTOR * policy->full_time);

	return policy->full_is_due || bytes > policy->left ||
	       (waiting &&
		policy->allocated / HEAPS_PER_FULL > target_of(policy)) ||
	       os_now() - policy->full_ended > interval;
}

bool policy_gives_up(struct policy *policy)
{
	if (policy->futile_collections < MAX_FUTILE_COLLECTIONS)
		return false;
	policy->futile_collections = 0;
	return true;
}

size_t policy_pages_to_keep(const struct policy *policy,
			    const struct heap *heap)
{
	uint64_t now = os_now();

	if (now - policy->resumed > RETENTION_TIME)
		return 0;
	return now - policy->full_ended > RETENTION_TIME ? heap->crowded_pages :
							   SIZE_MAX;
}

bool policy_is_idle(const struct policy *policy)
{
	return os_now() - policy->resumed >
	       max_size(RETENTION_TIME,
			IDLE_INTERVAL_FACTOR * policy->full_time);
}

bool policy_wants_thorough(const struct policy *policy)
{
	return policy->minors % THOROUGH_INTERVAL == THOROUGH_INTERVAL - 1;
}

/* Backing a page again costs more than keeping it for a moment. */
static void retain_pages(const struct policy *policy, struct heap *heap,
			 const struct cycle *cycle, uint64_t now)
{
	uint64_t elapsed = cycle->requested ? RETENTION_TIME :
					      now - policy->full_ended;
	size_t surplus = excess(heap->resident_pages, heap->crowded_pages);

	heap->retained_pages =
		heap->crowded_pages +
		surplus * (excess(RETENTION_TIME, elapsed) / MILLISECOND) /
			(RETENTION_TIME / MILLISECOND);
}

static bool cycle_packs(const struct cycle *cycle)
{
	return cycle->evacuation != EVACUATE_NONE || cycle->meshing;
}

/* A tracked heap needs its room as free pages; any other can use holes. */
static bool is_fragmented(struct policy *policy, const struct heap *heap,
			  const struct cycle *cycle)
{
	size_t holes;

	if (cycle_packs(cycle) ||
	    heap_hole_bytes(heap) < policy->stubborn_hole_bytes)
		policy->stubborn_hole_bytes = heap_hole_bytes(heap);
	holes = heap_hole_bytes(heap) - policy->stubborn_hole_bytes;
	if (heap->ambiguous && !backend->mesh)
		return false;
	return holes > policy->room + policy->room / 4 ||
	       (heap->tracking && !heap->ambiguous && holes > policy->nursery &&
		pages_below_target(policy, heap) * PAGE_BYTES <
			policy->nursery / 2);
}

static void judge_full(struct policy *policy, const struct heap *heap,
		       const struct cycle *cycle, uint64_t now)
{
	size_t live = heap_old_bytes(heap);
	size_t added =
		excess(cycle->old_bytes, policy->live) + cycle->young_bytes;
	uint64_t pause = now - cycle->started,
		 period = now - policy->full_ended;
	bool futile = policy->allocated < live / FUTILE_DIVISOR &&
		      pause > period / 2;
	/* More room lengthens the period, which must not take the room away again. */
	uint64_t bearable =
		period / PRESSED_DIVISOR / (policy->pressed ? 2 : 1);

	/* A second stop says nothing about the program. */
	if (cycle_packs(cycle))
		return;
	if (!cycle->asked_by_program)
		policy->futile_collections =
			futile ? policy->futile_collections + 1 : 0;
	policy->growing = excess(live, policy->live) > added / 2;
	/* A heap that grows may be at a passing peak, which is no measure. */
	policy->pressed = !policy->growing && !cycle->requested &&
			  pause > bearable;
}

static void reconsider_tracking(struct policy *policy, struct heap *heap,
				const struct cycle *cycle)
{
	/* What holds while a heap is built says little about the time after. */
	if (heap->tracking || policy->growing)
		policy->next_untracked_cycles = 1;
	if (heap->tracking || !backend->written)
		return;
	if (policy->untracked_cycles && !cycle->requested) {
		policy->untracked_cycles--;
		return;
	}
	heap->tracking = true;
	set_nursery(policy, MIN_NURSERY);
}

static void after_full(struct policy *policy, struct heap *heap,
		       const struct cycle *cycle, uint64_t now)
{
	judge_full(policy, heap, cycle, now);
	size_heap(policy, heap);
	retain_pages(policy, heap, cycle, now);
	policy->fragmented = is_fragmented(policy, heap, cycle);
	reconsider_tracking(policy, heap, cycle);
	/* Objects that outlive a minor collection and then die gain too little. */
	tenure_suspend(heap, !policy->growing && !cycle->requested);
	policy->full_time = now - cycle->started;
	policy->full_ended = now;
	policy->allocated = 0;
	policy->minors = 0;
}

static void stop_tracking(struct policy *policy, struct heap *heap)
{
	heap->tracking = false;
	policy->untracked_cycles = policy->next_untracked_cycles;
	policy->next_untracked_cycles = (unsigned int)min_size(
		(size_t)UNTRACKED_FACTOR * policy->next_untracked_cycles,
		MAX_UNTRACKED_CYCLES);
}

static void after_minor(struct policy *policy, struct heap *heap,
			const struct cycle *cycle, uint64_t now)
{
	size_t promoted = excess(heap_old_bytes(heap), cycle->old_bytes);
	size_t died = excess(cycle->young_bytes, promoted);
	uint64_t running = cycle->started - policy->resumed;
	uint64_t faults = cycle->dirty_pages * backend->fault_ns;
	uint64_t cost =
		excess(now - cycle->started,
		       cycle->young_bytes / PAGE_BYTES * PAGE_SWEEP_TIME) +
		policy->cleaning_time + faults;
	/* The part of that which a full collection does not have. */
	uint64_t tracking = cycle->tracking_time + policy->cleaning_time +
			    faults + cycle->dirty_pages * PAGE_SCAN_TIME;
	/* What the garbage that it freed has put off of the next full one. */
	double saved = (double)policy->full_time * (double)died /
		       (double)max_size(policy->room, 1);
	bool all_survive = died < cycle->young_bytes / 8;
	/* A larger nursery lets more die, unless none does. */
	bool can_improve = !all_survive &&
			   policy->nursery < largest_nursery(policy) &&
			   cycle->young_bytes < largest_nursery(policy) / 4 * 3;

	/* While a heap is being built, a larger nursery saves only the tracking. */
	if (all_survive && policy->growing)
		cost = tracking;
	if (cost < running / SHRINK_BELOW_DIVISOR)
		set_nursery(policy, policy->nursery / 4 * 3);
	if (cost <= running / GROW_ABOVE_DIVISOR)
		return;
	set_nursery(policy, policy->nursery * (cost > running / 2 ? 4 : 2));
	if (!can_improve && policy->full_time &&
	    cost > running / STOP_ABOVE_DIVISOR &&
	    (double)cost > saved * STOP_AT_LOSS)
		stop_tracking(policy, heap);
}

void policy_update(struct policy *policy, struct heap *heap,
		   const struct cycle *cycle)
{
	policy->minors++;
	policy->allocated += cycle->young_bytes;
	if (cycle->full)
		after_full(policy, heap, cycle, os_now());
	else if (cycle->requested)
		heap->tracking = true;
	else if (!settings.check)
		after_minor(policy, heap, cycle, os_now());
	set_budgets(policy, heap);
}
