// SPDX-License-Identifier: MIT
#include "heap/sweep.h"

#include <string.h>

#include "backend/backend.h"
#include "base/settings.h"
#include "heap/mesh.h"
#include "heap/reprieve.h"
#include "heap/tenure.h"

/* Fuller than this, in sixteenths, a block's holes do not repay taking it. */
#define RECYCLABLE_BELOW 14
#define MANY_HOLES_BELOW 9
/* Below this, they are as good as a free page, which survivors would spoil. */
#define MOSTLY_HOLES_BELOW 5

struct sweep {
	struct heap *heap;
	bool all;
	struct chunk *chunk;
	/* Pages of the chunk, by what becomes of them. */
	uint64_t freed[PAGE_SET_WORDS];
	uint64_t still_young[PAGE_SET_WORDS];
};

/* Slots that were allocated or were evacuated from, and did not stay. */
static void poison(const struct block *block)
{
	const uint64_t *allocated = block_allocated(block);
	size_t size = block_object_size(block);

	for (size_t slot = 0; slot < block->slot_count; slot++) {
		if (bitmap_test(allocated, slot) !=
		    bitmap_test(block->marked, slot))
			memset((void *)(block_start(block) + slot * size),
			       POISON_BYTE, size);
	}
}

static void learn_survival(struct heap *heap, const struct block *block)
{
	const uint64_t *allocated = block_allocated(block);
	struct space *space = block->space;
	size_t young_slots = block->slot_count - block->old_count;
	size_t reached = 0, used = 0;

	for (size_t word = 0; word * 64 < block->slot_count; word++) {
		if (block->marked[word])
			reached += count_bits(block->marked[word]);
		used += count_bits(block->marked[word] | allocated[word]);
	}
	heap_activate(heap, space);
	space->young_slots += young_slots;
	space->young_objects += excess(used, block->old_count);
	if (reached > block->old_count) {
		space->slots_in_surviving_blocks += young_slots;
		space->survivors += reached - block->old_count;
	}
}

/* Makes the marked slots the allocated ones, and returns how many they are. */
static size_t settle_slots(struct block *block)
{
	uint64_t *allocated = block_allocated(block);
	size_t kept = 0;

	for (size_t word = 0; word * 64 < block->slot_count; word++) {
		uint64_t marked = block->marked[word] & allocated[word];

		block->marked[word] = marked;
		allocated[word] = marked;
		if (marked)
			kept += count_bits(marked);
	}
	return kept;
}

/* After settle_slots(): makes the reprieved young again, and counts them. */
static size_t unmark_reprieved(struct block *block)
{
	const uint64_t *reached = block_reached(block);
	size_t count = 0;

	for (size_t word = 0; word * 64 < block->slot_count; word++) {
		count += count_bits(block->marked[word] & ~reached[word]);
		block->marked[word] &= reached[word];
	}
	return count;
}

void heap_withdraw_holes(struct heap *heap)
{
	spaces_withdraw_holes(heap);
	heap->sparse_hole_bytes = 0;
	heap->meshed_blocks = 0;
	heap->meshed_live_bytes = 0;
}

static enum hole_grade grade_of(const struct heap *heap,
				const struct block *block)
{
	if (!heap->ambiguous ||
	    !share_below(block->old_count, block->slot_count, MANY_HOLES_BELOW))
		return HOLES_FEW;
	return share_below(block->old_count, block->slot_count,
			   MOSTLY_HOLES_BELOW) ?
		       HOLES_MOSTLY :
		       HOLES_MANY;
}

void heap_offer_holes(struct heap *heap, struct block *block)
{
	if (block->action != ACTION_NONE || block_is_large(block))
		return;
	if (block_is_meshed(block)) {
		heap->meshed_blocks++;
		heap->meshed_live_bytes +=
			(size_t)block->old_count * block->slot_size;
		return;
	}
	if (share_below(block->old_count, block->slot_count, RECYCLABLE_BELOW))
		space_offer(block->space, block, grade_of(heap, block));
	if (share_below(block->old_count, block->slot_count, SPARSE_BELOW))
		heap->sparse_hole_bytes +=
			(size_t)(block->slot_count - block->old_count) *
			block->slot_size;
}

/*
 * Returns whether the block still holds an object or a cursor. It is left with
 * an action if it is still young.
 */
static bool sweep_block(struct sweep *sweep, struct block *block)
{
	size_t old_count = sweep->all ? 0 : block->old_count;
	struct space *space = block->space;
	size_t kept, young = 0;

	/* Only a minor collection tells young survivors from old ones. */
	if (!sweep->all && block->action != ACTION_NONE)
		learn_survival(sweep->heap, block);
	kept = settle_slots(block);
	if (unlikely(block_may_be_reprieved(sweep->heap, block)))
		young = unmark_reprieved(block);
	if (kept || block->action == ACTION_MARK_HELD) {
		(space->domain ? space->domain : &sweep->heap->own_domain)
			->occupied = true;
		if (!sweep->all && kept > old_count && !block_is_large(block)) {
			heap_activate(sweep->heap, space);
			space->sample = block;
		}
	}
	block->old_count = (uint16_t)(kept - young);
	sweep->heap->old_bytes[block->space->kind] +=
		(block->old_count - old_count) * block_object_size(block);
	if (block->action == ACTION_MARK_HELD)
		return true;
	block->action = young ? ACTION_MARK : ACTION_NONE;
	if (kept) {
		heap_offer_holes(sweep->heap, block);
		return true;
	}
	if (backend->mesh && block_is_meshed(block))
		mesh_leave(sweep->heap, block);
	block->space = NULL;
	return false;
}

/* Returns the page after the block. */
static size_t sweep_page(struct sweep *sweep, size_t page)
{
	struct block *block = &sweep->chunk->blocks[page];
	size_t pages;

	if (!block->space) {
		bitmap_set(sweep->freed, page);
		return page + 1;
	}
	pages = block_pages(block);
	if (unlikely(settings.check))
		poison(block);
	if (sweep_block(sweep, block)) {
		if (block->action != ACTION_NONE)
			bitmap_fill(sweep->still_young, page, pages, true);
		else if (!sweep->all && !block_is_large(block) &&
			 grade_of(sweep->heap, block) == HOLES_MOSTLY)
			bitmap_fill(sweep->chunk->refilling, page, pages, true);
		return page + pages;
	}
	for (size_t back = 1; back < pages; back++)
		block[back].back = 0;
	/* Left unused until the next sweep, a stale pointer to it shows. */
	bitmap_fill(settings.check ? sweep->still_young : sweep->freed, page,
		    pages, true);
	return page + pages;
}

/* Its first chunk comes first, and the others follow what became of that. */
static void sweep_huge(struct sweep *sweep, const uint64_t *pages)
{
	struct chunk *chunk = sweep->chunk;

	if (chunk->huge == chunk->blocks)
		sweep_block(sweep, chunk->huge);
	if (chunk->huge->action != ACTION_NONE)
		memcpy(sweep->still_young, pages, sizeof(sweep->still_young));
	if (chunk->huge->space)
		return;
	memcpy(sweep->freed, pages, sizeof(sweep->freed));
	chunk->huge = NULL;
	chunk_publish(chunk, sweep->heap);
}

static void sweep_chunk(struct heap *heap, struct chunk *chunk, bool all)
{
	struct sweep sweep = { .heap = heap, .all = all, .chunk = chunk };
	uint64_t pages[PAGE_SET_WORDS];
	uint64_t any_tracked = 0, any_young = 0;

	for (size_t word = 0; word < PAGE_SET_WORDS; word++)
		pages[word] = all ? ~chunk->free[word] : chunk->young[word];
	if (chunk->huge) {
		sweep_huge(&sweep, pages);
	} else {
		for (struct run run = { 0, 0 };
		     bitmap_next_run(pages, CHUNK_PAGES, &run);) {
			while (run.first < run.end)
				run.first = sweep_page(&sweep, run.first);
		}
	}

	if (backend->mesh)
		mesh_release(heap, chunk, sweep.freed);

	/* The allocator, or the collector, may have written any page that stays. */
	for (size_t word = 0; word < PAGE_SET_WORDS; word++) {
		if (chunk->kind == CHUNK_POINTERS) {
			chunk->tracked[word] |= pages[word];
			chunk->dirty[word] |= pages[word];
		}
		chunk->young[word] = sweep.still_young[word];
		any_young |= chunk->young[word];
		any_tracked |= chunk->tracked[word] & ~sweep.freed[word];
	}
	heap_free_pages(heap, chunk, sweep.freed);
	chunk->has_young = any_young;
	chunk->has_tracked = any_tracked;
	chunk->has_dirty = any_tracked;
	chunk->vacating = false;
	chunk->spared = false;
	chunk->tenured &= !all;
	if (all && heap->reprieving)
		os_discard(chunk->reached, sizeof(chunk->reached));
}

static void finish_space(struct space *space)
{
	if (space->survivors)
		space->survives_sparsely = share_below(
			space->survivors, space->slots_in_surviving_blocks,
			SPARSE_BELOW);
	if (space->young_slots)
		space->survives_mostly = space->survivors >
					 space->young_slots / 2;
	space->young_slots = 0;
	space->slots_in_surviving_blocks = 0;
	space->young_objects = 0;
	space->survivors = 0;
	space->sample = NULL;
	space->active = false;
}

void heap_sweep(struct heap *heap, bool all)
{
	if (all) {
		memset(heap->old_bytes, 0, sizeof(heap->old_bytes));
		heap_withdraw_holes(heap);
	}
	heap_for_each_chunk(heap, chunk) {
		/* A huge object's spare chunks have no young page, but die with it. */
		if (all || chunk->has_young ||
		    (chunk->huge && !chunk->huge->space))
			sweep_chunk(heap, chunk, all);
	}
	spaces_drop_to_space(heap);
	if (!all)
		tenure_learn(heap, heap->active_spaces);
	for (; heap->active_spaces;
	     heap->active_spaces = heap->active_spaces->next_active)
		finish_space(heap->active_spaces);
	heap->tenure.has_blocks = false;
	heap->reprieving = false;
	heap->young_bytes = 0;
	heap_restart_searches(heap);
}
