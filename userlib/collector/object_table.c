// SPDX-License-Identifier: MIT
#include "collector/object_table.h"

#include "collector/trace.h"

static struct map *map_of(struct object_table *table,
			  const struct object *object)
{
	return bitmap_test(object->block->marked, object->slot) ? &table->old :
								  &table->young;
}

struct map_entry *object_table_find(struct object_table *table,
				    const struct object *object)
{
	return map_find(map_of(table, object), object->start);
}

struct map_entry *object_table_get(struct object_table *table,
				   const struct object *object)
{
	struct map_entry *entry = object_table_find(table, object);

	if (entry)
		return entry;
	if (!map_reserve(&table->old,
			 table->old.count + table->young.count + 1) ||
	    !map_reserve(&table->young, table->young.count + 1))
		return NULL;
	__atomic_store_n(&table->in_use, true, __ATOMIC_RELAXED);
	return map_insert(map_of(table, object), object->start, 0);
}

void object_table_remove(struct object_table *table,
			 const struct object *object, struct map_entry *entry)
{
	map_remove(map_of(table, object), entry);
}

/* A new address never equals an old key, and an entry may be seen twice. */
static void update_in_place(struct map *map, const struct heap *heap)
{
	map_for_each(map, entry) {
		while (entry->key) {
			struct map_entry moved = {
				trace_survivor(heap, entry->key), entry->value
			};

			if (moved.key == entry->key)
				break;
			map_remove(map, entry);
			if (moved.key)
				map_insert(map, moved.key, moved.value);
		}
	}
}

void object_table_update(struct object_table *table, const struct heap *heap,
			 bool full)
{
	if (full)
		update_in_place(&table->old, heap);
	map_for_each(&table->young, entry) {
		uintptr_t survivor = trace_survivor(heap, entry->key);

		if (survivor)
			map_insert(&table->old, survivor, entry->value);
	}
	map_destroy(&table->young);
	table->in_use = table->old.count;
	if (!table->in_use)
		map_destroy(&table->old);
	else if (full)
		map_reserve(&table->old, table->old.count);
}

void object_table_destroy(struct object_table *table)
{
	map_destroy(&table->young);
	map_destroy(&table->old);
}
