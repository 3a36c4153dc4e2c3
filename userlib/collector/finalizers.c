// SPDX-License-Identifier: MIT
/* Registering and running finalizers. Which are due is for due.c to say. */
#include "collector/finalizers.h"

#include <errno.h>

#include "base/pool.h"
#include "collector/mutator.h"

/* What a record and its entries take, which counts toward the next collection. */
#define BYTES_PER_FINALIZER 128

int finalizers_exchange(gca_arena *arena, uintptr_t object,
			struct finalizer *finalizer)
{
	struct aged_map *registered = &arena->finalizers.registered;
	const struct finalizer given = *finalizer;
	struct map_entry *entry = given.call ?
					  aged_map_renew(registered, object) :
					  aged_map_find(registered, object);
	struct finalization *record;

	*finalizer = (struct finalizer){ 0 };
	if (!entry)
		return given.call ? ENOMEM : 0;
	if (!entry->value) {
		entry->value = (uintptr_t)pool_alloc(sizeof(*record));
		arena->heap.young_bytes += BYTES_PER_FINALIZER;
	}
	record = (struct finalization *)entry->value;
	if (!record) {
		aged_map_remove(registered, entry);
		return ENOMEM;
	}
	*finalizer = record->finalizer;
	record->finalizer = given;
	if (!given.call) {
		aged_map_remove(registered, entry);
		pool_free(record, sizeof(*record));
	}
	return 0;
}

/* Moves the first that waits to the mutator, where it still counts as a root. */
static bool take_first(struct mutator *mutator)
{
	struct finalizers *finalizers = &mutator->arena->finalizers;
	struct finalization *first;

	arena_lock(mutator->arena);
	first = finalizers->first;
	mutator->finalizing = first ? *first : (struct finalization){ 0 };
	if (first) {
		if (first == finalizers->first_young)
			finalizers->first_young = first->next;
		else
			finalizers->old_one_ran = true;
		finalizers->first = first->next;
		__builtin_prefetch(first->next);
		__builtin_prefetch((const void *)first->object);
		__atomic_store_n(&finalizers->waiting, finalizers->waiting - 1,
				 __ATOMIC_RELAXED);
		pool_free(first, sizeof(*first));
	}
	arena_unlock(mutator->arena);
	return first;
}

size_t finalizers_run(struct mutator *mutator, size_t most)
{
	uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
	const struct finalization *running = &mutator->finalizing;
	size_t count = 0;

	/* A frame that is no deeper shows that longjmp has left the last one. */
	if (running->object && frame < mutator->finalizing_frame)
		return 0;
	mutator->finalizing_frame = frame;
	for (; count < most && take_first(mutator); count++)
		running->finalizer.call((void *)running->object,
					running->finalizer.data);
	mutator->finalizing.object = 0;
	return count;
}

static void pin_data(struct trace *trace, const struct finalization *record)
{
	trace_pin(trace, (uintptr_t)record->finalizer.data & ADDRESS_MASK);
}

static void pin_data_of_entry(void *trace, struct map_entry *entry)
{
	pin_data(trace, (const struct finalization *)entry->value);
}

static void pin_both(struct trace *trace, const struct finalization *record)
{
	trace_pin(trace, record->object);
	pin_data(trace, record);
}

void finalizers_pin(gca_arena *arena, struct trace *trace, bool full)
{
	struct finalizers *finalizers = &arena->finalizers;

	aged_map_visit(&finalizers->registered, full, pin_data_of_entry, trace);
	for (const struct finalization *record = full ? finalizers->first :
							finalizers->first_young;
	     record; record = record->next)
		pin_both(trace, record);
	finalizers->first_young = NULL;
	finalizers->old_one_ran = false;
	arena_for_each_mutator(arena, mutator) {
		if (mutator->finalizing.object) {
			pin_both(trace, &mutator->finalizing);
			finalizers->old_one_ran = true;
		}
	}
	if (!finalizers->first && !finalizers->old_one_ran)
		arena->heap.reprieved_outside = false;
}

static enum fate judge(void *heap, struct map_entry *entry)
{
	struct finalization *record = (struct finalization *)entry->value;
	enum fate fate;

	if (record->object)
		return FATE_DROPPED;
	fate = trace_fate(heap, &entry->key);
	/* The program has freed the object by hand. */
	if (fate == FATE_DROPPED)
		pool_free(record, sizeof(*record));
	return fate;
}

bool finalizers_age(struct finalizers *finalizers, const struct heap *heap,
		    bool full)
{
	return aged_map_sift(&finalizers->registered, full, judge,
			     (void *)heap);
}

static void free_record(void *unused, struct map_entry *entry)
{
	(void)unused;
	pool_free((void *)entry->value, sizeof(struct finalization));
}

void finalizers_destroy(struct finalizers *finalizers)
{
	aged_map_visit(&finalizers->registered, true, free_record, NULL);
	aged_map_destroy(&finalizers->registered);
	while (finalizers->first) {
		struct finalization *first = finalizers->first;

		finalizers->first = first->next;
		pool_free(first, sizeof(*first));
	}
}
