// SPDX-License-Identifier: MIT
#include "heap/region.h"

#include <string.h>

#include "backend/backend.h"

/* Each region doubles the total, from what suits a tight ulimit -v. */
#define MIN_REGION_CHUNKS (32 * MIB / CHUNK_BYTES)
#define MAX_REGION_CHUNKS (GIB / CHUNK_BYTES)

#define MAX_WARM_CHUNKS 4

/* One mapping holds this, its bitmap and then the records of its chunks. */
struct region {
	struct region *next;
	uintptr_t base;
	size_t chunk_count, free_count;
	struct chunk *chunks;
	uint64_t free[];
};

struct chunk_entry
	*chunk_table[(size_t)1 << (ADDRESS_BITS - CHUNK_BITS - LEAF_BITS)];

pthread_mutex_t region_lock = SHORT_LOCK_INITIALIZER;
static struct region *regions;
static size_t reserved_chunks;
static struct chunk *warm[MAX_WARM_CHUNKS];
static size_t warm_count;
bool regions_stay;

static size_t header_bytes(size_t chunk_count)
{
	return align_up(sizeof(struct region) +
				divide_up(chunk_count, 64) * sizeof(uint64_t),
			PAGE_BYTES);
}

static size_t record_bytes(size_t chunk_count)
{
	return header_bytes(chunk_count) + chunk_count * sizeof(struct chunk);
}

static bool add_leaves(uintptr_t start, size_t bytes)
{
	const size_t shift = CHUNK_BITS + LEAF_BITS;

	for (size_t i = start >> shift; i <= (start + bytes - 1) >> shift;
	     i++) {
		if (chunk_table[i])
			continue;
		/* Relaxed: the leaf is all zero, as a reader would assume. */
		__atomic_store_n(
			&chunk_table[i],
			os_map(LEAF_ENTRIES * sizeof(struct chunk_entry)),
			__ATOMIC_RELAXED);
		if (!chunk_table[i])
			return false;
	}
	return true;
}

static struct region *region_create(size_t chunk_count)
{
	size_t bytes = chunk_count * CHUNK_BYTES;
	struct region *region;
	uintptr_t base;

	if (backend_map(bytes, CHUNK_BYTES, &base))
		return NULL;
	region = add_leaves(base, bytes) ? os_map(record_bytes(chunk_count)) :
					   NULL;
	if (!region) {
		backend_unmap(base, bytes);
		return NULL;
	}
	region->base = base;
	region->chunk_count = chunk_count;
	region->free_count = chunk_count;
	region->chunks = (void *)((char *)region + header_bytes(chunk_count));
	bitmap_fill(region->free, 0, chunk_count, true);
	reserved_chunks += chunk_count;
	return region;
}

/* Settles for less, down to @needed, where address space is short. */
static struct region *region_create_for(size_t needed)
{
	size_t wanted = clamp_size(reserved_chunks, MIN_REGION_CHUNKS,
				   MAX_REGION_CHUNKS);

	for (; wanted > needed; wanted /= 2) {
		struct region *region = region_create(wanted);

		if (region)
			return region;
	}
	return region_create(needed);
}

static void region_destroy(struct region *region)
{
	struct region **link = &regions;

	while (*link != region)
		link = &(*link)->next;
	*link = region->next;
	reserved_chunks -= region->chunk_count;
	backend_unmap(region->base, region->chunk_count * CHUNK_BYTES);
	os_unmap(region, record_bytes(region->chunk_count));
}

static struct chunk *take_from(struct region *region, size_t count)
{
	struct run run;

	if (region->free_count < count ||
	    !bitmap_fit(region->free, region->chunk_count, count, &run))
		return NULL;
	bitmap_fill(region->free, run.first, count, false);
	region->free_count -= count;
	for (size_t i = run.first; i < run.first + count; i++) {
		region->chunks[i].base = region->base + i * CHUNK_BYTES;
		region->chunks[i].region = region;
	}
	return &region->chunks[run.first];
}

struct chunk *region_take(size_t count)
{
	struct region **link = &regions;
	struct chunk *chunks = NULL;

	pthread_mutex_lock(&region_lock);
	for (; *link && !chunks; link = &(*link)->next)
		chunks = take_from(*link, count);
	if (!chunks) {
		*link = region_create_for(count);
		if (*link)
			chunks = take_from(*link, count);
	}
	pthread_mutex_unlock(&region_lock);
	return chunks;
}

void region_give(struct chunk *chunk)
{
	struct region *region = chunk->region;

	chunk_publish(chunk, NULL);
	if (!os_discard(chunk, sizeof(*chunk)))
		memset(chunk, 0, sizeof(*chunk));

	pthread_mutex_lock(&region_lock);
	bitmap_set(region->free, (size_t)(chunk - region->chunks));
	/* The first one stays, for programs whose arenas come and go. */
	if (++region->free_count == region->chunk_count && !regions_stay &&
	    (region != regions || region->chunk_count > MIN_REGION_CHUNKS))
		region_destroy(region);
	pthread_mutex_unlock(&region_lock);
}

static void reset_record(struct chunk *chunk)
{
	uint64_t resident[PAGE_SET_WORDS];

	memcpy(resident, chunk->resident, sizeof(resident));
	memset(chunk->blocks, 0,
	       bitmap_find(resident, CHUNK_PAGES, 0, false) *
		       sizeof(struct block));
	memset(&chunk->next, 0,
	       (size_t)((char *)(chunk->immortal + PAGE_SET_WORDS) -
			(char *)&chunk->next));
	memcpy(chunk->resident, resident, sizeof(resident));
}

bool region_keep_warm(struct chunk *chunk)
{
	size_t pages = bitmap_find(chunk->resident, CHUNK_PAGES, 0, false);
	bool kept = false;

	if (pages > WARM_PAGES || chunk->huge || chunk->has_guarded ||
	    bitmap_find(chunk->resident, CHUNK_PAGES, pages, true) <
		    CHUNK_PAGES ||
	    bitmap_find(chunk->meshed, CHUNK_PAGES, 0, true) < CHUNK_PAGES)
		return false;
	pthread_mutex_lock(&region_lock);
	if (warm_count < MAX_WARM_CHUNKS) {
		chunk_publish(chunk, NULL);
		reset_record(chunk);
		warm[warm_count++] = chunk;
		kept = true;
	}
	pthread_mutex_unlock(&region_lock);
	return kept;
}

struct chunk *region_take_warm(void)
{
	struct chunk *chunk;

	pthread_mutex_lock(&region_lock);
	chunk = warm_count ? warm[--warm_count] : NULL;
	pthread_mutex_unlock(&region_lock);
	return chunk;
}

void region_reconnect(void)
{
	if (backend_is_connected())
		return;
	pthread_mutex_lock(&region_lock);
	if (!backend->connect() && backend->watch) {
		for (struct region *region = regions; region;
		     region = region->next)
			backend->watch(region->base,
				       region->chunk_count * CHUNK_BYTES);
	}
	pthread_mutex_unlock(&region_lock);
}
