// SPDX-License-Identifier: MIT
#include "base/map.h"

#include "base/pool.h"

#define MIN_CAPACITY 8
/* Shrinking waits this long so that a count on the edge does not thrash. */
#define MAX_SLACK 8

static size_t home_of(const struct map *map, uintptr_t key)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return key * golden_ratio >> (64 - log2_floor(map->capacity));
}

/* The entry of @key, or the empty one where it would go. */
static struct map_entry *probe(const struct map *map, uintptr_t key)
{
	size_t index = home_of(map, key);

	while (map->entries[index].key && map->entries[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->entries[index];
}

struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
	size_t index = after ? (size_t)(after - map->entries) + 1 : 0;

	for (; index < map->capacity; index++) {
		if (map->entries[index].key)
			return &map->entries[index];
	}
	return NULL;
}

struct map_entry *map_find(const struct map *map, uintptr_t key)
{
	struct map_entry *entry = map->count ? probe(map, key) : NULL;

	return entry && entry->key ? entry : NULL;
}

void map_prefetch(const struct map *map, uintptr_t key)
{
	if (map->count)
		__builtin_prefetch(&map->entries[home_of(map, key)]);
}

bool map_reserve(struct map *map, size_t count)
{
	size_t needed = max_size(map_capacity_for(count), MIN_CAPACITY);
	bool fits = needed <= map->capacity;
	struct map resized = { 0 };

	if (fits && map->capacity / MAX_SLACK < needed)
		return true;
	resized.capacity = (size_t)1 << log2_ceiling(needed);
	resized.entries = pool_alloc(resized.capacity * sizeof(*map->entries));
	if (!resized.entries)
		return fits;
	map_for_each(map, entry)
		map_insert(&resized, entry->key, entry->value);
	map_destroy(map);
	*map = resized;
	return true;
}

struct map_entry *map_insert(struct map *map, uintptr_t key, uintptr_t value)
{
	struct map_entry *entry = probe(map, key);

	*entry = (struct map_entry){ key, value };
	map->count++;
	return entry;
}

void map_remove(struct map *map, struct map_entry *entry)
{
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(entry - map->entries);

	for (size_t next = (hole + 1) & mask; map->entries[next].key;
	     next = (next + 1) & mask) {
		size_t home = home_of(map, map->entries[next].key);

		/* The hole would cut this entry off from its home. */
		if (((next - home) & mask) >= ((next - hole) & mask)) {
			map->entries[hole] = map->entries[next];
			hole = next;
		}
	}
	map->entries[hole].key = 0;
	map->count--;
}

void map_destroy(struct map *map)
{
	pool_free(map->entries, map->capacity * sizeof(*map->entries));
	*map = (struct map){ 0 };
}
