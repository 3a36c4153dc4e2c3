// SPDX-License-Identifier: MIT
/*
 * Which finalizers are due. Marking from each ordered one that is still unmarked,
 * a *leader*, holds back all that it reaches. A leader that marks itself is on a
 * cycle. No leader reaches a later one, so marking from them again in reverse
 * finds the cycles that nothing else reaches.
 */
#include "collector/arena.h"
#include "heap/reprieve.h"

/* With more held back for each that is due, tracing them all again does not pay. */
#define MOST_HELD_PER_QUEUED 256

struct search {
	gca_arena *arena;
	struct trace *trace;
	size_t unreached, queued;
	bool found_cycle, found_last;
	struct finalization *leaders; /* the latest first */
};

static bool is_unreached(const struct search *search, uintptr_t start)
{
	const struct heap *heap = &search->arena->heap;
	struct object object;

	return object_find(heap, start, &object) &&
	       !bitmap_test(object.block->marked, object.slot);
}

static void notice(void *context, struct map_entry *entry)
{
	struct search *search = context;

	search->unreached += is_unreached(search, entry->key);
}

/* Returns whether the leader is on a cycle. */
static bool mark_from(struct search *search, const struct finalization *leader)
{
	trace_referents(search->trace, leader->object,
			leader->finalizer.order == FINALIZE_IGNORING_SELF);
	return !is_unreached(search, leader->object);
}

static void tell(const struct search *search, const struct finalization *record,
		 bool on_cycle)
{
	if (search->arena->hooks.on_unreachable)
		search->arena->hooks.on_unreachable((void *)record->object,
						    on_cycle);
}

static void lead(void *context, struct map_entry *entry)
{
	struct finalization *record = (struct finalization *)entry->value;
	struct search *search = context;

	if (record->finalizer.order == FINALIZE_UNORDERED ||
	    !is_unreached(search, entry->key))
		return;
	record->object = entry->key;
	record->next = search->leaders;
	search->leaders = record;
	if (!mark_from(search, record))
		return;
	if (record->finalizer.order == FINALIZE_ORDERED)
		search->found_cycle = true;
	else
		tell(search, record, true);
}

static void enqueue(struct search *search, struct finalization *record)
{
	struct finalizers *finalizers = &search->arena->finalizers;

	record->next = NULL;
	*(finalizers->first ? &finalizers->last->next : &finalizers->first) =
		record;
	finalizers->last = record;
	if (!finalizers->first_young)
		finalizers->first_young = record;
	__atomic_store_n(&finalizers->waiting, finalizers->waiting + 1,
			 __ATOMIC_RELAXED);
	search->queued++;
	tell(search, record, false);
}

/* Leaves an object only in the records that it queues. */
static void break_cycles(struct search *search)
{
	if (search->found_cycle)
		trace_restart_reprieve(search->trace);
	while (search->leaders) {
		struct finalization *leader = search->leaders;

		search->leaders = leader->next;
		if (search->found_cycle &&
		    is_unreached(search, leader->object) &&
		    mark_from(search, leader) &&
		    leader->finalizer.order == FINALIZE_ORDERED)
			enqueue(search, leader);
		else
			leader->object = 0;
	}
}

static void queue_any(void *context, struct map_entry *entry)
{
	struct finalization *record = (struct finalization *)entry->value;

	if (is_unreached(context, entry->key)) {
		record->object = entry->key;
		enqueue(context, record);
	}
}

static void queue_unless_last(void *context, struct map_entry *entry)
{
	const struct finalization *record = (struct finalization *)entry->value;
	struct search *search = context;

	if (record->finalizer.order == FINALIZE_LAST)
		search->found_last = true;
	else
		queue_any(search, entry);
}

static void keep_queued(struct search *search)
{
	for (const struct finalization *record =
		     search->arena->finalizers.first_young;
	     record; record = record->next)
		trace_pin(search->trace, record->object);
	trace_drain(search->trace);
}

/* A reprieve that begins now covers nothing, so only a full collection goes on. */
static void make_all_old(gca_arena *arena, bool full)
{
	heap_begin_reprieve(&arena->heap, full);
	arena->finalizers.first_young = NULL;
}

void finalizers_queue(gca_arena *arena, struct trace *trace, bool full)
{
	const struct aged_map *registered = &arena->finalizers.registered;
	struct search search = { .arena = arena, .trace = trace };

	aged_map_visit(registered, full, notice, &search);
	if (!search.unreached)
		return;
	trace_begin_reprieve(trace);
	aged_map_visit(registered, full, lead, &search);
	break_cycles(&search);
	aged_map_visit(registered, full, queue_unless_last, &search);
	keep_queued(&search);
	if (search.found_last) {
		aged_map_visit(registered, full, queue_any, &search);
		keep_queued(&search);
	}
	trace_settle(trace);
	if (search.unreached > search.queued * MOST_HELD_PER_QUEUED)
		make_all_old(arena, full);
}
