// SPDX-License-Identifier: MIT
/*
 * The first sparse blocks of a space stay, and their holes take the objects of
 * the rest. So evacuation needs no free page, and empties the last chunks.
 */
#include "heap/condemn.h"

#include <string.h>

/* In sixteenths of a block. */
#define LOOSE_BELOW 15

/* A compaction empties chunks that use less than this. */
#define VACATE_BELOW_PAGES (CHUNK_PAGES / 4)

static bool is_sparse(const struct chunk *chunk, const struct block *block,
		      enum evacuation evacuation)
{
	return block->old_count && !chunk->vacating &&
	       !block_is_meshed(block) && block->action != ACTION_MARK_HELD &&
	       (evacuation == EVACUATE_SPARSE ||
		evacuation == EVACUATE_LOOSE) &&
	       share_below(block->old_count, block->slot_count,
			   evacuation == EVACUATE_LOOSE ? LOOSE_BELOW :
							  SPARSE_BELOW);
}

static void count_sparse(struct chunk *chunk, enum evacuation evacuation)
{
	chunk_for_each_block(chunk, block) {
		if (is_sparse(chunk, block, evacuation))
			block->space->unplaced += block->old_count;
	}
}

static enum block_action choose_action(const struct chunk *chunk,
				       struct block *block,
				       enum evacuation evacuation)
{
	struct space *space = block->space;

	if (block->action == ACTION_MARK_HELD)
		return ACTION_MARK_HELD;
	if (chunk->huge)
		return ACTION_MARK;
	if (evacuation == EVACUATE_ALL || chunk->vacating ||
	    block->action == ACTION_EVACUATE)
		return ACTION_EVACUATE;
	if (evacuation == EVACUATE_LOOSE && block_is_meshed(block))
		return ACTION_EVACUATE;
	if (!is_sparse(chunk, block, evacuation))
		return ACTION_MARK;
	if (!space->unplaced)
		return ACTION_EVACUATE;
	space->unplaced = excess(space->unplaced, block->slot_count);
	space_offer(space, block, HOLES_FEW);
	return ACTION_MARK;
}

void heap_condemn(struct heap *heap, enum evacuation evacuation)
{
	/* Other holes are better left: an ordinary collection writes few pages. */
	spaces_withdraw_holes(heap);
	heap_for_each_chunk(heap, chunk) {
		chunk->vacating = evacuation == EVACUATE_LOOSE &&
				  heap->chunk_count > CHUNK_KINDS &&
				  !chunk_is_empty(chunk) &&
				  CHUNK_PAGES - chunk->free_count <
					  VACATE_BELOW_PAGES;
		if (evacuation != EVACUATE_NONE)
			count_sparse(chunk, evacuation);
	}
	heap_for_each_chunk(heap, chunk) {
		chunk_for_each_block(chunk, block) {
			block->action = (uint8_t)choose_action(chunk, block,
							       evacuation);
			memset(block->marked, 0, sizeof(block->marked));
		}
	}
}
