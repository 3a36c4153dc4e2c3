// SPDX-License-Identifier: MIT
#include "base/pool.h"

#include <string.h>

/* Sizes are powers of two in this range. Larger ones are mapped singly. */
#define SMALLEST_ORDER 4
#define LARGEST_ORDER 14
#define SLAB_BYTES (256 * KIB)

struct free_record {
	struct free_record *next;
};

pthread_mutex_t pool_lock = SHORT_LOCK_INITIALIZER;
static struct free_record *free_records[LARGEST_ORDER + 1];
static uintptr_t slab_next, slab_end;

static unsigned int order_of(size_t bytes)
{
	return log2_ceiling(max_size(bytes, 1 << SMALLEST_ORDER));
}

static void *carve(size_t bytes)
{
	uintptr_t start = align_up(slab_next, min_size(bytes, CACHE_LINE));

	if (start + bytes > slab_end) {
		start = (uintptr_t)os_map(SLAB_BYTES);
		if (!start)
			return NULL;
		slab_end = start + SLAB_BYTES;
	}
	slab_next = start + bytes;
	return (void *)start;
}

void *pool_alloc(size_t bytes)
{
	unsigned int order = order_of(bytes);
	struct free_record *record;

	if (order > LARGEST_ORDER)
		return os_map(bytes);
	pthread_mutex_lock(&pool_lock);
	record = free_records[order];
	if (record) {
		free_records[order] = record->next;
		memset(record, 0, bytes);
	} else {
		record = carve((size_t)1 << order);
	}
	pthread_mutex_unlock(&pool_lock);
	return record;
}

void pool_free(void *memory, size_t bytes)
{
	unsigned int order = order_of(bytes);
	struct free_record *record = memory;

	if (!memory)
		return;
	if (order > LARGEST_ORDER) {
		os_unmap(memory, bytes);
		return;
	}
	pthread_mutex_lock(&pool_lock);
	record->next = free_records[order];
	free_records[order] = record;
	pthread_mutex_unlock(&pool_lock);
}

bool pool_reserve(void *array, size_t *capacity, size_t index, size_t each)
{
	size_t count = (size_t)1 << log2_ceiling(index + 1);
	void *old, *grown;

	if (index < *capacity)
		return true;
	grown = pool_alloc(count * each);
	if (!grown)
		return false;
	memcpy(&old, array, sizeof(old));
	if (old)
		memcpy(grown, old, *capacity * each);
	pool_free(old, *capacity * each);
	memcpy(array, &grown, sizeof(grown));
	*capacity = count;
	return true;
}
