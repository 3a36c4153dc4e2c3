// SPDX-License-Identifier: MIT
#include "collector/aged_map.h"

static struct map_entry *find_young(const struct aged_map *map, uintptr_t key)
{
	map_prefetch(&map->old, key);
	return map_find(&map->young, key);
}

struct map_entry *aged_map_find(const struct aged_map *map, uintptr_t key)
{
	struct map_entry *entry = find_young(map, key);

	return entry ? entry : map_find(&map->old, key);
}

struct map_entry *aged_map_renew(struct aged_map *map, uintptr_t key)
{
	struct map_entry *entry = find_young(map, key);
	uintptr_t value = 0;

	if (entry)
		return entry;
	if (!map_grow(&map->old, map->old.count + map->young.count + 1) ||
	    !map_grow(&map->young, map->young.count + 1))
		return NULL;
	entry = map_find(&map->old, key);
	if (entry) {
		value = entry->value;
		map_remove(&map->old, entry);
	}
	__atomic_store_n(&map->in_use, true, __ATOMIC_RELAXED);
	return map_insert(&map->young, key, value);
}

void aged_map_remove(struct aged_map *map, struct map_entry *entry)
{
	bool young = (uintptr_t)entry - (uintptr_t)map->young.entries <
		     map->young.capacity * sizeof(*entry);

	map_remove(young ? &map->young : &map->old, entry);
}

struct sifting {
	struct aged_map *map;
	entry_judge *judge;
	void *context;
	bool complete;
};

/*
 * An old entry with a new key goes by way of the young, if they can be given room.
 * Put straight back, such entries would overfill the part that is yet to be sifted.
 */
static struct map *destination(struct sifting *sifting, const struct map *from,
			       enum fate fate, bool rekeyed)
{
	struct aged_map *map = sifting->map;

	if (fate == FATE_DROPPED)
		return NULL;
	if (fate == FATE_OLD && (!rekeyed || from == &map->young))
		return &map->old;
	/* Room for all at once: a small table would get them in one clump. */
	if (from == &map->young ||
	    map_grow(&map->young, map->young.count + map->old.count))
		return &map->young;
	sifting->complete &= fate == FATE_OLD;
	return &map->old;
}

static void sift(struct sifting *sifting, struct map *from)
{
	map_for_each(from, entry) {
		while (entry->key) {
			struct map_entry judged = *entry;
			enum fate fate =
				sifting->judge(sifting->context, &judged);
			bool rekeyed = judged.key != entry->key;
			struct map *to =
				destination(sifting, from, fate, rekeyed);

			if (to == from && !rekeyed)
				break;
			map_remove(from, entry);
			if (to)
				map_insert(to, judged.key, judged.value);
		}
	}
}

static void fit(struct map *map, size_t count)
{
	if (count)
		map_reserve(map, count);
	else
		map_destroy(map);
}

bool aged_map_sift(struct aged_map *map, bool all, entry_judge *judge,
		   void *context)
{
	struct sifting sifting = { map, judge, context, true };
	/* As many may be added before the next collection. */
	size_t added = map->young.count;

	if (all)
		sift(&sifting, &map->old);
	sift(&sifting, &map->young);
	map->in_use = map->old.count || map->young.count;
	added = max_size(added, map->young.count);
	fit(&map->young, added);
	if (all)
		fit(&map->old, map->old.count + added);
	return sifting.complete;
}

void aged_map_visit(const struct aged_map *map, bool all,
		    void (*visit)(void *context, struct map_entry *entry),
		    void *context)
{
	map_for_each(&map->young, entry)
		visit(context, entry);
	if (!all)
		return;
	map_for_each(&map->old, entry)
		visit(context, entry);
}

void aged_map_destroy(struct aged_map *map)
{
	map_destroy(&map->young);
	map_destroy(&map->old);
}
