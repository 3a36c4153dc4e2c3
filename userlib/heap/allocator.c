// SPDX-License-Identifier: MIT
#include "heap/allocator.h"

#include <string.h>

#include "base/pool.h"
#include "base/records.h"
#include "base/settings.h"

/* Enough that markers seldom take the lock, few enough to waste little. */
#define TO_SPACE_RUN_PAGES 16

bool allocator_reserve(struct allocator *allocator, size_t key)
{
	struct cursor_table *table = &allocator->table;

	return pool_reserve(&table->cursors, &table->count, key,
			    sizeof(*table->cursors));
}

static struct cursor_table *other_table(struct allocator *allocator,
					struct domain *domain)
{
	const struct map_entry *entry =
		map_find(&allocator->other_tables, (uintptr_t)domain);

	return entry ? (struct cursor_table *)entry->value : NULL;
}

bool allocator_enter(struct allocator *allocator, struct domain *domain)
{
	struct cursor_table *left =
		other_table(allocator, allocator->table.domain);
	struct cursor_table *entered;

	if (left)
		*left = allocator->table;
	else if (records_add(&allocator->other_tables,
			     (uintptr_t)allocator->table.domain,
			     &allocator->table, sizeof(*left)))
		return false;
	allocator->table = (struct cursor_table){ .domain = domain };
	entered = other_table(allocator, domain);
	if (entered) {
		allocator->table = *entered;
		*entered = (struct cursor_table){ .domain = domain };
	}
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

/* Under the lock. A longer block bypasses the spare pages, whose rest it would strand. */
static struct block *take_free_block(struct heap *heap, struct space *space,
				     struct span *spares, size_t run_pages)
{
	size_t pool = space_pool(space);
	struct span own, *spare = &spares[pool];

	if (space->block_pages > 1) {
		spare = &own;
		run_pages = space->block_pages;
	}
	if (!heap_take_pages(heap, pool, space->block_pages, run_pages,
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
	struct block **list = &space->recyclable[HOLE_GRADES - 1], *block;

	while (!*list && list > space->recyclable)
		list--;
	block = *list;
	if (!block)
		return NULL;
	/* Relaxed: those who peek take the lock before they rely on it. */
	__atomic_store_n(list, block->next, __ATOMIC_RELAXED);
	__builtin_prefetch(block->next);
	span_make_young((struct span){
		block_chunk(block),
		{ block->page, block->page + space->block_pages } });
	heap->young_bytes += (size_t)(block->slot_count - block->old_count) *
			     block->slot_size;
	return block;
}

/* Relaxed, like the other loads without the lock: a stale answer is just a worse choice. */
static bool has_holes(const struct space *space, enum hole_grade grade)
{
	return __atomic_load_n(&space->recyclable[grade], __ATOMIC_RELAXED);
}

/* Filling a hole dirties a tracked page, which is worth it for objects that stay. */
static bool prefers_holes(const struct heap *heap, const struct space *space)
{
	if (settings.check)
		return false;
	if (has_holes(space, HOLES_MOSTLY))
		return true;
	return (has_holes(space, HOLES_FEW) || has_holes(space, HOLES_MANY)) &&
	       (!heap->tracking || space->survives_mostly ||
		(space->kind == CHUNK_DATA && !heap->ambiguous) ||
		__atomic_load_n(&heap->used_pages, __ATOMIC_RELAXED) >=
			heap->crowded_pages);
}

static struct block *take_block(struct allocator *allocator, struct heap *heap,
				struct space *space)
{
	struct block *block;

	if (prefers_holes(heap, space))
		return take_recyclable_block(heap, space);
	block = block_from_spare(&allocator->spare[space_pool(space)], space);
	if (block)
		return block;
	/* A thread that allocates little takes little. */
	allocator->run_pages =
		clamp_size(2 * allocator->run_pages, 1, heap->run_pages);
	block = take_free_block(heap, space, allocator->spare,
				allocator->run_pages);
	return block ? block : take_recyclable_block(heap, space);
}

static enum block_action choose_action(struct heap *heap,
				       const struct block *block)
{
	if (heap->ambiguous || (!heap->tracking && !settings.check))
		return ACTION_MARK;
	if (settings.check)
		return ACTION_EVACUATE;
	if (space_pool(block->space) >= CHUNK_KINDS) {
		__atomic_store_n(&heap->tenure.has_blocks, true,
				 __ATOMIC_RELAXED);
		return ACTION_TENURE;
	}
	return !block->old_count && block->space->survives_sparsely ?
		       ACTION_EVACUATE :
		       ACTION_MARK;
}

static void zero_holes(const struct block *block)
{
	const uint64_t *allocated = block_allocated(block);
	size_t size = block->slot_size, count = block->slot_count;

	/* Holes are too haphazard for the CPU to see the pattern. */
	if (block->old_count)
		prefetch_page(block_start(block));
	for (size_t first, end = 0; end < count;) {
		first = bitmap_find(allocated, count, end, false);
		end = bitmap_find(allocated, count, first, true);
		memset((char *)block_start(block) + first * size, 0,
		       (end - first) * size);
	}
}

enum allocation allocator_next_block(struct allocator *allocator,
				     struct heap *heap, size_t key)
{
	struct gca_cursor *cursor = &allocator->table.cursors[key];
	struct block *block = cursor->block;
	struct space *space = block ? block->space : NULL;

	block = space && !prefers_holes(heap, space) ?
			block_from_spare(&allocator->spare[space_pool(space)],
					 space) :
			NULL;
	if (!block) {
		bool over_budget;

		pthread_mutex_lock(&heap->lock);
		over_budget = heap->young_bytes >= heap->young_budget;
		if (!space)
			space = space_get(heap, allocator->table.domain, key);
		if (space && !over_budget)
			block = take_block(allocator, heap, space);
		pthread_mutex_unlock(&heap->lock);
		if (!block)
			return over_budget ? OVER_BUDGET : OUT_OF_MEMORY;
	}
	block->action = (uint8_t)choose_action(heap, block);
	cursor_start(cursor, block);
	zero_holes(block);
	return ALLOCATED;
}

bool cursor_refill_to_space(struct gca_cursor *cursor, struct span *spares,
			    struct heap *heap, struct space *space)
{
	heap_activate(heap, space);
	do {
		struct block *block = take_recyclable_block(heap, space);

		if (!block)
			block = block_from_spare(&spares[space_pool(space)],
						 space);
		if (!block)
			block = take_free_block(heap, space, spares,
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

static void retire_table(struct allocator *allocator,
			 const struct cursor_table *table, bool interrupted)
{
	for (size_t key = 0; key < table->count; key++) {
		struct gca_cursor *cursor = &table->cursors[key];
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
}

static void free_table(const struct cursor_table *table)
{
	pool_free(table->cursors, table->count * sizeof(*table->cursors));
}

static void drop_other_tables(struct allocator *allocator)
{
	map_for_each(&allocator->other_tables, entry)
		free_table((struct cursor_table *)entry->value);
	records_destroy(&allocator->other_tables, sizeof(struct cursor_table));
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
	retire_table(allocator, &allocator->table, interrupted);
	map_for_each(&allocator->other_tables, entry)
		retire_table(allocator, (struct cursor_table *)entry->value,
			     false);
	drop_other_tables(allocator);
	/* The pages are young and hold no block, so the sweep frees them. */
	memset(allocator->spare, 0, sizeof(allocator->spare));
	allocator->run_pages /= 4;
}

void allocator_resume(struct allocator *allocator)
{
	for (size_t key = 0; key < allocator->table.count; key++) {
		const struct gca_cursor *cursor =
			&allocator->table.cursors[key];
		struct block *block = cursor->block;

		if (block) {
			set_unused_slots(cursor, true);
			zero_holes(block);
			block->action = ACTION_MARK;
		}
	}
}

void allocator_destroy(struct allocator *allocator)
{
	free_table(&allocator->table);
	drop_other_tables(allocator);
	pool_free(allocator->freed,
		  allocator->freed_count * sizeof(*allocator->freed));
	*allocator = (struct allocator){ 0 };
}
