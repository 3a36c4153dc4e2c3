// SPDX-License-Identifier: MIT
#include "collector/roots.h"

#include <errno.h>

#include "base/pool.h"
#include "base/report.h"
#include "base/tools.h"
#include "collector/mutator.h"

/* How far a program may fill a root ahead of its live length. */
#define SLOTS_IN_FLIGHT 512

int roots_add(gca_arena *arena, struct root root)
{
	struct root *copy = NULL;

	if (map_find(&arena->roots, (uintptr_t)root.slots))
		return EEXIST;
	if (map_reserve(&arena->roots, arena->roots.count + 1))
		copy = pool_alloc(sizeof(*copy));
	if (!copy)
		return ENOMEM;
	*copy = root;
	map_insert(&arena->roots, (uintptr_t)root.slots, (uintptr_t)copy);
	return 0;
}

int roots_remove(gca_arena *arena, const void *slots)
{
	struct map_entry *entry = map_find(&arena->roots, (uintptr_t)slots);

	if (!entry)
		return ENOENT;
	pool_free((void *)entry->value, sizeof(struct root));
	map_remove(&arena->roots, entry);
	map_reserve(&arena->roots, arena->roots.count);
	return 0;
}

void roots_destroy(gca_arena *arena)
{
	map_for_each(&arena->roots, entry)
		pool_free((void *)entry->value, sizeof(struct root));
	map_destroy(&arena->roots);
}

static size_t live_slots(const struct root *root)
{
	return root->live ? min_size(*root->live, root->capacity) :
			    root->capacity;
}

void roots_visit_slots(gca_arena *arena,
		       void (*visit)(void *context, word_t *slots,
				     size_t count),
		       void *context)
{
	map_for_each(&arena->roots, entry) {
		const struct root *root = (const struct root *)entry->value;

		visit(context, root->slots, live_slots(root));
	}
	arena_for_each_mutator(arena, mutator) {
		size_t count = mutator->handles.in_top;

		for (struct handle_segment *segment = mutator->handles.top;
		     segment; segment = segment->below, count = SEGMENT_HANDLES)
			visit(context, segment->slots, count);
	}
}

static void pin_words(void *trace, struct extent extent)
{
	trace_pin_words(trace, extent);
}

static void pin_extent(void *trace, struct extent extent)
{
	tools_visit_unchecked(extent, pin_words, trace);
}

static void pin_stack(const struct thread *thread, struct trace *trace,
		      struct extent stack)
{
	pin_extent(trace, stack);
	tools_visit_fake_frames(thread->fake_stack, stack, pin_words, trace);
}

static bool is_on_own_stack(const struct thread *thread)
{
	uintptr_t pointer = thread->stop.stack_pointer;

	if (extent_holds(thread->stack, pointer))
		return true;
	return thread->stack_grows && pointer < thread->stack.start &&
	       os_is_mapped(pointer, thread->stack.end);
}

static void pin_thread(const struct thread *thread, struct trace *trace)
{
	const struct stop_point *stop = &thread->stop;
	struct extent used = { stop->stack_pointer, thread->stack.end };

	if (stop->signal_stack_end) {
		pin_stack(thread, trace,
			  (struct extent){ used.start,
					   stop->signal_stack_end });
		/* Only the signal's frame knows where the thread left its own. */
		used.start = os_mapped_from(
			thread->stack_grows ? 0 : thread->stack.start,
			thread->stack.end);
	} else if (!is_on_own_stack(thread)) {
		fatal("thread %d runs on a stack that automatic roots do not know",
		      thread->id);
	}
	pin_stack(thread, trace, used);
	image_visit_thread_locals(thread->handle, thread->stack, pin_extent,
				  trace);
}

/* A thread may have stored a slot, and not yet the length that covers it. */
static void pin_past_live_lengths(gca_arena *arena, struct trace *trace)
{
	map_for_each(&arena->roots, entry) {
		const struct root *root = (const struct root *)entry->value;
		size_t live = live_slots(root);
		size_t end = min_size(live + SLOTS_IN_FLIGHT, root->capacity);

		pin_extent(trace,
			   (struct extent){ (uintptr_t)&root->slots[live],
					    (uintptr_t)&root->slots[end] });
	}
}

static void pin_keys(const struct map *map, struct trace *trace)
{
	map_for_each(map, entry)
		trace_pin(trace, entry->key);
}

void roots_pin(gca_arena *arena, struct trace *trace, bool full,
	       enum hazard hazard)
{
	pin_keys(&arena->pins.young, trace);
	if (full)
		pin_keys(&arena->pins.old, trace);
	arena_for_each_mutator(arena, mutator) {
		trace_pin(trace, mutator->argument);
		trace_pin(trace, mutator->resizing);
		if (arena->mode == GCA_ROOTS_AUTO)
			pin_thread(mutator->thread, trace);
	}
	if (arena->mode == GCA_ROOTS_AUTO)
		image_visit_statics(pin_extent, trace);
	if (hazard != HAZARD_NONE)
		pin_past_live_lengths(arena, trace);
}
