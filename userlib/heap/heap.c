// SPDX-License-Identifier: MIT
#include "heap/heap.h"

#include <string.h>

#include "backend/backend.h"
#include "base/limit.h"
#include "heap/region.h"
#include "heap/stock.h"

/* A heap of this size is backed a chunk at a time, and so by huge pages. */
#define WHOLE_CHUNKS_FROM (MIB / PAGE_BYTES)
/* From this size to this part of its limit, another thread backs them ahead. */
#define STOCKED_FROM (12 * MIB / PAGE_BYTES)
#define STOCKED_DIVISOR 2
/* A heap below this size grows only as it must, since there may be thousands. */
#define TIGHT_PAGES 16
/* A cgroup sees only pages that are backed, so few may wait for a touch. */
#define LAZY_DIVISOR 4
/* Free pages that growth never trims: the newest chunk of each kind. */
#define GROWTH_SLACK (CHUNK_KINDS * CHUNK_PAGES)

void heap_init(struct heap *heap, const struct encoding *encoding)
{
	*heap = (struct heap){ .lock = SHORT_LOCK_INITIALIZER,
			       .encoding = *encoding };
}

/* Free pages make way for @pages that are about to be added. */
static void make_way(struct heap *heap, size_t pages)
{
	size_t ceiling =
		max_size(heap->retained_pages,
			 heap->used_pages + GROWTH_SLACK + CHUNK_PAGES);

	heap_trim(heap, excess(ceiling, pages));
}

/* A chunk with pages that are resident already, if one suits the heap. */
static struct chunk *take_backed_chunk(struct heap *heap)
{
	struct chunk *chunk;

	if (heap->resident_pages + WARM_PAGES <=
	    min_size(heap->limit_pages, WHOLE_CHUNKS_FROM))
		return region_take_warm();
	if (heap->resident_pages < STOCKED_FROM ||
	    heap->resident_pages > heap->limit_pages / STOCKED_DIVISOR)
		return NULL;
	chunk = stock_take();
	if (chunk)
		make_way(heap, CHUNK_PAGES);
	return chunk;
}

struct chunk *heap_add_chunks(struct heap *heap, size_t count)
{
	struct chunk *chunks = count == 1 ? take_backed_chunk(heap) : NULL;

	if (chunks)
		heap->resident_pages +=
			bitmap_count(chunks->resident, CHUNK_PAGES);
	else
		chunks = region_take(count);
	for (size_t i = 0; chunks && i < count; i++) {
		struct chunk *chunk = &chunks[i];

		bitmap_fill(chunk->free, 0, CHUNK_PAGES, true);
		chunk->free_count = CHUNK_PAGES;
		chunk->previous = heap->last_chunk;
		*(heap->last_chunk ? &heap->last_chunk->next :
				     &heap->first_chunk) = chunk;
		heap->last_chunk = chunk;
		heap->chunk_count++;
		chunk_publish(chunk, heap);
	}
	return chunks;
}

static void unlist_chunk(struct heap *heap, struct chunk *chunk)
{
	*(chunk->previous ? &chunk->previous->next : &heap->first_chunk) =
		chunk->next;
	*(chunk->next ? &chunk->next->previous : &heap->last_chunk) =
		chunk->previous;
	heap->chunk_count--;
}

void heap_restart_searches(struct heap *heap)
{
	memset(heap->searched, 0, sizeof(heap->searched));
}

static void release_ranges(struct heap *heap,
			   const struct gcarena_range *ranges, size_t count)
{
	bool released = !backend->release(ranges, count);

	for (size_t i = 0; i < count; i++) {
		heap->resident_pages -= ranges[i].length / PAGE_BYTES;
		if (released)
			heap->bytes_released += ranges[i].length;
		else /* locked, perhaps; they must still read as zero */
			memset((void *)(uintptr_t)ranges[i].start, 0,
			       ranges[i].length);
	}
}

static void free_and_resident(const struct chunk *chunk, uint64_t *pages)
{
	for (size_t word = 0; word < PAGE_SET_WORDS; word++)
		pages[word] = chunk->free[word] & chunk->resident[word];
}

void heap_release_free_pages(struct heap *heap, struct chunk *chunk)
{
	struct gcarena_range ranges[BACKEND_BATCH];
	uint64_t pages[PAGE_SET_WORDS];
	struct run run = { 0, 0 };
	size_t count = 0;

	free_and_resident(chunk, pages);
	while (bitmap_next_run(pages, CHUNK_PAGES, &run)) {
		bitmap_fill(chunk->resident, run.first, run_length(run), false);
		ranges[count++] = (struct gcarena_range){
			chunk_page_address(chunk, run.first),
			run_length(run) * PAGE_BYTES
		};
		if (count == BACKEND_BATCH) {
			release_ranges(heap, ranges, count);
			count = 0;
		}
	}
	if (count)
		release_ranges(heap, ranges, count);
}

void heap_trim(struct heap *heap, size_t resident_pages)
{
	struct chunk *chunk = heap->last_chunk;

	/* Whole chunks go first: that splits no huge page, and frees records. */
	while (chunk && heap->resident_pages > resident_pages) {
		struct chunk *previous = chunk->previous;

		if (chunk_is_empty(chunk)) {
			heap_release_free_pages(heap, chunk);
			unlist_chunk(heap, chunk);
			heap_restart_searches(heap);
			region_give(chunk);
		}
		chunk = previous;
	}
	for (chunk = heap->first_chunk;
	     chunk && heap->resident_pages > resident_pages;
	     chunk = chunk->next)
		heap_release_free_pages(heap, chunk);
}

void heap_destroy(struct heap *heap)
{
	if (heap->resident_pages >= STOCKED_FROM)
		stock_drop();
	while (heap->last_chunk) {
		struct chunk *chunk = heap->last_chunk;

		unlist_chunk(heap, chunk);
		if (region_keep_warm(chunk))
			continue;
		bitmap_fill(chunk->free, 0, CHUNK_PAGES, true);
		heap_release_free_pages(heap, chunk);
		region_give(chunk);
	}
	spaces_destroy(heap);
	sites_destroy(&heap->sites);
}

/* Backs those of the pages that are not resident. */
static bool commit(struct heap *heap, struct chunk *chunk, struct run pages)
{
	bool lazily = chunk->huge && heap->resident_pages * PAGE_BYTES <
					     limit_bytes() / LAZY_DIVISOR;

	for (struct run run = { .end = pages.first };;) {
		run.first =
			bitmap_find(chunk->resident, pages.end, run.end, false);
		if (run.first == pages.end)
			return true;
		run.end = bitmap_find(chunk->resident, pages.end, run.first,
				      true);
		if (heap->resident_pages + run_length(run) >
			    heap->limit_pages ||
		    !limit_admit(run_length(run) * PAGE_BYTES) ||
		    backend->commit(chunk_page_address(chunk, run.first),
				    run_length(run) * PAGE_BYTES, lazily))
			return false;
		bitmap_fill(chunk->resident, run.first, run_length(run), true);
		heap->resident_pages += run_length(run);
	}
}

/* The pages that are worth backing along with those of @span. */
static struct run commit_ahead(const struct heap *heap, struct span span)
{
	struct run pages = span.pages;

	if (span.chunk->huge || heap->resident_pages < TIGHT_PAGES)
		return pages;
	if (heap->resident_pages >= WHOLE_CHUNKS_FROM &&
	    bitmap_find(span.chunk->resident, CHUNK_PAGES, 0, true) ==
		    CHUNK_PAGES)
		return (struct run){ 0, CHUNK_PAGES };
	pages.end = bitmap_find(span.chunk->free,
				min_size(pages.end + heap->resident_pages / 2,
					 CHUNK_PAGES),
				pages.end, false);
	return pages;
}

/* The pages of @span are in use already, so no trim takes them. */
static bool back_pages(struct heap *heap, struct span span)
{
	struct run ahead = commit_ahead(heap, span);

	make_way(heap, run_length(ahead));
	if (commit(heap, span.chunk, ahead) ||
	    commit(heap, span.chunk, span.pages))
		return true;
	heap_trim(heap, 0);
	stock_drop();
	return commit(heap, span.chunk, span.pages);
}

static void set_free(struct heap *heap, struct span span, bool free)
{
	size_t change = free ? run_length(span.pages) : -run_length(span.pages);

	bitmap_fill(span.chunk->free, span.pages.first, run_length(span.pages),
		    free);
	span.chunk->free_count += change;
	heap->used_pages -= change;
}

bool heap_claim_pages(struct heap *heap, struct span span)
{
	set_free(heap, span, false);
	if (bitmap_find(span.chunk->resident, span.pages.end, span.pages.first,
			false) == span.pages.end ||
	    back_pages(heap, span))
		return true;
	set_free(heap, span, true);
	return false;
}

void heap_adopt_pages(struct heap *heap, struct span span)
{
	set_free(heap, span, false);
	heap->resident_pages -= bitmap_count(span.chunk->resident, CHUNK_PAGES);
	bitmap_fill(span.chunk->resident, span.pages.first,
		    run_length(span.pages), true);
	heap->resident_pages += bitmap_count(span.chunk->resident, CHUNK_PAGES);
}

static size_t pool_of(const struct chunk *chunk)
{
	return chunk->kind + CHUNK_KINDS * chunk->tenured;
}

static bool search(struct heap *heap, size_t pool, size_t least,
		   bool resident_only, struct span *span)
{
	struct chunk **searched =
		&heap->searched[pool][log2_ceiling(least)][resident_only];
	struct chunk *chunk = *searched ? (*searched)->next : heap->first_chunk;
	uint64_t resident[PAGE_SET_WORDS];

	for (; chunk; *searched = chunk, chunk = chunk->next) {
		if (chunk->free_count < least || chunk->huge ||
		    chunk->vacating ||
		    (pool_of(chunk) != pool && !chunk_is_empty(chunk)))
			continue;
		free_and_resident(chunk, resident);
		if (bitmap_fit(resident_only ? resident : chunk->free,
			       CHUNK_PAGES, least, &span->pages)) {
			span->chunk = chunk;
			return true;
		}
	}
	return false;
}

bool heap_take_pages(struct heap *heap, size_t pool, size_t least, size_t most,
		     struct span *span)
{
	if (heap->resident_pages < TIGHT_PAGES)
		most = least;
	most = min_size(most, excess(heap->limit_pages, heap->used_pages));
	if (most < least)
		return false;
	if (!search(heap, pool, least, true, span) &&
	    !search(heap, pool, least, false, span)) {
		*span = (struct span){ heap_add_chunks(heap, 1),
				       { 0, CHUNK_PAGES } };
		if (!span->chunk)
			return false;
	}
	span->chunk->kind = pool % CHUNK_KINDS;
	span->chunk->tenured = pool >= CHUNK_KINDS;
	span->pages.end = min_size(span->pages.end, span->pages.first + most);
	if (!heap_claim_pages(heap, *span))
		return false;
	span_make_young(*span);
	return true;
}

void heap_free_pages(struct heap *heap, struct chunk *chunk,
		     const uint64_t *pages)
{
	size_t count = bitmap_count(pages, CHUNK_PAGES);

	for (size_t word = 0; word < PAGE_SET_WORDS; word++) {
		chunk->free[word] |= pages[word];
		chunk->young[word] &= ~pages[word];
		chunk->tracked[word] &= ~pages[word];
		chunk->dirty[word] &= ~pages[word];
		chunk->revisited[word] &= ~pages[word];
		chunk->immortal[word] &= ~pages[word];
	}
	chunk->free_count += count;
	heap->used_pages -= count;
}
