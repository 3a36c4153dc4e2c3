// SPDX-License-Identifier: MIT
/* Hash tables whose keys are compared with eq?, by open addressing. */
#include "lisp.h"

/* A power of two. A table doubles when it is half full. */
enum { FIRST_CAPACITY = 8 };

struct entry {
	uint64_t hash; /* 0 in a free entry */
	value key, item;
};

struct table {
	enum kind kind;
	atomic_bool locked;
	size_t count, capacity;
	struct entry *entries;
};

GCA_TYPE(entry_type, struct entry, key, item);
GCA_TYPE(table_type, struct table, entries);

/* An object's address may change at any collection, but its identity stays. */
static uint64_t hash_of(value key)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t identity = key;

	if (is_pair(key) || (is_object(key) && kind_of(key) != BUILTIN)) {
		identity = gca_identity(arena, object_of(key));
		if (!identity)
			fail("cannot hash an object: %m");
	}
	return identity * golden_ratio | 1;
}

/* Returns the entry that holds @key, or the free one that would. */
static struct entry *find(const struct table *table, value key, uint64_t hash)
{
	size_t mask = table->capacity - 1;
	/* The top bits of a product are the best mixed. */
	size_t i = hash >> __builtin_clzl(mask);

	while (table->entries[i].hash && table->entries[i].key != key)
		i = (i + 1) & mask;
	return &table->entries[i];
}

static void rehash(struct table *table, size_t capacity)
{
	const struct entry *old = table->entries;
	size_t old_capacity = table->capacity;

	table->entries = allocated(gca_new_array(arena, &entry_type, capacity));
	table->capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].hash)
			*find(table, old[i].key, old[i].hash) = old[i];
}

static struct table *lock_table(value v)
{
	struct table *table = as(TABLE, v);

	lock(&table->locked);
	return table;
}

DEFINE_BUILTIN(make_table)
{
	struct table *table = allocated(gca_new(arena, &table_type));

	table->kind = TABLE;
	rehash(table, FIRST_CAPACITY);
	return (value)table;
}

DEFINE_BUILTIN(count_entries)
{
	struct table *table = lock_table(arguments[0]);
	value entries = from_integer((int64_t)table->count);

	unlock(&table->locked);
	return entries;
}

/* Gives #f for a key that is not there. */
DEFINE_BUILTIN(look_up)
{
	uint64_t hash = hash_of(arguments[1]);
	struct table *table = lock_table(arguments[0]);
	const struct entry *entry = find(table, arguments[1], hash);
	value item = entry->hash ? entry->item : FALSE;

	unlock(&table->locked);
	return item;
}

DEFINE_BUILTIN(enter)
{
	uint64_t hash = hash_of(arguments[1]);
	struct table *table = lock_table(arguments[0]);
	struct entry *entry = find(table, arguments[1], hash);

	table->count += !entry->hash;
	*entry = (struct entry){ hash, arguments[1], arguments[2] };
	if (2 * table->count > table->capacity)
		rehash(table, 2 * table->capacity);
	unlock(&table->locked);
	return arguments[2];
}

const struct builtin table_builtins[] = {
	{ BUILTIN, "make-table", 0, 0, make_table },
	{ BUILTIN, "table-count", 1, 1, count_entries },
	{ BUILTIN, "table-ref", 2, 2, look_up },
	{ BUILTIN, "table-set!", 3, 3, enter },
	{ 0 }
};
