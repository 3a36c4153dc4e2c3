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

/* Slots count as allocated from here on, so the fast path records nothing. */
static bool cursor_fill(struct gca_cursor *cursor, struct block *block,
			size_t first_slot)
{
	for (size_t first = first_slot; first < block->slot_count;
	     first += 64) {
		uint64_t *allocated = &block_allocated(block)[first / 64];
		uint64_t free = ~*allocated &
				low_bits(block->slot_count - first);

		if (!free)
			continue;
		*allocated |= free;
		*cursor = (struct gca_cursor){
			.free = free,
			.base = (char *)block_start(block) +
				first * block->slot_size,
			.block = block,
			.slot_size = block->slot_size,
			.first_slot = (uint32_t)first,
		};
		return true;
	}
	return false;
}

bool cursor_advance(struct gca_cursor *cursor)
{
	return cursor->block &&
	       cursor_fill(cursor, cursor->block, cursor->first_slot + 64);
}

/* Returns the bytes. */
static size_t cursor_zero(const struct gca_cursor *cursor)
{
	size_t total = 0;

	for (uint64_t slots = cursor->free; slots;) {
		/* Adding its lowest bit clears a run and sets the bit above. */
		uint64_t carried = slots + (slots & -slots);
		size_t first = (unsigned int)__builtin_ctzll(slots);
		size_t end = carried ? (unsigned int)__builtin_ctzll(carried) :
				       64;
		size_t bytes = (end - first) * cursor->slot_size;

		memset(cursor->base + first * cursor->slot_size, 0, bytes);
		total += bytes;
		slots &= carried;
	}
	return total;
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

static enum allocation next_block(struct allocator *allocator,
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
	block->action = settings.check ||
					(heap->tracking && !block->old_count &&
					 space->survives_sparsely) ?
				ACTION_EVACUATE :
				ACTION_MARK;
	cursor_fill(cursor, block, 0);
	return ALLOCATED;
}

static void count_allocated(struct allocator *allocator, uint64_t bytes)
{
	__atomic_store_n(&allocator->bytes_allocated,
			 allocator->bytes_allocated + bytes, __ATOMIC_RELAXED);
}

enum allocation allocator_refill(struct allocator *allocator, struct heap *heap,
				 size_t key)
{
	struct gca_cursor *cursor = &allocator->cursors[key];

	if (!cursor_advance(cursor)) {
		enum allocation result = next_block(allocator, heap, key);

		if (result != ALLOCATED)
			return result;
	}
	count_allocated(allocator, cursor_zero(cursor));
	return ALLOCATED;
}

bool cursor_refill_to_space(struct gca_cursor *cursor, struct span *spare,
			    struct heap *heap, struct space *space)
{
	struct block *block = take_recyclable_block(heap, space);

	if (!block)
		block = block_from_spare(spare, space);
	if (!block)
		block = take_free_block(heap, space, spare, TO_SPACE_RUN_PAGES);
	return block && cursor_fill(cursor, block, 0);
}

static uint64_t *allocated_bits(const struct gca_cursor *cursor)
{
	return &block_allocated(cursor->block)[cursor->first_slot / 64];
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
	for (size_t key = 0; key < allocator->cursor_count; key++) {
		struct gca_cursor *cursor = &allocator->cursors[key];
		struct block *block = cursor->block;

		if (!block)
			continue;
		*allocated_bits(cursor) &= ~cursor->free;
		if (interrupted && cursor->free) {
			block->action = ACTION_MARK_HELD;
			continue;
		}
		count_allocated(allocator, -(count_bits(cursor->free) *
					     cursor->slot_size));
		*cursor = (struct gca_cursor){ 0 };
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
			*allocated_bits(cursor) |= cursor->free;
			block->action = ACTION_MARK;
		}
	}
}

void allocator_destroy(struct allocator *allocator, struct heap *heap)
{
	heap->bytes_allocated += allocator->bytes_allocated;
	pool_free(allocator->cursors,
		  allocator->cursor_count * sizeof(*allocator->cursors));
	*allocator = (struct allocator){ 0 };
}
