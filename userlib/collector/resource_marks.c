// SPDX-License-Identifier: MIT
/* The handle table's part in a collection: marking, compacting and sweeping. */
#include "collector/resources.h"

/* A table is compacted only if at least this part of it is free. */
#define FREE_DIVISOR 8
/* This part of the young entries is expected to survive. More may drop a compaction. */
#define SURVIVOR_DIVISOR 4
/* Ambiguous roots are filtered so many handles at a time. Nearly all hold none. */
#define PIN_GROUP 64

static size_t free_in(const struct segment *segment, size_t number)
{
	return segment->entries ?
		       SEGMENT_ENTRIES - !number -
			       bitmap_count(segment->used, SEGMENT_ENTRIES) :
		       0;
}

static size_t expected_in(const struct segment *segment)
{
	size_t old = bitmap_count(segment->marked, SEGMENT_ENTRIES);

	return old +
	       divide_up(bitmap_count(segment->used, SEGMENT_ENTRIES) - old,
			 SURVIVOR_DIVISOR);
}

/* Empties as many of the last segments as the others should have room for. */
static size_t choose_threshold(const struct resources *table)
{
	size_t capacity = table->segments * SEGMENT_ENTRIES;
	size_t room = excess(capacity, table->used), needed = 0;
	size_t number = table->extent;

	if (room < max_size(SEGMENT_ENTRIES, capacity / FREE_DIVISOR))
		return 0;
	for (; number > 1; number--) {
		const struct segment *last = segment_at(table, number - 1);

		room -= free_in(last, number - 1);
		needed += expected_in(last);
		if (needed >= room)
			break;
	}
	return number < table->extent ? number * SEGMENT_ENTRIES : 0;
}

void resources_begin_marking(struct resources *table, bool full, bool may_move)
{
	table->threshold = full && may_move ? choose_threshold(table) : 0;
	table->next_target = 1;
	table->dropped = false;
	for (size_t number = 0; number < table->extent; number++) {
		struct segment *segment = segment_at(table, number);

		for (size_t word = 0;
		     (full || segment->has_young) && word < SEGMENT_WORDS;
		     word++)
			segment->marked[word] =
				segment->held[word] |
				(full ? 0 : segment->marked[word]);
	}
}

/* Returns whether this call set the mark. Relaxed: marks are read afterwards. */
static bool set_mark(struct segment *segment, size_t index)
{
	size_t word = index % SEGMENT_ENTRIES / 64;
	uint64_t bit = bit_in_word(index) & segment->used[word];

	return bit & ~__atomic_load_n(&segment->marked[word],
				      __ATOMIC_RELAXED) &&
	       bit & ~__atomic_fetch_or(&segment->marked[word], bit,
					__ATOMIC_RELAXED);
}

typedef gca_resource __attribute__((may_alias)) any_handle;

/* With no branch and a fixed count, so that the compiler makes vectors of it. */
static bool group_has_handle(const struct resources *table,
			     const any_handle *handles)
{
	const uint32_t end = (uint32_t)(table->extent * SEGMENT_ENTRIES);
	uint32_t found = 0;

	for (size_t i = 0; i < PIN_GROUP; i++)
		found |= (uint32_t)index_of(handles[i]) - 1 < end;
	return found;
}

void resources_pin(struct resources *table, struct extent extent)
{
	const any_handle *handles =
		(any_handle *)align_up(extent.start, sizeof(*handles));
	size_t count =
		excess(extent.end, (uintptr_t)handles) / sizeof(*handles);

	for (size_t first = 0; first < count; first += PIN_GROUP) {
		size_t end = min_size(first + PIN_GROUP, count);

		if (end - first == PIN_GROUP &&
		    !group_has_handle(table, handles + first))
			continue;
		for (size_t i = first; i < end; i++) {
			size_t index = index_of(handles[i]);
			struct segment *segment = segment_of(table, index);

			if (segment)
				set_mark(segment, index);
		}
	}
}

/* It stays free until the sweep, so that a corrupt handle cannot mark it. */
static size_t take_evacuation_entry(struct resources *table)
{
	while (table->next_target < table->threshold) {
		size_t first = align_down(table->next_target, SEGMENT_ENTRIES);
		const struct segment *segment =
			segment_at(table, first / SEGMENT_ENTRIES);
		size_t slot =
			segment->entries ?
				bitmap_find(segment->used, SEGMENT_ENTRIES,
					    table->next_target - first, false) :
				SEGMENT_ENTRIES;

		table->next_target =
			first + min_size(slot + 1, SEGMENT_ENTRIES);
		if (slot < SEGMENT_ENTRIES)
			return first + slot;
	}
	table->dropped = true;
	return 0;
}

bool resources_mark(struct resources *table, gca_resource handle,
		    pthread_mutex_t *lock)
{
	size_t index = index_of(handle);
	struct segment *segment = segment_of(table, index);
	bool above = table->threshold && index >= table->threshold;

	if (!segment)
		return false;
	if (set_mark(segment, index) && above) {
		pthread_mutex_lock(lock);
		resource_at(table, index)->evacuated_to =
			(uint32_t)take_evacuation_entry(table);
		pthread_mutex_unlock(lock);
	}
	return above;
}

/* An entry that waits to be released uses the same field for its list. */
static size_t destination_of(const struct resources *table, size_t index)
{
	const struct segment *segment = segment_of(table, index);
	size_t slot = index % SEGMENT_ENTRIES;

	if (!segment || !table->threshold || index < table->threshold ||
	    !bitmap_test(segment->marked, slot) ||
	    bitmap_test(segment->held, slot))
		return 0;
	return segment->entries[slot].evacuated_to;
}

void resources_rewrite(const struct resources *table, gca_resource *field)
{
	/* Relaxed: markers that meet at a field write the same value. */
	size_t to = destination_of(
		table, index_of(__atomic_load_n(field, __ATOMIC_RELAXED)));

	if (to && !table->dropped)
		__atomic_store_n(field, handle_of(to), __ATOMIC_RELAXED);
}

static void vacate(struct resources *table, struct segment *segment,
		   size_t slot)
{
	segment->entries[slot] = (struct resource){ 0 };
	bitmap_clear(segment->used, slot);
	bitmap_clear(segment->marked, slot);
	table->used--;
}

static void move_down(struct resources *table, size_t index)
{
	size_t to = destination_of(table, index);
	size_t slot = index % SEGMENT_ENTRIES;
	struct segment *above, *below;

	if (!to)
		return;
	above = segment_at(table, index / SEGMENT_ENTRIES);
	above->entries[slot].evacuated_to = 0;
	if (table->dropped)
		return;
	below = segment_at(table, to / SEGMENT_ENTRIES);
	below->entries[to % SEGMENT_ENTRIES] = above->entries[slot];
	bitmap_set(below->used, to % SEGMENT_ENTRIES);
	bitmap_set(below->marked, to % SEGMENT_ENTRIES);
	table->used++;
	vacate(table, above, slot);
}

static void sweep_segment(struct resources *table, size_t number)
{
	struct segment *segment = segment_at(table, number);

	for (size_t word = 0; word < SEGMENT_WORDS; word++) {
		for (uint64_t dead =
			     segment->used[word] & ~segment->marked[word];
		     dead;) {
			size_t slot = word * 64 + pop_lowest(&dead);
			struct resource *entry = &segment->entries[slot];

			if (!entry->tag) {
				vacate(table, segment, slot);
				continue;
			}
			table->bytes -= entry->bytes;
			entry->bytes = 0;
			entry->closed = true;
			entry->next_dead = table->first_dead;
			table->first_dead =
				(uint32_t)(number * SEGMENT_ENTRIES + slot);
			bitmap_set(segment->held, slot);
			bitmap_set(segment->marked, slot);
		}
	}
	segment->has_young = false;
	table->first_free = min_size(table->first_free, number);
}

void resources_sweep(struct resources *table, bool full)
{
	if (table->threshold) {
		for (size_t index = table->threshold;
		     index < table->extent * SEGMENT_ENTRIES; index++)
			move_down(table, index);
		table->compactions += !table->dropped;
		table->compactions_dropped += table->dropped;
		table->threshold = 0;
	}
	for (size_t number = 0; number < table->extent; number++) {
		if (full || segment_at(table, number)->has_young)
			sweep_segment(table, number);
	}
	if (full && table->extent)
		resources_trim(table);
}
