// SPDX-License-Identifier: MIT
#include "heap/allocator.h"

#include <string.h>

#include "base/pool.h"
#include "base/settings.h"

/* Enough that markers seldom take the lock, few enough to waste little. */
#define TO_SPACE_RUN_PAGES 16

bool allocator_reserve(struct allocator *allocator, size_t key)
{
	size_t count = (size_t)1 << log2_ceiling(key + 1);
	struct gca_cursor *cursors;

	if (key < allocator->cursor_count)
		return true;
	cursors = pool_grow(allocator->cursors,
			    allocator->cursor_count * sizeof(*cursors),
			    count * sizeof(*cursors));
	if (!cursors)
		return false;
	allocator->cursors = cursors;
	allocator->cursor_count = count;
	return true;
}

static void cursor_start(struct gca_cursor *cursor, struct block *block)
{
	*cursor = (struct gca_cursor){ .block = block,
				       .slot_size = block->slot_size };
}

static struct block *block_from_spare(struct span *spare, struct space *space)
{
	size_t page = spare->pages.first;

	if (run_length(spare->pages) < space->block_pages)
		return NULL;
	spare->pages.first += space->block_pages;
	return space_start_block(space, spare->chunk, page, space->block_pages);
}

/* Under the lock. A longer block bypasses @spare, whose rest it would strand. */
static struct block *take_free_block(struct heap *heap, struct space *space,
				     struct span *spare, size_t run_pages)
{
	struct span own;

	if (space->block_pages > 1) {
		spare = &own;
		run_pages = space->block_pages;
	}
	if (!heap_take_pages(heap, space->kind, space->block_pages, run_pages,
			     spare)) {
		*spare = (struct span){ 0 };
		return NULL;
	}
	heap->young_bytes += run_length(spare->pages) * PAGE_BYTES;
	return block_from_spare(spare, space);
}

/* Under the lock. */
static struct block *take_recyclable_block(struct heap *heap,
					   struct space *space)
{
	struct block *block = space->recyclable;

	if (!block)
		return NULL;
	/* Relaxed: those who peek take the lock before they rely on it. */
	__atomic_store_n(&space->recyclable, block->next, __ATOMIC_RELAXED);
	__builtin_prefetch(block->next);
	span_make_young((struct span){
		block_chunk(block),
		{ block->page, block->page + space->block_pages } });
	heap->young_bytes += (size_t)(block->slot_count - block->old_count) *
			     block->slot_size;
	return block;
}

/*
 * Filling a hole dirties a tracked page, which is worth it only for objects
 * that will stay. The loads are relaxed: a stale answer is just a worse choice.
 */
static bool prefers_holes(const struct heap *heap, const struct space *space)
{
	return __atomic_load_n(&space->recyclable, __ATOMIC_RELAXED) &&
	       !settings.check &&
	       (!heap->tracking || space->kind == CHUNK_DATA ||
		space->survives_mostly ||
		__atomic_load_n(&heap->used_pages, __ATOMIC_RELAXED) >=
			heap->crowded_pages);
}

static struct block *take_block(struct allocator *allocator, struct heap *heap,
				struct space *space)
{
	struct span *spare = &allocator->spare[space->kind];
	struct block *block;

	if (prefers_holes(heap, space))
		return take_recyclable_block(heap, space);
	block = block_from_spare(spare, space);
	if (block)
		return block;
	/* A thread that allocates little takes little. */
	allocator->run_pages =
		clamp_size(2 * allocator->run_pages, 1, heap->run_pages);
	block = take_free_block(heap, space, spare, allocator->run_pages);
	return block ? block : take_recyclable_block(heap, space);
}

static bool is_worth_evacuating(const struct heap *heap,
				const struct block *block)
{
	return !heap->ambiguous &&
	       (settings.check || (heap->tracking && !block->old_count &&
				   block->space->survives_sparsely));
}

enum allocation allocator_next_block(struct allocator *allocator,
				     struct heap *heap, size_t key)
{
	struct gca_cursor *cursor = &allocator->cursors[key];
	struct block *block = cursor->block;
	struct space *space = block ? block->space : NULL;

	block = space && !prefers_holes(heap, space) ?
			block_from_spare(&allocator->spare[space->kind],
					 space) :
			NULL;
	if (!block) {
		bool over_budget;

		pthread_mutex_lock(&heap->lock);
		over_budget = heap->young_bytes >= heap->young_budget;
		if (!space)
			space = space_get(heap, key);
		if (space && !over_budget)
			block = take_block(allocator, heap, space);
		pthread_mutex_unlock(&heap->lock);
		if (!block)
			return over_budget ? OVER_BUDGET : OUT_OF_MEMORY;
	}
	block->action = is_worth_evacuating(heap, block) ? ACTION_EVACUATE :
							   ACTION_MARK;
	cursor_start(cursor, block);
	/* Holes are filled too haltingly for the CPU to see the pattern. */
	if (block->old_count)
		prefetch_page(block_start(block));
	return ALLOCATED;
}

bool cursor_refill_to_space(struct gca_cursor *cursor, struct span *spare,
			    struct heap *heap, struct space *space)
{
	do {
		struct block *block = take_recyclable_block(heap, space);

		if (!block)
			block = block_from_spare(spare, space);
		if (!block)
			block = take_free_block(heap, space, spare,
						TO_SPACE_RUN_PAGES);
		if (!block)
			return false;
		cursor_start(cursor, block);
	} while (!cursor_advance(cursor));
	return true;
}

/* Says whether the slots that the cursor has yet to hand out are allocated. */
static void set_unused_slots(const struct gca_cursor *cursor, bool allocated)
{
	const struct block *block = cursor->block;
	uintptr_t start = block_start(block);
	size_t first = block_slot_at(block, (uintptr_t)cursor->next - start);
	size_t end = block_slot_at(block, (uintptr_t)cursor->limit - start);

	bitmap_fill(block_allocated(block), first, end - first, allocated);
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
	for (size_t key = 0; key < allocator->cursor_count; key++) {
		struct gca_cursor *cursor = &allocator->cursors[key];
		struct block *block = cursor->block;

		if (!block)
			continue;
		set_unused_slots(cursor, false);
		if (interrupted && !cursor_is_empty(cursor)) {
			block->action = ACTION_MARK_HELD;
			continue;
		}
		allocator_count(allocator, cursor->next - cursor->limit);
		/* An interrupted thread may have read one of the two already. */
		cursor->next = cursor->limit;
		cursor->block = NULL;
	}
	/* The pages are young and hold no block, so the sweep frees them. */
	memset(allocator->spare, 0, sizeof(allocator->spare));
	allocator->run_pages /= 4;
}

void allocator_resume(struct allocator *allocator)
{
	for (size_t key = 0; key < allocator->cursor_count; key++) {
		const struct gca_cursor *cursor = &allocator->cursors[key];
		struct block *block = cursor->block;

		if (block) {
			set_unused_slots(cursor, true);
			block->action = ACTION_MARK;
		}
	}
}

void allocator_destroy(struct allocator *allocator)
{
	pool_free(allocator->cursors,
		  allocator->cursor_count * sizeof(*allocator->cursors));
	pool_free(allocator->freed,
		  allocator->freed_count * sizeof(*allocator->freed));
	*allocator = (struct allocator){ 0 };
}
