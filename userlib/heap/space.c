// SPDX-License-Identifier: MIT
#include "heap/space.h"

#include <string.h>

#include "base/pool.h"
#include "heap/heap.h"

#define MAX_BLOCK_PAGES 8
/* A block is as short as it can be while it wastes no more than this part. */
#define WASTE_DIVISOR 16

static size_t choose_block_pages(size_t slot_size)
{
	size_t best = MAX_BLOCK_PAGES;

	for (size_t pages = 1; pages < MAX_BLOCK_PAGES; pages++) {
		size_t waste = pages * PAGE_BYTES % slot_size;

		if (waste <= pages * PAGE_BYTES / WASTE_DIVISOR)
			return pages;
		if (waste * best < best * PAGE_BYTES % slot_size * pages)
			best = pages;
	}
	return best;
}

struct mask_maker {
	uint64_t mask;
	bool raw_is_value, failed;
};

static void add_to_mask(void *context, const struct record *record,
			const struct field *field, uintptr_t at, word_t *first,
			word_t *end)
{
	struct mask_maker *maker = context;

	(void)record;
	(void)at;
	if (field->kind != GCA_FIELD_VALUE &&
	    (field->kind != GCA_FIELD_RAW || !maker->raw_is_value))
		maker->failed = true;
	bitmap_fill(&maker->mask, (uintptr_t)first / WORD_BYTES,
		    (size_t)(end - first), true);
}

static uint64_t make_value_mask(const struct heap *heap,
				const struct space *space)
{
	struct mask_maker maker = { .raw_is_value = heap->encoding.plain };

	if (space->slot_size > MASK_WORDS * WORD_BYTES || space->layout->trace)
		return 0;
	layout_walk(space->layout, 0, space->slot_size, 0, space->slot_size,
		    add_to_mask, &maker);
	return maker.failed ? 0 : maker.mask;
}

static void space_init(struct space *space, const struct heap *heap,
		       struct key_meaning meaning)
{
	const struct layout *layout = meaning.layout;

	space->layout = layout;
	space->kind = layout_has_pointers(layout) ? CHUNK_POINTERS : CHUNK_DATA;
	space->all_values = !layout->tail_offset && !layout->trace &&
			    record_is_dense(&layout->element) &&
			    layout->element.fields->kind == GCA_FIELD_VALUE;
	if (!meaning.slot_size)
		return;
	space->slot_size = (uint16_t)meaning.slot_size;
	space->block_pages = (uint16_t)choose_block_pages(meaning.slot_size);
	space->slot_count =
		(uint16_t)(space->block_pages * PAGE_BYTES / meaning.slot_size);
	/* Rounded up, this divides exactly while offset * size < 2^32. */
	space->reciprocal =
		(uint32_t)divide_up((size_t)1 << 32, meaning.slot_size);
	space->value_mask = make_value_mask(heap, space);
	if (space->block_pages == 1)
		space->cluster_bytes =
			(uint16_t)(space->slot_count * space->slot_size);
	/* A wrong guess this way costs a copy; the other way, a whole nursery. */
	space->survives_sparsely = true;
}

void space_follow_site(struct space *space, const struct heap *heap)
{
	uint32_t node = sites_find(&heap->sites, space->layout->site);

	__atomic_store_n(&space->tenured,
			 node && heap->sites.nodes[node].old &&
				 space->slot_size,
			 __ATOMIC_RELAXED);
}

static struct space *space_create(struct heap *heap, struct domain *domain,
				  size_t key, struct key_meaning meaning)
{
	struct space *space = pool_alloc(sizeof(*space));

	if (!space)
		return NULL;
	space->key = key;
	space->domain = domain == &heap->own_domain ? NULL : domain;
	space_init(space, heap, meaning);
	space_follow_site(space, heap);
	heap->has_within |= space->layout->has_within;
	heap->reads_outside |= layout_reads_outside(space->layout);
	space->next = heap->spaces;
	heap->spaces = space;
	heap->space_count++;
	return space;
}

struct space *space_get(struct heap *heap, struct domain *domain, size_t key)
{
	struct map_entry *entry = map_find(&domain->spaces, key);
	struct key_meaning meaning;
	struct space *space;

	if (entry)
		return (struct space *)entry->value;
	if (!map_grow(&domain->spaces, domain->spaces.count + 1))
		return NULL;
	meaning = layout_of_key(key);
	space = meaning.layout->flags & GCA_IMMUTABLE &&
				domain != &heap->own_domain ?
			space_get(heap, &heap->own_domain, key) :
			space_create(heap, domain, key, meaning);
	if (space)
		map_insert(&domain->spaces, key, (uintptr_t)space);
	return space;
}

static void remove_spaces(struct heap *heap, bool all)
{
	for (struct space **link = &heap->spaces; *link;) {
		struct space *space = *link;

		if (all || (space->domain && space->domain->doomed)) {
			*link = space->next;
			heap->space_count--;
			pool_free(space, sizeof(*space));
		} else {
			link = &space->next;
		}
	}
}

void spaces_remove_doomed(struct heap *heap)
{
	remove_spaces(heap, false);
}

void spaces_destroy(struct heap *heap)
{
	remove_spaces(heap, true);
	map_destroy(&heap->own_domain.spaces);
}

void spaces_withdraw_holes(struct heap *heap)
{
	heap_for_each_space(heap, space)
		memset(space->recyclable, 0, sizeof(space->recyclable));
}

void spaces_drop_to_space(struct heap *heap)
{
	for (struct space *space = heap->active_spaces; space;
	     space = space->next_active) {
		memset(space->to_space, 0, sizeof(space->to_space));
		space->to_space_full = false;
	}
}

struct block *space_start_block(struct space *space, struct chunk *chunk,
				size_t page, size_t pages)
{
	struct block *block = &chunk->blocks[page];

	*block = (struct block){ .space = space,
				 .reciprocal = space->reciprocal,
				 .slot_size = space->slot_size,
				 .slot_count = space->slot_count,
				 .page = (uint16_t)page };
	memset(chunk->allocated[page], 0, sizeof(chunk->allocated[page]));
	for (size_t back = 1; back < pages; back++)
		block[back].back = (uint16_t)back;
	if (unlikely(space->layout->flags & TYPE_IMMORTAL))
		bitmap_set(chunk->immortal, page);
	if (unlikely(layout_reads_outside(space->layout)))
		bitmap_fill(chunk->revisited, page,
			    space->slot_size ? pages : 1, true);
	return block;
}
