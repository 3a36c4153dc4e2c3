// SPDX-License-Identifier: GPL-2.0
/*
 * A cache that evicts the least recently used entry. Most entries live about as
 * long as the cache takes to turn over: too long for a nursery, yet not for good.
 */
#include "../workload.h"

enum { CAPACITY = 200000, KEYS_PER_ENTRY = 16, LOOKUPS = 12000000 };
enum { MIN_WORDS = 2, WORD_COUNTS = 16 };

struct entry {
	struct entry *newer, *older;
	uint64_t *value;
	size_t key;
};

GCA_TYPE(entry_type, struct entry, newer, older, value);

static size_t words_for(size_t key)
{
	return MIN_WORDS + key % WORD_COUNTS;
}

static struct entry *compute_entry(size_t key)
{
	struct entry *entry = NEW(entry_type);
	uint64_t *value = NEW_BYTES(words_for(key) * sizeof(*value));

	for (size_t i = 0; i < words_for(key); i++)
		value[i] = key + i;
	entry->key = key;
	entry->value = value;
	return entry;
}

static void unlink_entry(const struct entry *entry)
{
	entry->newer->older = entry->older;
	entry->older->newer = entry->newer;
}

/* The entries form a ring with @head, which lies between oldest and newest. */
static void link_newest(struct entry *head, struct entry *entry)
{
	entry->newer = head;
	entry->older = head->older;
	head->older->newer = entry;
	head->older = entry;
}

static void evict_oldest(const struct entry *head, struct entry **index)
{
	struct entry *oldest = head->newer;

	unlink_entry(oldest);
	index[oldest->key] = NULL;
	discard(oldest->value);
	discard(oldest);
}

/* Low keys are asked for far more often than high ones. */
static size_t popular_key(uint64_t step, size_t keys)
{
	uint64_t random = scramble(step);

	return below(random, 1 + below(scramble(random), keys));
}

uint64_t workload_run(void)
{
	size_t capacity = scaled(CAPACITY), keys = capacity * KEYS_PER_ENTRY;
	struct entry **index = NEW_POINTERS(keys);
	struct entry *head = NEW(entry_type);
	size_t misses = 0, count = 0;

	head->newer = head;
	head->older = head;
	for (size_t step = scaled(LOOKUPS); step; step--) {
		size_t key = popular_key(step, keys), last = words_for(key) - 1;
		struct entry *entry = index[key];

		if (entry) {
			unlink_entry(entry);
		} else {
			if (misses++ >= capacity)
				evict_oldest(head, index);
			entry = compute_entry(key);
			index[key] = entry;
		}
		link_newest(head, entry);
		CHECK(entry->value[last] == key + last);
	}

	for (struct entry *at = head->older; at != head; at = at->older) {
		CHECK(index[at->key] == at && *at->value == at->key);
		count++;
	}
	CHECK(count == (misses < capacity ? misses : capacity));
	return misses;
}
