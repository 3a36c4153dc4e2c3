/* SPDX-License-Identifier: MIT */
/*
 * A word for each of some objects, which follows them and dies with them. Young
 * objects are kept apart, so that old ones add nothing to a minor collection.
 */
#ifndef COLLECTOR_OBJECT_TABLE_H
#define COLLECTOR_OBJECT_TABLE_H

#include "heap/heap.h"

/* Keyed by the objects' starts, under the heap's lock. All zero is empty. */
struct object_table {
	struct map young;
	struct map old; /* has room for the young too */
	bool in_use;
};

/* Needs no lock. Relaxed: the program orders its own calls on an object. */
static inline bool object_table_is_empty(const struct object_table *table)
{
	return !__atomic_load_n(&table->in_use, __ATOMIC_RELAXED);
}

struct map_entry *object_table_find(struct object_table *table,
				    const struct object *object);

/* Finds the entry, or adds one with a zero value. NULL without memory. */
struct map_entry *object_table_get(struct object_table *table,
				   const struct object *object);

void object_table_remove(struct object_table *table,
			 const struct object *object, struct map_entry *entry);

/* Between tracing and sweeping. It needs no memory. */
void object_table_update(struct object_table *table, const struct heap *heap,
			 bool full);

void object_table_destroy(struct object_table *table);

#endif
