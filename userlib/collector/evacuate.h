/* SPDX-License-Identifier: MIT */
/* Giving one object a new address. */
#ifndef COLLECTOR_EVACUATE_H
#define COLLECTOR_EVACUATE_H

#include <string.h>

#include "collector/marker.h"
#include "heap/allocator.h"

/* Up to this size, two words at a time beat a call to memcpy(). */
#define INLINE_COPY_BYTES 128

struct destination {
	uintptr_t start;
	bool first_visit;
};

/* Both fail if objects may not move, or there is no memory to move them to. */
bool evacuate_refill(struct marker *marker, struct space *space,
		     struct gca_cursor *cursor);
uintptr_t evacuate_large(struct trace *trace, struct block *from);

/* Release: see is_marked(). Only one marker at a time writes this word. */
static inline void set_mark(struct block *block, size_t slot)
{
	uint64_t *word = &block->marked[slot / 64];

	__atomic_store_n(word, *word | bit_in_word(slot), __ATOMIC_RELEASE);
}

ALWAYS_INLINE void copy_object(char *to, const char *from, size_t size)
{
	const size_t step = MIN_OBJECT_BYTES;

	if (unlikely(size > INLINE_COPY_BYTES)) {
		memcpy(to, from, size);
		return;
	}
	for (size_t done = 0; done + step < size; done += step)
		memcpy(to + done, from + done, step);
	memcpy(to + size - step, from + size - step, step);
}

ALWAYS_INLINE uintptr_t evacuate_small(struct marker *marker,
				       const struct block *block,
				       uintptr_t start)
{
	struct gca_cursor *cursor =
		&block->space->to_space[marker->number].cursor;
	struct block *to;
	size_t slot;
	char *copy;

	if (unlikely(cursor_is_empty(cursor)) &&
	    !evacuate_refill(marker, block->space, cursor))
		return 0;
	to = cursor->block;
	slot = cursor->slot++;
	copy = cursor_take(cursor);
	copy_object(copy, (const char *)start, block->slot_size);
	/* Others may be marking the objects that the block already had. */
	if (unlikely(to->action != ACTION_NONE))
		__atomic_fetch_or(&to->marked[slot / 64], bit_in_word(slot),
				  __ATOMIC_RELEASE);
	else
		set_mark(to, slot);
	return (uintptr_t)copy;
}

/*
 * Copies the object if it can, else marks it in place; unless either is done.
 * Among several markers, the caller holds the block's lock.
 */
ALWAYS_INLINE struct destination evacuate(struct marker *marker,
					  struct block *block, size_t slot,
					  uintptr_t start)
{
	uint64_t *allocated = &block_allocated(block)[slot / 64];
	uintptr_t to;

	if (is_marked(block, slot))
		return (struct destination){ forwarded(block, slot, start),
					     false };
	if (unlikely(!(*allocated & bit_in_word(slot))))
		return (struct destination){ start, false };
	to = unlikely(block_is_large(block)) ?
		     evacuate_large(marker->trace, block) :
		     evacuate_small(marker, block, start);
	if (likely(to)) {
		*(word_t *)start = to;
		/* Relaxed: the mark publishes it. */
		__atomic_store_n(allocated, *allocated & ~bit_in_word(slot),
				 __ATOMIC_RELAXED);
		marker->bytes_moved += block_object_size(block);
	} else if (marker->trace->waiters) {
		weak_wake(marker->trace->waiters, start);
	}
	set_mark(block, slot);
	return (struct destination){ to ? to : start, true };
}

#endif
