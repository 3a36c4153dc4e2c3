// SPDX-License-Identifier: MIT
#include "libgc/segments.h"

#include "collector/roots.h"
#include "collector/stacks.h"
#include "libgc/log.h"
#include "libgc/marking.h"
#include "libgc/threads.h"
#include "libgc/weak.h"

static void push_stacks(void);

EXPORT int GC_no_dls;
EXPORT GC_push_other_roots_proc GC_push_other_roots = push_stacks;

ACCESSORS(int, no_dls, GC_no_dls)
ACCESSORS(GC_push_other_roots_proc, push_other_roots, GC_push_other_roots)

/* Ends, by starts. */
static struct map added, excluded;
static GC_has_static_roots_func has_static_roots;

/* Not NULL while this thread pins the roots. */
static __thread struct trace *pinning;
static bool stacks_pinned;

static void add_range(struct map *ranges, uintptr_t start, uintptr_t end)
{
	struct map_entry *entry;

	if (!start || start >= end)
		return;
	front_lock();
	entry = map_find(ranges, start);
	if (entry)
		entry->value = max_size(entry->value, end);
	else if (map_reserve(ranges, ranges->count + 1))
		map_insert(ranges, start, end);
	else
		log_fatal("no memory for a range of roots");
	front_unlock();
}

EXPORT void GC_add_roots(void *start, void *end)
{
	add_range(&added, align_up((uintptr_t)start, WORD_BYTES),
		  align_down((uintptr_t)end, WORD_BYTES));
}

EXPORT void GC_exclude_static_roots(void *start, void *end)
{
	add_range(&excluded, align_down((uintptr_t)start, WORD_BYTES),
		  align_up((uintptr_t)end, WORD_BYTES));
}

/* A removal may bring another entry to the same place. */
EXPORT void GC_remove_roots(void *start, void *end)
{
	front_lock();
	map_for_each(&added, entry) {
		while (entry->key && entry->key >= (uintptr_t)start &&
		       entry->value <= (uintptr_t)end)
			map_remove(&added, entry);
	}
	front_unlock();
}

static void clear_ranges(struct map *ranges)
{
	front_lock();
	map_destroy(ranges);
	front_unlock();
}

EXPORT void GC_clear_roots(void)
{
	clear_ranges(&added);
}

EXPORT void GC_clear_exclusion_table(void)
{
	clear_ranges(&excluded);
}

/* Relaxed: a collection reads it once for each segment. */
EXPORT void
GC_register_has_static_roots_callback(GC_has_static_roots_func filter)
{
	__atomic_store_n(&has_static_roots, filter, __ATOMIC_RELAXED);
}

/* The lowest excluded range that overlaps @extent, or an empty one at its end. */
static struct extent first_exclusion(struct extent extent)
{
	struct extent first = { extent.end, extent.end };

	map_for_each(&excluded, entry) {
		if (entry->key < first.start && entry->value > extent.start)
			first = (struct extent){ entry->key, entry->value };
	}
	return first;
}

static void pin_unless_excluded(void *trace, struct extent rest)
{
	while (rest.start < rest.end) {
		struct extent gap = first_exclusion(rest);

		if (rest.start < gap.start)
			roots_pin_extent(trace, (struct extent){ rest.start,
								 gap.start });
		rest.start = gap.end;
	}
}

static bool is_wanted(const char *module, struct extent data)
{
	GC_has_static_roots_func filter =
		__atomic_load_n(&has_static_roots, __ATOMIC_RELAXED);

	return !filter ||
	       filter(module, (void *)data.start, data.end - data.start);
}

static void visit_statics(extent_visitor *visit, void *context)
{
	if (!GC_no_dls)
		image_visit_chosen_statics(is_wanted, visit, context);
}

static void push_stacks(void)
{
	if (!pinning)
		return;
	arena_for_each_mutator(front.arena, mutator)
		mutator->thread->foreign_stack_end =
			threads_stack_bottom(mutator->thread);
	stacks_pin(front.arena, pinning);
	stacks_pinned = true;
}

void segments_pin(gca_arena *arena, struct trace *trace)
{
	GC_push_other_roots_proc push_others = GC_get_push_other_roots();

	(void)arena;
	pinning = trace;
	stacks_pinned = false;
	visit_statics(pin_unless_excluded, trace);
	map_for_each(&added, entry)
		pin_unless_excluded(trace, (struct extent){ entry->key,
							    entry->value });
	threads_pin_results(trace);
	weak_pin_toggles(trace);
	if (push_others)
		push_others();
	if (!stacks_pinned)
		push_stacks();
	pinning = NULL;
}

/* Every range is scanned whole: no dirty bit covers what lies outside objects. */
EXPORT void GC_push_all(void *start, void *end)
{
	uintptr_t at = align_up((uintptr_t)start, WORD_BYTES);

	if (pinning && at < (uintptr_t)end)
		roots_pin_extent(pinning,
				 (struct extent){ at, (uintptr_t)end });
	for (; marking_tracer && at + WORD_BYTES <= (uintptr_t)end;
	     at += WORD_BYTES) {
		void *object = GC_base(*(void **)at);

		gca_trace(marking_tracer, &object);
	}
}

SYNONYM(GC_push_all_eager, GC_push_all);

EXPORT void GC_push_conditional(void *start, void *end, int all)
{
	(void)all;
	GC_push_all(start, end);
}

/* Between collections a mark means old, which is not the client's to say. */
EXPORT void GC_set_mark_bit(const void *object)
{
	GC_push_all(&object, &object + 1);
}

static void clear_if_held(void *context, struct extent extent)
{
	uintptr_t *address = context;

	if (extent_holds(extent, *address))
		*address = 0;
}

EXPORT int GC_is_tmp_root(void *pointer)
{
	uintptr_t address = (uintptr_t)pointer;

	visit_statics(clear_if_held, &address);
	return pointer && !address;
}
