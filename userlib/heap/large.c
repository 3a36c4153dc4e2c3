// SPDX-License-Identifier: MIT
#include "heap/large.h"

#include <string.h>

#include "backend/backend.h"

/* A huge object that is resized may be again: it keeps this much address space. */
#define SPARE_FACTOR 2

/* Steps through pages that are counted from the start of a large object. */
static bool next_span(const struct block *block, struct run *pages,
		      struct span *span)
{
	size_t first = block->page + pages->first;
	size_t count =
		min_size(run_length(*pages), CHUNK_PAGES - first % CHUNK_PAGES);

	*span = (struct span){ block_chunk(block) + first / CHUNK_PAGES,
			       { first % CHUNK_PAGES,
				 first % CHUNK_PAGES + count } };
	pages->first += count;
	return count;
}

static void link_pages(struct block *block, struct run pages, bool linked)
{
	if (block_chunk(block)->huge)
		return;
	for (size_t page = pages.first; page < pages.end; page++)
		block[page].back = linked ? (uint16_t)page : 0;
}

static void shrink(struct heap *heap, struct block *block, struct run pages)
{
	struct span span;

	link_pages(block, pages, false);
	while (next_span(block, &pages, &span)) {
		uint64_t freed[PAGE_SET_WORDS] = { 0 };

		bitmap_fill(freed, span.pages.first, run_length(span.pages),
			    true);
		heap_free_pages(heap, span.chunk, freed);
	}
}

/* Pages that are not resident are zero already, and may never be touched. */
static void zero_resident(struct span span)
{
	struct run run = { .end = span.pages.first };

	while (bitmap_next_run(span.chunk->resident, span.pages.end, &run))
		memset((void *)chunk_page_address(span.chunk, run.first), 0,
		       run_length(run) * PAGE_BYTES);
}

/*
 * Adds @pages, which are free, to the object; all or none. They are zeroed and
 * backed, but for the object's first @incoming pages, which will be replaced.
 */
static bool grow(struct heap *heap, struct block *block, struct run pages,
		 size_t incoming)
{
	struct run rest = pages, added = { pages.first, pages.first };
	struct span span;

	while (next_span(block, &rest, &span)) {
		if (rest.first <= incoming) {
			heap_adopt_pages(heap, span);
		} else {
			zero_resident(span);
			if (!heap_claim_pages(heap, span)) {
				shrink(heap, block, added);
				return false;
			}
		}
		added.end = rest.first;
		if (!block->old_count) {
			span_make_young(span);
		} else if (span.chunk->kind == CHUNK_POINTERS) {
			bitmap_fill(span.chunk->tracked, span.pages.first,
				    run_length(span.pages), true);
			span.chunk->has_tracked = true;
		}
	}
	link_pages(block, pages, true);
	return true;
}

/* Empty chunks of the heap's own are better than new ones: they are backed. */
static struct chunk *take_chunks(struct heap *heap, size_t count)
{
	struct chunk *first = NULL;

	heap_for_each_chunk(heap, chunk) {
		if (!chunk_is_empty(chunk))
			first = NULL;
		else if (!first ||
			 chunk->base != chunk->previous->base + CHUNK_BYTES)
			first = chunk;
		if (first && chunk == first + count - 1)
			return first;
	}
	return heap_add_chunks(heap, count);
}

static void give_over(struct heap *heap, struct chunk *chunks, size_t count,
		      struct block *huge)
{
	for (size_t i = 0; i < count; i++) {
		chunks[i].huge = huge;
		if (huge)
			chunks[i].kind = huge->space->kind;
		chunk_publish(&chunks[i], heap);
	}
}

static struct block *allocate_huge(struct heap *heap, struct space *space,
				   size_t pages, size_t incoming)
{
	size_t count =
		divide_up(incoming ? SPARE_FACTOR * pages : pages, CHUNK_PAGES);
	struct chunk *chunks = take_chunks(heap, count);
	struct block *block;

	if (!chunks) {
		count = divide_up(pages, CHUNK_PAGES);
		chunks = take_chunks(heap, count);
	}
	if (!chunks)
		return NULL;
	block = space_start_block(space, chunks, 0, 1);
	give_over(heap, chunks, count, block);
	if (grow(heap, block, (struct run){ 0, pages }, incoming))
		return block;
	give_over(heap, chunks, count, NULL);
	block->space = NULL;
	return NULL;
}

struct block *large_allocate(struct heap *heap, struct space *space,
			     size_t bytes, const struct block *source)
{
	size_t pages = divide_up(bytes, PAGE_BYTES);
	size_t incoming = source && block_chunk(source)->huge ?
				  source->bytes / PAGE_BYTES :
				  0;
	struct block *block = NULL;
	struct span span;

	/* The source gives up these pages as they arrive. */
	heap->limit_pages += incoming;
	if (pages <= CHUNK_PAGES) {
		if (heap_take_pages(heap, space->kind, pages, pages, &span))
			block = space_start_block(space, span.chunk,
						  span.pages.first, pages);
	} else if (heap->used_pages + pages <= heap->limit_pages) {
		block = allocate_huge(heap, space, pages, incoming);
	}
	heap->limit_pages -= incoming;
	if (!block)
		return NULL;
	block->bytes = align_up(bytes, WORD_BYTES);
	block->slot_count = 1;
	*block_allocated(block) = 1;
	heap->young_bytes += pages * PAGE_BYTES;
	return block;
}

/* The rest of the last page too, so that growing into it needs no zeroing. */
static void zero_from(const struct block *block, size_t offset)
{
	memset((void *)(block_start(block) + offset), 0,
	       block_pages(block) * PAGE_BYTES - offset);
}

void large_zero(const struct block *block, size_t offset)
{
	if (!block_chunk(block)->huge &&
	    !(block->space->layout->flags & TYPE_UNCLEARED))
		zero_from(block, offset);
}

/* Whether a huge object has the addresses for its page number @page. */
static bool covers(const struct heap *heap, const struct block *huge,
		   size_t page)
{
	uintptr_t address = block_start(huge) + page * PAGE_BYTES;

	return address <= ADDRESS_MASK && page_of(heap, address) == huge;
}

static bool can_grow(const struct heap *heap, struct block *block,
		     struct run pages)
{
	const struct chunk *chunk = block_chunk(block);
	size_t end = block->page + pages.end;

	if (heap->used_pages + run_length(pages) > heap->limit_pages)
		return false;
	if (chunk->huge)
		return covers(heap, block, end - 1);
	return end <= CHUNK_PAGES &&
	       bitmap_find(chunk->free, end, block->page + pages.first,
			   false) == end;
}

static void drop_spare_chunks(struct heap *heap, struct block *block,
			      size_t pages)
{
	struct chunk *first = block_chunk(block);
	size_t index = divide_up(SPARE_FACTOR * pages, CHUNK_PAGES);

	for (; first->huge && covers(heap, block, index * CHUNK_PAGES); index++)
		give_over(heap, &first[index], 1, NULL);
}

void large_free(struct heap *heap, struct block *block)
{
	struct chunk *chunk = block_chunk(block);
	size_t pages = block_pages(block);

	if (block->old_count)
		heap->old_bytes[block->space->kind] -= block->bytes;
	else
		heap->young_bytes =
			excess(heap->young_bytes, pages * PAGE_BYTES);
	shrink(heap, block, (struct run){ 0, pages });
	drop_spare_chunks(heap, block, 1);
	block->space = NULL;
	block->action = ACTION_NONE;
	if (chunk->huge)
		give_over(heap, chunk, 1, NULL);
	heap_restart_searches(heap);
}

bool large_resize(struct heap *heap, struct block *block, size_t bytes)
{
	struct run pages = { block_pages(block), divide_up(bytes, PAGE_BYTES) };
	size_t size = align_up(bytes, WORD_BYTES);
	bool shrinking = bytes <= block->bytes;

	if (pages.end > pages.first) {
		if (!can_grow(heap, block, pages) ||
		    !grow(heap, block, pages, 0))
			return false;
		heap->young_bytes += run_length(pages) * PAGE_BYTES;
	} else {
		shrink(heap, block, (struct run){ pages.end, pages.first });
		drop_spare_chunks(heap, block, pages.end);
	}
	if (block->old_count)
		heap->old_bytes[block->space->kind] += size - block->bytes;
	heap->bytes_allocated += excess(size, block->bytes);
	block->bytes = size;
	if (shrinking)
		zero_from(block, bytes);
	return true;
}

/* Returns how many of the bytes it remapped. */
static size_t transfer(struct heap *heap, uintptr_t to, uintptr_t from,
		       size_t bytes)
{
	size_t moved = 0;

	if (backend->move && bytes >= backend->least_move)
		moved = backend->move(to, from, align_down(bytes, PAGE_BYTES));
	memcpy((void *)(to + moved), (void *)(from + moved), bytes - moved);
	heap->bytes_remapped += moved;
	return moved;
}

void large_transfer(struct heap *heap, struct block *to, struct block *from)
{
	uintptr_t target = block_start(to), source = block_start(from);
	size_t end = from->bytes;

	if (!block_chunk(from)->huge) {
		transfer(heap, target, source, end);
		return;
	}
	/* Giving up a chunk at a time, the object never takes twice its size. */
	while (end) {
		size_t first = align_down(end - 1, CHUNK_BYTES);
		size_t moved = transfer(heap, target + first, source + first,
					end - first);
		uint64_t released = heap->bytes_released;

		/* With a page left, a field that still points here is valid. */
		large_resize(heap, from, max_size(first, PAGE_BYTES));
		heap_release_free_pages(heap, block_chunk(from) +
						      first / CHUNK_BYTES);
		heap->bytes_released =
			released +
			excess(heap->bytes_released - released, moved);
		end = first;
	}
}
