// SPDX-License-Identifier: MIT
#include "collector/check.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/report.h"
#include "base/settings.h"
#include "collector/roots.h"
#include "collector/wrappers.h"
#include "heap/sweep.h"

#define POISON_WORD (UINTPTR_MAX / UINT8_MAX * POISON_BYTE)

struct inspection {
	gca_tracer tracer; /* first, so that it leads here */
	const struct heap *heap;
	struct object holder;
	bool harvested;
	bool old_one_finalized;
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
	    (kind == GCA_FIELD_RAW || kind == GCA_FIELD_END ||
	     heap->encoding.plain))
		return "was read from an object that had died or moved";
	if (!field_address(&heap->encoding, kind, word, &address) ||
	    !heap_of(address))
		return NULL;
	if (heap_of(address) != heap)
		return "points into another arena: use gca_wrap()";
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
	for (size_t i = 0; i < field->count; i++) {
		if (words[i] &&
		    words[i] - base.start > block_object_size(base.block))
			report_field(inspection, field, &words[i],
				     "is not within its base's object");
	}
}

static bool crosses_compartments(const struct object *holder,
				 const struct object *target)
{
	const struct space *from = holder->block->space;
	const struct domain *to = target->block->space->domain;

	return to && to != from->domain &&
	       from->layout->origin != &wrapper_type;
}

static void check_word(const struct inspection *inspection,
		       const struct field *field, const word_t *word)
{
	struct object target;
	const char *fault =
		fault_of(inspection->heap, field->kind, *word, &target);

	if (!fault && target.block &&
	    crosses_compartments(&inspection->holder, &target))
		fault = "points into another compartment: use gca_wrap()";
	if (!fault && inspection->harvested && target.block &&
	    !is_old(&target) && is_old(&inspection->holder) &&
	    !is_dirty(&inspection->holder, word))
		fault = "was stored unseen by the backend";
	if (fault)
		report_field(inspection, field, word, fault);
}

static void check_coupled(const struct inspection *inspection,
			  const struct field *field, uintptr_t at)
{
	if (field->kind == GCA_FIELD_WITHIN) {
		check_within(inspection, field, at);
		return;
	}
	if (field->kind == GCA_FIELD_RESOURCE)
		return;
	check_word(inspection, field, (const word_t *)(at + field->base));
	check_word(inspection, field, (const word_t *)(at + field->offset));
}

static void check_field(void *context, const struct record *record,
			const struct field *field, uintptr_t at, word_t *first,
			word_t *end)
{
	for (size_t i = 0; !first && i < record->coupled_count; i++)
		check_coupled(context, &record->fields[i], at);
	for (const word_t *word = first; word < end; word++)
		check_word(context, field, word);
}

static void check_traced_slot(gca_tracer *tracer, word_t *slot)
{
	const struct inspection *inspection = (struct inspection *)tracer;
	const struct object *holder = &inspection->holder;
	const struct layout *layout = holder->block->space->layout;
	struct object target;
	const char *fault =
		fault_of(inspection->heap, GCA_FIELD_VALUE, *slot, &target);

	if (target.block && layout->flags & GCA_HEAP_ONLY &&
	    (uintptr_t)slot - holder->start >=
		    block_object_size(holder->block) &&
	    heap_of((uintptr_t)slot))
		fault = "lies in another object, though the type is GCA_HEAP_ONLY";
	if (fault)
		fatal("the slot at %p, traced for the %s at %p, holds %p, which %s",
		      (void *)slot, layout->name, (void *)holder->start,
		      (void *)*slot, fault);
}

/* A dead object's function may read what its finalizer has freed. */
static bool may_call_trace_function(const struct inspection *inspection)
{
	const struct layout *layout = inspection->holder.block->space->layout;

	if (!layout_reads_outside(layout))
		return layout->trace;
	return is_old(&inspection->holder) && !inspection->old_one_finalized;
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
		if (may_call_trace_function(inspection))
			block->space->layout->trace(&inspection->tracer,
						    (void *)start, size);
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
	struct inspection inspection = {
		.tracer.visit = check_traced_slot,
		.heap = &arena->heap,
		.harvested = harvested,
		.old_one_finalized = arena->finalizers.old_one_ran
	};
	size_t used = 0, resident = 0;

	roots_visit_slots(arena, check_roots, &inspection);
	heap_for_each_chunk(&arena->heap, chunk) {
		used += CHUNK_PAGES - bitmap_count(chunk->free, CHUNK_PAGES);
		resident += bitmap_count(chunk->resident, CHUNK_PAGES);
		chunk_for_each_block(chunk, block) {
			if (chunk->kind == CHUNK_POINTERS &&
			    !arena->heap.ambiguous)
				check_block(&inspection, block);
		}
	}
	if (used - arena->heap.alias_pages != arena->heap.used_pages ||
	    resident - arena->heap.alias_pages != arena->heap.resident_pages)
		fatal("the heap has lost count of its pages");
}
