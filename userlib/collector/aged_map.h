/* SPDX-License-Identifier: MIT */
/*
 * A map whose entries grow old as objects do, so that a minor collection visits
 * only those made since the last. It is used under the arena's lock.
 */
#ifndef COLLECTOR_AGED_MAP_H
#define COLLECTOR_AGED_MAP_H

#include "base/map.h"

/* All zero is an empty one. */
struct aged_map {
	struct map young;
	struct map old; /* has room for the young too */
	bool in_use;
};

/* Needs no lock. Relaxed: the program orders its own calls on an object. */
static inline bool aged_map_is_empty(const struct aged_map *map)
{
	return !__atomic_load_n(&map->in_use, __ATOMIC_RELAXED);
}

struct map_entry *aged_map_find(const struct aged_map *map, uintptr_t key);

/* Finds the entry and makes it young, or adds one of zero. NULL without memory. */
struct map_entry *aged_map_renew(struct aged_map *map, uintptr_t key);

void aged_map_remove(struct aged_map *map, struct map_entry *entry);

/* From the worst to the best. */
enum fate { FATE_DROPPED, FATE_YOUNG, FATE_OLD };

/* It may change the key to one that the map lacks, and may see an entry twice. */
typedef enum fate entry_judge(void *context, struct map_entry *entry);

/*
 * Judges the young entries, or @all. It needs no memory: an old entry that finds
 * no room among the young stays where it is, and the result is then false.
 */
bool aged_map_sift(struct aged_map *map, bool all, entry_judge *judge,
		   void *context);

/* Visits the young entries, or @all. */
void aged_map_visit(const struct aged_map *map, bool all,
		    void (*visit)(void *context, struct map_entry *entry),
		    void *context);

void aged_map_destroy(struct aged_map *map);

#endif
