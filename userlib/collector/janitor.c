// SPDX-License-Identifier: MIT
#include "collector/janitor.h"

#include "collector/collect.h"
#include "collector/mutator.h"
#include "heap/region.h"
#include "heap/stock.h"

/* Above what a nursery takes, so that a small program gets no thread. */
#define WORTH_WATCHING_BYTES (9 * MIB)
#define ROUND_INTERVAL SECOND

/*
 * It clears NOTICED as a round starts, and exits only if that stays clear. The
 * atomics are relaxed: what it reads of an arena, it reads under that one's lock.
 */
enum { STOPPED, RUNNING, NOTICED };
static int state;

/* Changes whenever a thread of the arena may have dropped a pointer. */
static uint64_t activity_of(gca_arena *arena)
{
	uint64_t activity = arena->joins;

	arena_for_each_mutator(arena, mutator)
		activity += __atomic_load_n(&mutator->thread->blocking_regions,
					    __ATOMIC_RELAXED);
	return activity;
}

/* Returns whether the arena needs another round. */
static bool tend(gca_arena *arena)
{
	struct heap *heap = &arena->heap;
	bool large, idle, has_free_pages;
	uint64_t activity;

	/* To wait for a collection would keep other arenas from starting or ending. */
	if (watch_read(&arena->turn))
		return true;
	arena_lock(arena);
	large = heap->resident_pages * PAGE_BYTES >= WORTH_WATCHING_BYTES;
	if (large)
		heap_trim(heap, policy_pages_to_keep(&arena->policy, heap));
	has_free_pages = heap->resident_pages > heap->used_pages;
	activity = activity_of(arena);
	idle = arena->mutators && !heap->ambiguous &&
	       policy_is_idle(&arena->policy);
	arena_unlock(arena);

	if (large && idle && activity != arena->activity_when_tended &&
	    collect_if_parked(arena))
		arena->activity_when_tended = activity;
	/* With no thread left in the library, it must not keep the process alive. */
	return large && (has_free_pages || thread_any());
}

static void make_round(void *context)
{
	bool *needed = context;

	region_reconnect();
	for (gca_arena *arena = arenas_hold(); arena; arena = arena->next)
		*needed |= tend(arena);
	arenas_release();
}

static void *janitor_main(void *unused)
{
	int running;
	bool needed;

	pthread_setname_np(pthread_self(), "gcarena-janitor");
	do {
		stock_serve(ROUND_INTERVAL);
		running = RUNNING;
		needed = false;
		__atomic_store_n(&state, running, __ATOMIC_RELAXED);
		thread_park(make_round, &needed);
		if (!needed)
			stock_drop();
	} while (needed || !__atomic_compare_exchange_n(
				   &state, &running, STOPPED, false,
				   __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return unused;
}

void janitor_notice(size_t bytes)
{
	if (bytes >= WORTH_WATCHING_BYTES &&
	    __atomic_exchange_n(&state, NOTICED, __ATOMIC_RELAXED) == STOPPED &&
	    !os_start_thread(janitor_main))
		__atomic_store_n(&state, STOPPED, __ATOMIC_RELAXED);
}

void janitor_after_fork(void)
{
	state = STOPPED;
	stock_after_fork();
}
