// SPDX-License-Identifier: MIT
#include "heap/stock.h"

#include "backend/backend.h"
#include "base/limit.h"
#include "base/watch.h"
#include "heap/region.h"

/* Only the serving thread fills these, with release; others empty them, with acquire. */
static struct chunk *stock[STOCK_CHUNKS];
static struct watch orders; /* counts */

/* Held to fill or drop, so that no chunk arrives after a drop. Inside a heap's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t orders_cancelled;

static struct chunk *take_any(void)
{
	struct chunk *chunk = NULL;

	for (size_t i = 0; i < STOCK_CHUNKS && !chunk; i++)
		chunk = __atomic_exchange_n(&stock[i], NULL, __ATOMIC_ACQUIRE);
	return chunk;
}

struct chunk *stock_take(void)
{
	struct chunk *chunk = take_any();

	watch_add(&orders, WATCH_ONE);
	return chunk;
}

/* Pages that cannot be released may be locked, and have never been written. */
static void give_back(struct chunk *chunk)
{
	backend->release(&(struct gcarena_range){ chunk->base, CHUNK_BYTES },
			 1);
	region_give(chunk);
}

void stock_drop(void)
{
	pthread_mutex_lock(&lock);
	orders_cancelled = watch_read(&orders);
	for (struct chunk *chunk; (chunk = take_any());)
		give_back(chunk);
	pthread_mutex_unlock(&lock);
}

void stock_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
}

static struct chunk *prepare(void)
{
	struct chunk *chunk = limit_admit(CHUNK_BYTES) ? region_take(1) : NULL;

	if (!chunk)
		return NULL;
	if (backend->commit(chunk->base, CHUNK_BYTES, false)) {
		give_back(chunk);
		return NULL;
	}
	/* Its records fault in a page at a time. Atomic only so that the stores stay. */
	for (size_t offset = 0; offset < offsetof(struct chunk, base);
	     offset += PAGE_BYTES)
		__atomic_store_n((char *)chunk + offset, 0, __ATOMIC_RELAXED);
	bitmap_fill(chunk->resident, 0, CHUNK_PAGES, true);
	return chunk;
}

static void fill(void)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0;
	     orders_cancelled != watch_read(&orders) && i < STOCK_CHUNKS; i++) {
		if (!__atomic_load_n(&stock[i], __ATOMIC_RELAXED))
			__atomic_store_n(&stock[i], prepare(),
					 __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&lock);
}

void stock_serve(uint64_t duration)
{
	const uint64_t deadline = os_now() + duration;
	uint32_t first = watch_read(&orders), seen = first;
	bool has_cpu = os_cpu_count() > 1;

	for (uint64_t left = duration; left;
	     left = excess(deadline, os_now())) {
		watch_wait(&orders, seen, 0, left);
		if (watch_read(&orders) == seen)
			continue;
		seen = watch_read(&orders);
		if (has_cpu)
			fill();
	}
	if (seen == first)
		stock_drop();
}
