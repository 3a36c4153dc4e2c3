// SPDX-License-Identifier: MIT
#include "base/records.h"

#include <errno.h>
#include <string.h>

#include "base/pool.h"

int records_add(struct map *map, uintptr_t key, const void *record, size_t size)
{
	void *copy;

	if (map_find(map, key))
		return EEXIST;
	copy = map_grow(map, map->count + 1) ? pool_alloc(size) : NULL;
	if (!copy)
		return ENOMEM;
	map_insert(map, key, (uintptr_t)memcpy(copy, record, size));
	return 0;
}

int records_remove(struct map *map, uintptr_t key, size_t size)
{
	struct map_entry *entry = map_find(map, key);

	if (!entry)
		return ENOENT;
	pool_free((void *)entry->value, size);
	map_remove(map, entry);
	map_reserve(map, map->count);
	return 0;
}

void records_destroy(struct map *map, size_t size)
{
	map_for_each(map, entry)
		pool_free((void *)entry->value, size);
	map_destroy(map);
}
