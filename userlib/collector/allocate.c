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
	if (unlikely(key >= allocator->table.count)) {
		if (!allocator_reserve(allocator, key))
			result = OUT_OF_MEMORY;
		mutator_cache(mutator);
	}
	if (result == ALLOCATED &&
	    cursor_is_empty(&allocator->table.cursors[key]))
		result =
			allocator_refill(allocator, &mutator->arena->heap, key);
	critical_leave();
	return result;
}

/* A stop that interrupts the thread after this leaves the cursor full. */
ALWAYS_INLINE bool refill(struct mutator *mutator, size_t key)
{
	struct shortage shortage = { 0 };
	enum allocation result;

	do {
		thread_poll();
		shortage_begin_attempt(&shortage, mutator->arena);
		result = try_refill(mutator, key);
		if (likely(result == ALLOCATED))
			return true;
	} while (collect_for(mutator->arena, &shortage,
			     result == OUT_OF_MEMORY));
	errno = ENOMEM;
	return false;
}

static NOINLINE void *reuse(struct mutator *mutator, size_t key)
{
	void *object;

	critical_enter();
	object = freed_take(&mutator->allocator, key);
	/* The address must be in sight before the thread can be suspended. */
	__asm__ volatile("" : "+r"(object));
	critical_leave();
	return object;
}

void *allocate_anywhere(struct mutator *mutator, size_t key)
{
	void *object = unlikely(freed_has(&mutator->allocator, key)) ?
			       reuse(mutator, key) :
			       NULL;

	if (!object && refill(mutator, key))
		object = cursor_take(&mutator->allocator.table.cursors[key]);
	return object;
}

/* Links the rest of the cursor's block, and returns the first. */
static void *take_block_as_list(struct allocator *allocator, size_t key)
{
	struct gca_cursor *cursor = &allocator->table.cursors[key];
	void *first = NULL, **link = &first;

	do {
		size_t size = cursor->slot_size;

		for (char *next = cursor->next; next != cursor->limit;
		     next += size) {
			*link = next;
			link = (void **)next;
		}
		cursor->next = cursor->limit;
	} while (allocator_advance(allocator, cursor));
	return first;
}

bool allocate_list(struct mutator *mutator, size_t key, void **list)
{
	if (!refill(mutator, key))
		return false;
	critical_enter();
	*list = take_block_as_list(&mutator->allocator, key);
	critical_leave();
	return true;
}

void deallocate(struct mutator *mutator, const struct object *object)
{
	gca_arena *arena = mutator->arena;
	bool large = block_is_large(object->block);

	critical_enter();
	if (large || !freed_add(&mutator->allocator, object)) {
		arena_lock(arena);
		if (large)
			large_free(&arena->heap, object->block);
		else
			freed_add_to_heap(&arena->heap, object->start);
		arena_unlock(arena);
	}
	critical_leave();
}

struct large_request {
	struct domain *domain;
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
	space = space_get(heap, request->domain, request->key);
	*block = space ? large_allocate(heap, space, request->bytes,
					request->source) :
			 NULL;
	if (!*block)
		return OUT_OF_MEMORY;
	(*block)->action = settings.check && !heap->ambiguous &&
					   !block_chunk(*block)->huge ?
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
	struct large_request request = { mutator->allocator.table.domain,
					 key,
					 bytes,
					 source,
					 bytes,
					 false };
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
