// SPDX-License-Identifier: MIT
#include "collector/check.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/report.h"
#include "base/settings.h"
#include "collector/roots.h"
#include "heap/sweep.h"

#define POISON_WORD (UINTPTR_MAX / UINT8_MAX * POISON_BYTE)

struct inspection {
	const struct heap *heap;
	struct object holder;
	bool harvested;
};

void check_misuse(const char *what)
{
	char name[16] = "";

	if (!settings.check)
		return;
	prctl(PR_GET_NAME, name);
	fatal("thread %d (%s) %s", gettid(), name, what);
}

/* What is wrong with @word, or NULL. Finds its @target, if it has one. */
static const char *fault_of(const struct heap *heap, enum gca_field_kind kind,
			    uintptr_t word, struct object *target)
{
	uintptr_t address;

	target->block = NULL;
	if (word == POISON_WORD &&
	    (kind != GCA_FIELD_VALUE || heap->encoding.plain))
		return "was read from an object that had died or moved";
	if (!field_address(&heap->encoding, kind, word, &address) ||
	    !heap_of(address))
		return NULL;
	if (heap_of(address) != heap)
		return "points into another arena";
	if (!object_find(heap, address, target))
		return "points to no live object: was it kept outside the roots across a collection?";
	return NULL;
}

static bool is_old(const struct object *object)
{
	return bitmap_test(object->block->marked, object->slot);
}

static bool is_dirty(const struct object *holder, const word_t *word)
{
	const struct chunk *first = block_chunk(holder->block);
	size_t page = ((uintptr_t)word - first->base) / PAGE_BYTES;

	return bitmap_test(first[page / CHUNK_PAGES].dirty, page % CHUNK_PAGES);
}

static void report_field(const struct inspection *inspection,
			 const struct field *field, const word_t *word,
			 const char *fault)
{
	const struct object *holder = &inspection->holder;

	fatal("field %s (offset %zu) of the %s at %p holds %p, which %s",
	      field->name, (size_t)((uintptr_t)word - holder->start),
	      holder->block->space->layout->name, (void *)holder->start,
	      (void *)*word, fault);
}

static void check_within(const struct inspection *inspection,
			 const struct field *field, uintptr_t at)
{
	const word_t *words = (const word_t *)(at + field->offset);
	struct object base;

	if (fault_of(inspection->heap, field->base_kind,
		     *(const word_t *)(at + field->base), &base) ||
	    !base.block)
		return;
	for (size_t i = 0; i < field->words; i++) {
		if (words[i] &&
		    words[i] - base.start > block_object_size(base.block))
			report_field(inspection, field, &words[i],
				     "is not within its base's object");
	}
}

static void check_field(void *context, const struct record *record,
			const struct field *field, uintptr_t at, word_t *first,
			word_t *end)
{
	const struct inspection *inspection = context;

	if (!first) {
		for (size_t i = 0; i < record->within_count; i++)
			check_within(inspection, &record->fields[i], at);
		return;
	}
	for (const word_t *word = first; word < end; word++) {
		struct object target;
		const char *fault =
			fault_of(inspection->heap, field->kind, *word, &target);

		if (!fault && inspection->harvested && target.block &&
		    !is_old(&target) && is_old(&inspection->holder) &&
		    !is_dirty(&inspection->holder, word))
			fault = "was stored unseen by the backend";
		if (fault)
			report_field(inspection, field, word, fault);
	}
}

static void check_block(struct inspection *inspection, struct block *block)
{
	size_t size = block_object_size(block);

	for (size_t slot = 0; slot < block->slot_count; slot++) {
		uintptr_t start = block_start(block) + slot * size;

		if (!bitmap_test(block_allocated(block), slot))
			continue;
		inspection->holder = (struct object){ block, slot, start };
		layout_walk(block->space->layout, start, size, start,
			    start + size, check_field, inspection);
	}
}

static void check_roots(void *context, word_t *slots, size_t count)
{
	const struct inspection *inspection = context;

	for (size_t i = 0; i < count; i++) {
		struct object target;
		const char *fault = fault_of(inspection->heap, GCA_FIELD_VALUE,
					     slots[i], &target);

		if (fault)
			fatal("the root or handle at %p holds %p, which %s",
			      (void *)&slots[i], (void *)slots[i], fault);
	}
}

void check_heap(gca_arena *arena, bool harvested)
{
	struct inspection inspection = { .heap = &arena->heap,
					 .harvested = harvested };
	size_t used = 0, resident = 0;

	roots_visit_slots(arena, check_roots, &inspection);
	heap_for_each_chunk(&arena->heap, chunk) {
		used += CHUNK_PAGES - bitmap_count(chunk->free, CHUNK_PAGES);
		resident += bitmap_count(chunk->resident, CHUNK_PAGES);
		chunk_for_each_block(chunk, block) {
			if (chunk->kind == CHUNK_POINTERS)
				check_block(&inspection, block);
		}
	}
	if (used - arena->heap.alias_pages != arena->heap.used_pages ||
	    resident - arena->heap.alias_pages != arena->heap.resident_pages)
		fatal("the heap has lost count of its pages");
}
