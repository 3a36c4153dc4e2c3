// SPDX-License-Identifier: MIT
#include "collector/allocate.h"

#include <errno.h>

#include "base/settings.h"
#include "collector/collect.h"
#include "collector/janitor.h"
#include "heap/large.h"

static enum allocation try_refill(struct mutator *mutator, size_t key)
{
	struct allocator *allocator = &mutator->allocator;
	enum allocation result = ALLOCATED;

	critical_enter();
	if (unlikely(key >= allocator->cursor_count)) {
		if (!allocator_reserve(allocator, key))
			result = OUT_OF_MEMORY;
		mutator_cache(mutator);
	}
	if (result == ALLOCATED && cursor_is_empty(&allocator->cursors[key]))
		result =
			allocator_refill(allocator, &mutator->arena->heap, key);
	critical_leave();
	return result;
}

void *allocate_small(struct mutator *mutator, size_t key)
{
	struct shortage shortage = { 0 };
	enum allocation result;

	do {
		thread_poll();
		shortage_begin_attempt(&shortage, mutator->arena);
		result = try_refill(mutator, key);
		if (likely(result == ALLOCATED))
			return cursor_take(&mutator->allocator.cursors[key]);
	} while (collect_for(mutator->arena, &shortage,
			     result == OUT_OF_MEMORY));
	errno = ENOMEM;
	return NULL;
}

struct large_request {
	size_t key, bytes;
	struct block *source;
	size_t added_bytes; /* to the heap */
	bool has_collected;
};

/* Under the lock. One collection is all that the budget can ask of a request. */
static enum allocation place_large(gca_arena *arena,
				   const struct large_request *request,
				   struct block **block)
{
	struct heap *heap = &arena->heap;
	uint64_t remapped = heap->bytes_remapped;
	struct space *space;

	if (!request->has_collected && heap->used_pages &&
	    heap->young_bytes + request->added_bytes > heap->young_budget)
		return OVER_BUDGET;
	space = space_get(heap, request->key);
	*block = space ? large_allocate(heap, space, request->bytes,
					request->source) :
			 NULL;
	if (!*block)
		return OUT_OF_MEMORY;
	(*block)->action = settings.check && !block_chunk(*block)->huge ?
				   ACTION_EVACUATE :
				   ACTION_MARK;
	heap->bytes_allocated += request->bytes;
	if (request->source)
		large_transfer(heap, *block, request->source);
	arena->stats.bytes_compacted += heap->bytes_remapped - remapped;
	return ALLOCATED;
}

static enum allocation
try_large(gca_arena *arena, const struct large_request *request, void **object)
{
	size_t filled = request->source ? request->source->bytes : 0;
	enum allocation result;
	struct block *block;

	critical_enter();
	arena_lock(arena);
	result = place_large(arena, request, &block);
	arena_unlock(arena);
	if (result == ALLOCATED) {
		large_zero(block, filled);
		*object = (void *)block_start(block);
		/* The address must be in sight before the thread can be suspended. */
		__asm__ volatile("" : "+r"(*object));
	}
	critical_leave();
	return result;
}

void *allocate_large(struct mutator *mutator, size_t key, size_t bytes,
		     struct block *source)
{
	gca_arena *arena = mutator->arena;
	struct large_request request = { key, bytes, source, bytes, false };
	struct shortage shortage = { 0 };
	enum allocation result;
	void *object = NULL;

	if (source && block_chunk(source)->huge)
		request.added_bytes -= source->bytes;
	shortage.bytes = request.added_bytes;
	do {
		thread_poll();
		shortage_begin_attempt(&shortage, arena);
		result = try_large(arena, &request, &object);
		if (result == ALLOCATED) {
			janitor_notice(bytes);
			return object;
		}
		request.has_collected = true;
	} while (collect_for(arena, &shortage, result == OUT_OF_MEMORY));
	errno = ENOMEM;
	return NULL;
}
