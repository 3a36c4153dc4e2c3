// SPDX-License-Identifier: MIT
#include "collector/collect.h"

#include <string.h>

#include "collector/collection.h"
#include "collector/mutator.h"
#include "collector/reaper.h"

/* Other threads get this long to run between collections on request. */
#define BREATHING_TIME (200 * MICROSECOND)
/* Deeper than the collector's frames go while they hold heap addresses. */
#define STALE_STACK_BYTES (4 * KIB)

static struct outcome run(struct collection collection)
{
	collections_run(&collection, 1);
	return collection.outcome;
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

NOINLINE void collect_clear_stale_frames(void)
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

/* The frame that parks is scanned, with whatever its padding held before. */
ALWAYS_INLINE void park_afresh(void (*serve)(void *), struct request *request)
{
	collect_clear_stale_frames();
	thread_park(serve, request);
}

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
	reaper_run(arena, outcome.full);
	collect_clear_stale_frames();
}

void collect_now(gca_arena *arena, enum gca_collection kind)
{
	struct request request = { .arena = arena, .kind = kind };

	park_afresh(serve_program, &request);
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
	reaper_run(arena, outcome.full);
	collect_clear_stale_frames();
}

bool collect_for(gca_arena *arena, struct shortage *shortage,
		 bool out_of_memory)
{
	struct request request = { .arena = arena,
				   .shortage = shortage,
				   .out_of_memory = out_of_memory };

	if (out_of_memory && shortage->had_compaction)
		return false;
	park_afresh(serve_shortage, &request);
	return !shortage->thrashing;
}
