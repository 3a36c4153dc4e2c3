// SPDX-License-Identifier: MIT
#include "collector/roots.h"

#include "base/records.h"
#include "base/tools.h"
#include "collector/mutator.h"
#include "collector/stacks.h"

/* How far a program may fill a root ahead of its live length. */
#define SLOTS_IN_FLIGHT 512

int roots_add(gca_arena *arena, struct root root)
{
	return records_add(&arena->roots, (uintptr_t)root.slots, &root,
			   sizeof(root));
}

int roots_remove(gca_arena *arena, const void *slots)
{
	return records_remove(&arena->roots, (uintptr_t)slots,
			      sizeof(struct root));
}

void roots_destroy(gca_arena *arena)
{
	records_destroy(&arena->roots, sizeof(struct root));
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

void roots_pin_words(void *trace, struct extent extent)
{
	trace_pin_words(trace, extent);
}

void roots_pin_extent(void *trace, struct extent extent)
{
	tools_visit_unchecked(extent, roots_pin_words, trace);
}

/* A thread may have stored a slot, and not yet the length that covers it. */
static void pin_past_live_lengths(gca_arena *arena, struct trace *trace)
{
	map_for_each(&arena->roots, entry) {
		const struct root *root = (const struct root *)entry->value;
		size_t live = live_slots(root);
		size_t end = min_size(live + SLOTS_IN_FLIGHT, root->capacity);

		roots_pin_extent(
			trace, (struct extent){ (uintptr_t)&root->slots[live],
						(uintptr_t)&root->slots[end] });
	}
}

static void pin_key(void *trace, struct map_entry *entry)
{
	trace_pin(trace, entry->key);
}

void roots_pin(gca_arena *arena, struct trace *trace, bool full,
	       enum hazard hazard)
{
	aged_map_visit(&arena->pins, full, pin_key, trace);
	finalizers_pin(arena, trace, full);
	arena_for_each_mutator(arena, mutator) {
		trace_pin(trace, mutator->argument);
		trace_pin(trace, mutator->resizing);
	}
	if (arena->heap.ambiguous)
		trace_pin_immortals(trace);
	if (arena->hooks.pin_roots) {
		arena->hooks.pin_roots(arena, trace);
	} else if (arena->mode == GCA_ROOTS_AUTO) {
		stacks_pin(arena, trace);
		image_visit_statics(roots_pin_extent, trace);
	}
	if (hazard != HAZARD_NONE)
		pin_past_live_lengths(arena, trace);
}
