// SPDX-License-Identifier: GPL-2.0
/*
 * Builds and drops indexes of many sizes: chained hash maps that double their
 * buckets, from words to growing arrays of the places where they occur.
 */
#include "../workload.h"

enum { OCCURRENCES = 2000000, ROUNDS = 3, SIZES = 4, OCCURRENCES_PER_WORD = 6 };
enum { FIRST_BUCKETS = 16, FIRST_PLACES = 2 };

struct entry {
	struct entry *next;
	uint64_t *places;
	uint64_t hash;
	uint32_t count, capacity;
};

struct map {
	struct entry **buckets;
	size_t size, count;
};

GCA_TYPE(entry_type, struct entry, next, places);
GCA_TYPE(map_type, struct map, buckets);

static void push(struct entry **chain, struct entry *entry)
{
	entry->next = *chain;
	*chain = entry;
}

static void double_buckets(struct map *map)
{
	size_t half = map->size;

	map->size *= 2;
	map->buckets = RESIZE(map->buckets, gca_pointers, map->size);
	for (size_t i = 0; i < half; i++) {
		struct entry *entry = map->buckets[i], *next;

		map->buckets[i] = NULL;
		map->buckets[i + half] = NULL;
		for (; entry; entry = next) {
			next = entry->next;
			push(&map->buckets[i + (entry->hash & half)], entry);
		}
	}
}

static struct entry *find_or_add(struct map *map, uint64_t hash)
{
	struct entry *entry = map->buckets[hash & (map->size - 1)];

	for (; entry; entry = entry->next)
		if (entry->hash == hash)
			return entry;
	if (map->count++ == map->size)
		double_buckets(map);
	entry = NEW(entry_type);
	entry->hash = hash;
	entry->capacity = FIRST_PLACES;
	entry->places = NEW_BYTES(FIRST_PLACES * sizeof(*entry->places));
	push(&map->buckets[hash & (map->size - 1)], entry);
	return entry;
}

static void add_place(struct entry *entry, uint64_t place)
{
	if (entry->count == entry->capacity) {
		entry->capacity *= 2;
		entry->places = RESIZE(entry->places, gca_bytes,
				       entry->capacity * sizeof(place));
	}
	entry->places[entry->count++] = place;
}

static uint64_t sum_places_and_drop(struct map *map)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < map->size; i++) {
		struct entry *entry = map->buckets[i], *next;

		for (; entry; entry = next) {
			CHECK((entry->hash & (map->size - 1)) == i);
			for (uint32_t j = 0; j < entry->count; j++)
				sum += entry->places[j];
			next = entry->next;
			discard(entry->places);
			discard(entry);
		}
	}
	discard(map->buckets);
	discard(map);
	return sum;
}

/* Returns the number of distinct words. */
static size_t index_text(uint64_t seed, size_t length)
{
	size_t words = 1 + length / OCCURRENCES_PER_WORD;
	struct map *map = NEW(map_type);

	map->size = FIRST_BUCKETS;
	map->buckets = NEW_POINTERS(map->size);
	for (uint64_t place = 1; place <= length; place++) {
		size_t word = below(scramble(seed + place), words);

		add_place(find_or_add(map, scramble(word)), place);
	}
	words = map->count;
	CHECK(sum_places_and_drop(map) == length * (length + 1) / 2);
	return words;
}

uint64_t workload_run(void)
{
	uint64_t sum = 0;

	/* A round is one whole text, then 8 eighths, 64 sixty-fourths... */
	for (int i = 0; i < ROUNDS * SIZES; i++) {
		size_t texts = 1UL << 3 * (i % SIZES);

		for (size_t text = 0; text < texts; text++)
			sum += index_text(scramble(sum),
					  scaled(OCCURRENCES) / texts);
	}
	return sum;
}
