// SPDX-License-Identifier: MIT
#include "collector/evacuate.h"

#include "heap/large.h"
#include "heap/reprieve.h"

uintptr_t evacuate_large(struct trace *trace, struct block *from)
{
	struct block *to = NULL;

	pthread_mutex_lock(&trace->lock);
	if (trace->moving)
		to = large_allocate(trace->heap, from->space, from->bytes,
				    from);
	if (to) {
		large_zero(to, from->bytes);
		large_transfer(trace->heap, to, from);
		set_mark(to, 0);
	}
	pthread_mutex_unlock(&trace->lock);
	return to ? block_start(to) : 0;
}

bool evacuate_refill(struct marker *marker, struct space *space,
		     struct gca_cursor *cursor)
{
	struct trace *trace = marker->trace;
	bool filled;

	/* Relaxed: the flag only spares a search that would fail. */
	if (!trace->moving ||
	    __atomic_load_n(&space->to_space_full, __ATOMIC_RELAXED))
		return false;
	if (cursor_advance(cursor))
		return true;
	pthread_mutex_lock(&trace->lock);
	filled = cursor_refill_to_space(cursor, marker->spare, trace->heap,
					space);
	pthread_mutex_unlock(&trace->lock);
	if (!filled)
		__atomic_store_n(&space->to_space_full, true, __ATOMIC_RELAXED);
	else if (((struct block *)cursor->block)->old_count)
		prefetch_page(block_start(cursor->block));
	return filled;
}

enum fate trace_fate(const struct heap *heap, uintptr_t *address)
{
	struct object object;
	const struct block *block;

	if (!slot_find(heap, *address, &object) ||
	    !is_marked(object.block, object.slot))
		return FATE_DROPPED;
	block = object.block;
	if (block->action == ACTION_EVACUATE)
		*address += forwarded(block, object.slot, object.start) -
			    object.start;
	return block_may_be_reprieved(heap, block) &&
			       !bitmap_test(block_reached(block), object.slot) ?
		       FATE_YOUNG :
		       FATE_OLD;
}
