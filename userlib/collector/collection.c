// SPDX-License-Identifier: MIT
#include "collector/collection.h"

#include "collector/helpers.h"
#include "collector/janitor.h"
#include "collector/world.h"
#include "collector/wrappers.h"
#include "heap/region.h"

struct party {
	struct collection *first, *end;
	gca_arena *busy; /* whose turn could not be had */
};

#define party_for_each(party, collection)                    \
	for (struct collection *collection = (party)->first; \
	     collection < (party)->end; collection++)

/* Leaves the threads running if the collection turns out not to be wanted. */
static void stop(struct collection *collection)
{
	gca_arena *arena = collection->arena;

	if (collection->effort == EFFORT_AS_DUE &&
	    collection->shortage->collections != arena->collections)
		return;
	collection->outcome.refused =
		arena->hooks.permits &&
		!arena->hooks.permits(!collection->shortage);
	if (collection->outcome.refused ||
	    (collection->only_if_parked && !world_stop_if_parked(arena)))
		return;
	collection_notify(collection, PHASE_START);
	collection->cycle.started = os_now();
	if (!collection->only_if_parked)
		collection->hazard = world_stop(arena);
	collection->stopped = true;
}

static bool is_automatic(const struct collection *collection)
{
	return collection->arena->mode == GCA_ROOTS_AUTO;
}

/* Takes every automatic arena's turn or none, since the loader's lock may be held. */
static void stop_and_pin(void *context)
{
	struct party *party = context;

	party->busy = NULL;
	party_for_each(party, collection) {
		if (!is_automatic(collection) ||
		    arena_try_turn(collection->arena))
			continue;
		party->busy = collection->arena;
		while (collection-- > party->first) {
			if (is_automatic(collection))
				arena_end_turn(collection->arena);
		}
		return;
	}
	party_for_each(party, collection) {
		if (is_automatic(collection))
			stop(collection);
	}
	party_for_each(party, collection) {
		if (collection->stopped)
			collection_pin(collection);
	}
}

/*
 * Exact arenas stop first. A thread that a signal has suspended, or that waits for
 * the loader's lock, would never reach a collection point.
 */
static void begin(struct party *party)
{
	bool automatic = false;

	region_reconnect();
	party_for_each(party, collection) {
		automatic |= is_automatic(collection);
		if (__atomic_load_n(&collection->arena->wants_helpers,
				    __ATOMIC_RELAXED))
			helpers_start();
	}
	party_for_each(party, collection) {
		if (is_automatic(collection))
			continue;
		arena_take_turn(collection->arena);
		stop(collection);
	}
	for (;;) {
		if (automatic)
			arenas_hold_loader(stop_and_pin, party);
		else
			stop_and_pin(party);
		if (!party->busy)
			return;
		arena_await_turn(party->busy);
	}
}

static void follow_wrappers(struct group *group, bool reprieving)
{
	while (group->reached) {
		const struct export *export = group->reached;
		struct trace *trace = export->arena->trace_in_group;

		group->reached = export->next_reached;
		if (reprieving)
			trace_begin_reprieve(trace);
		trace_address(trace, export->target);
		trace_drain_woken(trace);
	}
}

/*
 * Carries the traces across wrappers until none finds more. A chain of wrappers
 * and ephemerons would take a round for each link, unless the keys were watched.
 */
static void cross(const struct party *party, struct group *group,
		  bool reprieving)
{
	for (size_t round = 0; !round || group->reached; round++) {
		if (round == PLAIN_ROUNDS) {
			party_for_each(party, collection)
				trace_begin_watching(collection->trace);
		}
		follow_wrappers(group, reprieving);
		party_for_each(party, collection) {
			trace_end_watching(collection->trace);
			trace_follow_ephemerons(collection->trace);
		}
	}
}

static void set_group(const struct party *party, struct group *group)
{
	pthread_mutex_lock(&export_lock);
	party_for_each(party, collection) {
		collection->arena->group = group;
		collection->arena->trace_in_group = collection->trace;
	}
	pthread_mutex_unlock(&export_lock);
}

static void trace_together(const struct party *party)
{
	struct group group = { NULL };

	set_group(party, &group);
	party_for_each(party, collection)
		wrappers_count_in_group(collection->arena);
	party_for_each(party, collection)
		collection_trace_roots(collection);
	party_for_each(party, collection)
		trace_drain(collection->trace);
	cross(party, &group, false);
	party_for_each(party, collection)
		collection_settle(collection);
	/* What is kept for a finalizer may have wrappers too. */
	cross(party, &group, true);
	party_for_each(party, collection)
		trace_settle(collection->trace);
	set_group(party, NULL);
}

static void trace_alone(struct collection *collection)
{
	collection_trace_roots(collection);
	trace_drain(collection->trace);
	collection_settle(collection);
}

static void end(const struct collection *collection)
{
	gca_arena *arena = collection->arena;

	if (collection->stopped) {
		collection_notify(collection, PHASE_END);
	} else if (collection->outcome.refused && collection->shortage) {
		arena_lock(arena);
		policy_postpone(&arena->policy, &arena->heap);
		arena_unlock(arena);
	}
	arena_end_turn(arena);
}

void collections_run(struct collection *collections, size_t count)
{
	struct party party = { collections, collections + count, NULL };

	begin(&party);
	if (collections->stopped) {
		if (count > 1)
			trace_together(&party);
		else
			trace_alone(collections);
		party_for_each(&party, collection)
			collection_sweep(collection);
		party_for_each(&party, collection)
			world_start(collection->arena);
	}
	party_for_each(&party, collection)
		end(collection);
	party_for_each(&party, collection) {
		resources_release_dead(collection->arena);
		janitor_notice(collection->resident_bytes);
	}
}
