// SPDX-License-Identifier: MIT
/* The handle table's entries and segments, from their making to their release. */
#include "collector/resources.h"

#include "base/pool.h"
#include "collector/arena.h"

#define SEGMENT_BYTES (SEGMENT_ENTRIES * sizeof(struct resource))
#define MAX_SEGMENTS (((size_t)1 << SHELVES) - 1)
/* Resources are taken under the lock, and released outside it, so many at a time. */
#define RELEASE_BATCH 64

_Static_assert(MAX_SEGMENTS *SEGMENT_ENTRIES <= UINT32_MAX,
	       "indexes fit handles");

static size_t shelf_bytes(size_t shelf)
{
	return sizeof(struct segment) << shelf;
}

static bool extend(struct resources *table)
{
	unsigned int shelf = log2_floor(table->extent + 1);

	if (table->extent == MAX_SEGMENTS)
		return false;
	if (!table->shelves[shelf])
		table->shelves[shelf] = pool_alloc(shelf_bytes(shelf));
	if (!table->shelves[shelf])
		return false;
	__atomic_store_n(&table->extent, table->extent + 1, __ATOMIC_RELEASE);
	return true;
}

/* Mapped singly, so that each can go back to the kernel. */
static bool back(struct resources *table, struct segment *segment)
{
	struct resource *entries = os_map(SEGMENT_BYTES);

	__atomic_store_n(&segment->entries, entries, __ATOMIC_RELEASE);
	table->segments += entries != NULL;
	return entries;
}

size_t resources_add(struct resources *table, const gca_resource_tag *tag,
		     void *address, size_t bytes)
{
	struct segment *segment;
	struct resource *entry;
	size_t slot;

	for (;; table->first_free++) {
		if (table->first_free == table->extent && !extend(table))
			return 0;
		segment = segment_at(table, table->first_free);
		/* Entry zero is no handle. */
		slot = bitmap_find(segment->used, SEGMENT_ENTRIES,
				   !table->first_free, false);
		if (slot < SEGMENT_ENTRIES)
			break;
	}
	if (!segment->entries && !back(table, segment))
		return 0;
	entry = &segment->entries[slot];
	*entry = (struct resource){ .address = address, .bytes = bytes };
	/* Release: a reader with a corrupt handle sees the tag's own address. */
	__atomic_store_n(&entry->tag, tag, __ATOMIC_RELEASE);
	bitmap_set(segment->used, slot);
	segment->has_young = true;
	table->used++;
	table->bytes += bytes;
	return table->first_free * SEGMENT_ENTRIES + slot;
}

void resources_hold(struct resources *table, size_t index, bool held)
{
	bitmap_fill(segment_at(table, index / SEGMENT_ENTRIES)->held,
		    index % SEGMENT_ENTRIES, 1, held);
}

struct resource resources_take(struct resources *table, struct resource *entry)
{
	struct resource taken = *entry;

	table->bytes -= entry->bytes;
	entry->bytes = 0;
	/* Relaxed: a reader that races with the closing may get either answer. */
	__atomic_store_n(&entry->tag, NULL, __ATOMIC_RELAXED);
	return taken;
}

void resource_release(gca_arena *arena, struct resource taken)
{
	if (taken.tag && taken.tag->release)
		taken.tag->release(arena, taken.address);
}

static struct resource take_dead(struct resources *table)
{
	size_t index = table->first_dead;
	struct segment *segment = segment_at(table, index / SEGMENT_ENTRIES);
	struct resource *entry = &segment->entries[index % SEGMENT_ENTRIES];

	__atomic_store_n(&table->first_dead, entry->next_dead,
			 __ATOMIC_RELAXED);
	bitmap_clear(segment->held, index % SEGMENT_ENTRIES);
	bitmap_clear(segment->used, index % SEGMENT_ENTRIES);
	bitmap_clear(segment->marked, index % SEGMENT_ENTRIES);
	table->used--;
	table->first_free =
		min_size(table->first_free, index / SEGMENT_ENTRIES);
	return resources_take(table, entry);
}

void resources_release_dead(gca_arena *arena)
{
	struct resources *table = &arena->resources;

	/* Relaxed: whoever adds to the list comes here afterwards. */
	while (__atomic_load_n(&table->first_dead, __ATOMIC_RELAXED)) {
		struct resource batch[RELEASE_BATCH];
		size_t count = 0;

		arena_lock(arena);
		while (count < RELEASE_BATCH && table->first_dead)
			batch[count++] = take_dead(table);
		arena_unlock(arena);
		while (count)
			resource_release(arena, batch[--count]);
	}
}

static void give_back(struct resources *table, struct segment *segment)
{
	os_unmap(segment->entries, SEGMENT_BYTES);
	*segment = (struct segment){ 0 };
	table->segments--;
}

void resources_trim(struct resources *table)
{
	size_t extent = 0;

	for (size_t number = 0; number < table->extent; number++) {
		struct segment *segment = segment_at(table, number);

		if (bitmap_find(segment->used, SEGMENT_ENTRIES, 0, true) <
		    SEGMENT_ENTRIES)
			extent = number + 1;
		else if (segment->entries)
			give_back(table, segment);
	}
	table->extent = extent;
	table->first_free = 0;
	for (size_t shelf = extent ? log2_floor(extent) + 1 : 0;
	     shelf < SHELVES; shelf++) {
		pool_free(table->shelves[shelf], shelf_bytes(shelf));
		table->shelves[shelf] = NULL;
	}
}

void resources_destroy(gca_arena *arena)
{
	struct resources *table = &arena->resources;

	if (!table->extent)
		return;
	for (size_t number = 0; number < table->extent; number++) {
		struct segment *segment = segment_at(table, number);

		for (size_t slot = 0;
		     segment->entries && slot < SEGMENT_ENTRIES; slot++)
			resource_release(
				arena,
				resources_take(table, &segment->entries[slot]));
		bitmap_fill(segment->used, 0, SEGMENT_ENTRIES, false);
	}
	resources_trim(table);
}
