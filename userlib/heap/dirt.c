// SPDX-License-Identifier: MIT
#include "heap/dirt.h"

#include <string.h>

#include "backend/backend.h"

/* Where cleaning takes a system call, it costs as much as scanning these. */
#define PAGES_WORTH_A_CALL 4

struct range_batch {
	void (*apply)(const struct gcarena_range *ranges, size_t count);
	size_t count;
	struct gcarena_range ranges[BACKEND_BATCH];
};

static void batch_flush(struct range_batch *batch)
{
	if (batch->count)
		batch->apply(batch->ranges, batch->count);
	batch->count = 0;
}

/* Ranges that touch lie in one mapping, since a guard page ends each. */
static void batch_add(struct range_batch *batch, const struct chunk *chunk,
		      struct run pages)
{
	struct gcarena_range range = { chunk_page_address(chunk, pages.first),
				       run_length(pages) * PAGE_BYTES };

	if (batch->count) {
		struct gcarena_range *last = &batch->ranges[batch->count - 1];

		if (last->start + last->length == range.start) {
			last->length += range.length;
			return;
		}
	}
	if (batch->count == BACKEND_BATCH)
		batch_flush(batch);
	batch->ranges[batch->count++] = range;
}

/* Narrows @run to reach from its first to its last page in @set; counts them. */
static size_t narrow(struct run *run, const uint64_t *set)
{
	struct run whole = *run, part = { .end = run->first };
	size_t count = 0;

	while (bitmap_next_run(set, whole.end, &part)) {
		if (!count)
			run->first = part.first;
		run->end = part.end;
		count += run_length(part);
	}
	return count;
}

static size_t finish_harvest(struct chunk *chunk, bool failed)
{
	size_t count = 0;

	for (size_t word = 0; word < PAGE_SET_WORDS; word++) {
		uint64_t dirty = chunk->tracked[word];

		if (!failed)
			dirty &= chunk->dirty[word];
		chunk->dirty[word] = dirty;
		chunk->hot[word] = dirty & chunk->recent[word];
		chunk->recent[word] = dirty;
		if (dirty)
			count += count_bits(dirty);
	}
	chunk->has_dirty = count;
	return count;
}

size_t dirt_harvest(struct heap *heap)
{
	struct gcarena_harvest ranges[BACKEND_BATCH];
	struct chunk *chunks[BACKEND_BATCH];
	size_t count = 0, dirty = 0;

	heap_for_each_chunk(heap, chunk) {
		struct run pages = { 0, CHUNK_PAGES };

		chunk->has_dirty = false;
		if (chunk->has_tracked && narrow(&pages, chunk->tracked)) {
			pages.first = align_down(pages.first, 64);
			chunks[count] = chunk;
			ranges[count++] = (struct gcarena_harvest){
				chunk_page_address(chunk, pages.first),
				run_length(pages) * PAGE_BYTES,
				(uintptr_t)&chunk->dirty[pages.first / 64]
			};
		}
		if (count == BACKEND_BATCH || (count && !chunk->next)) {
			bool failed = backend->written(ranges, count);

			while (count)
				dirty +=
					finish_harvest(chunks[--count], failed);
		}
	}
	return dirty;
}

/* A range may pass over clean pages, but not over any that must stay writable. */
static void clean_chunk(struct range_batch *batch, struct chunk *chunk,
			bool selective)
{
	uint64_t allowed[PAGE_SET_WORDS];
	struct run run = { 0, 0 };

	for (size_t word = 0; word < PAGE_SET_WORDS; word++)
		allowed[word] =
			chunk->tracked[word] &
			~(selective ? chunk->hot[word] : 0) &
			~(backend->fault_ns ? chunk->refilling[word] : 0);
	memset(chunk->refilling, 0, sizeof(chunk->refilling));
	while (bitmap_next_run(allowed, CHUNK_PAGES, &run)) {
		struct run pages = run;

		if (narrow(&pages, chunk->dirty) <
		    (selective ? PAGES_WORTH_A_CALL : 1))
			continue;
		batch_add(batch, chunk, pages);
		bitmap_fill(chunk->guarded, pages.first, run_length(pages),
			    true);
		chunk->has_guarded = true;
	}
	chunk->has_dirty = false;
}

void dirt_clean(struct heap *heap, bool thorough)
{
	struct range_batch batch = { .apply = backend->clean };

	heap_for_each_chunk(heap, chunk) {
		if (chunk->has_dirty)
			clean_chunk(&batch, chunk,
				    backend->fault_ns && !thorough);
	}
	batch_flush(&batch);
}

static void unguard_chunk(struct range_batch *batch, struct chunk *chunk,
			  bool all)
{
	uint64_t allowed[PAGE_SET_WORDS];
	struct run run = { 0, 0 };

	for (size_t word = 0; word < PAGE_SET_WORDS; word++)
		allowed[word] = all ? UINT64_MAX : ~chunk->tracked[word];
	while (bitmap_next_run(allowed, CHUNK_PAGES, &run)) {
		struct run pages = run;

		/* For one page, the fault is no dearer than the call. */
		if (narrow(&pages, chunk->guarded) > 1)
			batch_add(batch, chunk, pages);
		bitmap_fill(chunk->guarded, run.first, run_length(run), false);
	}
	chunk->has_guarded = !all && chunk->has_tracked;
}

void dirt_unguard(struct heap *heap, bool all)
{
	struct range_batch batch = { .apply = backend->unwatch };

	if (!backend->unwatch)
		return;
	heap_for_each_chunk(heap, chunk) {
		if (chunk->has_guarded)
			unguard_chunk(&batch, chunk, all);
	}
	batch_flush(&batch);
}
