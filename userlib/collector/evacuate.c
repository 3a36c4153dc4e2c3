// SPDX-License-Identifier: MIT
/* Giving one object a new address. */
#include <string.h>

#include "collector/marker.h"
#include "heap/allocator.h"
#include "heap/large.h"

/* Up to this size, two words at a time beat a call to memcpy(). */
#define INLINE_COPY_BYTES 128

/* Release: see is_marked(). Only one marker at a time writes these words. */
static void set_mark(struct block *block, size_t slot)
{
	uint64_t *word = &block->marked[slot / 64];

	__atomic_store_n(word, *word | bit_in_word(slot), __ATOMIC_RELEASE);
}

static NOINLINE uintptr_t move_large(struct trace *trace, struct block *from)
{
	struct block *to;

	pthread_mutex_lock(&trace->lock);
	to = large_allocate(trace->heap, from->space, from->bytes, from);
	if (to) {
		large_zero(to, from->bytes);
		large_transfer(trace->heap, to, from);
		set_mark(to, 0);
	}
	pthread_mutex_unlock(&trace->lock);
	return to ? block_start(to) : 0;
}

static NOINLINE bool refill(struct marker *marker, struct space *space,
			    struct gca_cursor *cursor)
{
	struct trace *trace = marker->trace;
	bool filled = cursor_advance(cursor);

	if (filled)
		return true;
	pthread_mutex_lock(&trace->lock);
	filled = cursor_refill_to_space(cursor, &marker->spare[space->kind],
					trace->heap, space);
	pthread_mutex_unlock(&trace->lock);
	return filled;
}

static void copy_object(char *to, const char *from, size_t size)
{
	const size_t step = MIN_OBJECT_BYTES;

	if (size > INLINE_COPY_BYTES) {
		memcpy(to, from, size);
		return;
	}
	for (size_t done = 0; done + step < size; done += step)
		memcpy(to + done, from + done, step);
	memcpy(to + size - step, from + size - step, step);
}

static uintptr_t move_small(struct marker *marker, const struct block *block,
			    uintptr_t start)
{
	struct gca_cursor *cursor =
		&block->space->to_space[marker->number].cursor;
	struct block *to;
	size_t slot;
	char *copy;

	if (unlikely(cursor_is_empty(cursor)) &&
	    !refill(marker, block->space, cursor))
		return 0;
	copy = cursor_take(cursor);
	copy_object(copy, (const char *)start, block->slot_size);
	to = cursor->block;
	slot = cursor->slot++;
	/* Others may be marking the objects that the block already had. */
	if (unlikely(to->action != ACTION_NONE))
		__atomic_fetch_or(&to->marked[slot / 64], bit_in_word(slot),
				  __ATOMIC_RELEASE);
	else
		set_mark(to, slot);
	return (uintptr_t)copy;
}

/* Returns zero if the object must stay: without memory it is none the worse. */
static uintptr_t move(struct marker *marker, struct block *block,
		      uintptr_t start)
{
	/* Relaxed: once one marker finds no memory, the others need not look. */
	bool *moving = &marker->trace->moving;
	uintptr_t to;

	if (!__atomic_load_n(moving, __ATOMIC_RELAXED))
		return 0;
	to = block_is_large(block) ? move_large(marker->trace, block) :
				     move_small(marker, block, start);
	if (unlikely(!to))
		__atomic_store_n(moving, false, __ATOMIC_RELAXED);
	return to;
}

struct destination evacuate(struct marker *marker, struct block *block,
			    size_t slot, uintptr_t start)
{
	uint64_t *allocated = &block_allocated(block)[slot / 64];
	struct destination result = { start, false };
	bool parallel = marker->trace->parallel;

	if (parallel)
		spin_lock(&block->locked);
	if (is_marked(block, slot)) {
		result.start = forwarded(block, slot, start);
	} else if (is_allocated(block, slot)) {
		uintptr_t to = move(marker, block, start);

		if (to) {
			*(word_t *)start = to;
			__atomic_store_n(allocated,
					 *allocated & ~bit_in_word(slot),
					 __ATOMIC_RELAXED);
			marker->bytes_moved += block_object_size(block);
			result.start = to;
		}
		set_mark(block, slot);
		result.first_visit = true;
	}
	if (parallel)
		spin_unlock(&block->locked);
	return result;
}

uintptr_t trace_survivor(const struct heap *heap, uintptr_t start)
{
	struct object object;

	if (!slot_find(heap, start, &object) ||
	    !is_marked(object.block, object.slot))
		return 0;
	return object.block->action == ACTION_EVACUATE ?
		       forwarded(object.block, object.slot, start) :
		       start;
}
