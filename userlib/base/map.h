/* SPDX-License-Identifier: MIT */
/* A hash table from a non-zero address to a word. All zero is an empty one. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/base.h"

struct map_entry {
	uintptr_t key, value;
};

struct map {
	struct map_entry *entries;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

#define map_for_each(map, entry)                                   \
	for (struct map_entry *entry = map_next(map, NULL); entry; \
	     entry = map_next(map, entry))

struct map_entry *map_next(const struct map *map,
			   const struct map_entry *after);
struct map_entry *map_find(const struct map *map, uintptr_t key);

/* Starts to fetch where @key would be. */
void map_prefetch(const struct map *map, uintptr_t key);

/* Linear probing stays short up to two thirds full. */
static inline size_t map_capacity_for(size_t count)
{
	return count + count / 2 + 1;
}

/* Makes room for @count entries in all, and gives back room far beyond that. */
bool map_reserve(struct map *map, size_t count);

/* The same, but gives nothing back. */
static inline bool map_grow(struct map *map, size_t count)
{
	return map_capacity_for(count) <= map->capacity ||
	       map_reserve(map, count);
}

/* @key is absent, and there is room. */
struct map_entry *map_insert(struct map *map, uintptr_t key, uintptr_t value);

/* Other entries may move, but only towards @entry. */
void map_remove(struct map *map, struct map_entry *entry);

void map_destroy(struct map *map);

#endif
