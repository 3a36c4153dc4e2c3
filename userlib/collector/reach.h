/* SPDX-License-Identifier: MIT */
/*
 * Following one pointer. Any word is tolerated in a pointer field: one that hits
 * a free slot may mark it, but the sweep keeps only allocated slots. Where such
 * words are to be expected, in an ambiguous heap, they mark nothing.
 */
#ifndef COLLECTOR_REACH_H
#define COLLECTOR_REACH_H

#include "collector/evacuate.h"

/* Copies of a marker's state that stay in registers. */
struct scan {
	struct marker *marker;
	const struct heap *heap;
	struct encoding encoding;
	struct work *top;
	bool parallel, ambiguous;
	bool by_page; /* leaves what it marks to a scan of the whole page */
};

ALWAYS_INLINE struct scan scan_open(struct marker *marker, bool parallel)
{
	const struct heap *heap = marker->trace->heap;

	return (struct scan){ .marker = marker,
			      .heap = heap,
			      .encoding = heap->encoding,
			      .top = marker->top,
			      .parallel = parallel,
			      .ambiguous = heap->ambiguous };
}

/* A call that takes the marker goes between these two. */
ALWAYS_INLINE void scan_close(const struct scan *scan)
{
	scan->marker->top = scan->top;
}

ALWAYS_INLINE void scan_reopen(struct scan *scan)
{
	scan->top = scan->marker->top;
}

ALWAYS_INLINE void share(struct scan *scan)
{
	scan_close(scan);
	work_share(scan->marker);
	scan_reopen(scan);
}

ALWAYS_INLINE void push(struct scan *scan, uintptr_t address, uintptr_t detail)
{
	*scan->top++ = (struct work){ address, detail };
	if (unlikely(scan->top == scan->marker->stack + STACK_ENTRIES))
		share(scan);
}

ALWAYS_INLINE void push_object(struct scan *scan, const struct block *block,
			       uintptr_t start)
{
	const struct space *space = block->space;

	if (space->value_mask)
		push(scan, start, (uintptr_t)block);
	else if (space->kind == CHUNK_POINTERS)
		push(scan, start, block_object_size(block) | WORK_IS_PART);
}

/* Relaxed: markers that meet at a field read and write the same values. */
ALWAYS_INLINE uintptr_t load(const word_t *field)
{
	return __atomic_load_n(field, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void adjust(word_t *field, uintptr_t word, uintptr_t distance)
{
	if (distance)
		__atomic_store_n(field, word + distance, __ATOMIC_RELAXED);
}

/* Finds the slot at @address, if it is in a block that is being collected. */
ALWAYS_INLINE bool find_condemned(const struct scan *scan, uintptr_t address,
				  struct object *object)
{
	struct block *block = page_of(scan->heap, address);
	uintptr_t start = align_down(address, PAGE_BYTES);

	if (unlikely(!block))
		return false;
	if (unlikely(block->back)) {
		start -= block->back * PAGE_BYTES;
		block -= block->back;
	}
	if (block->action == ACTION_NONE)
		return false;
	object->block = block;
	object->slot = block_slot_at(block, address - start);
	object->start = unlikely(block_is_large(block)) ?
				block_start(block) :
				start + object->slot * block->slot_size;
	return likely(object->slot < block->slot_count);
}

/* Whether a word of an ambiguous heap that lies in @object refers to it. */
ALWAYS_INLINE bool is_reference(const struct scan *scan, uintptr_t address,
				const struct object *object)
{
	size_t offset = address - object->start;

	if (!is_allocated(object->block, object->slot))
		return false;
	if (likely(!offset))
		return true;
	return offset < block_object_size(object->block) &&
	       (!scan->heap->offsets ||
		(offset < MAX_OFFSETS &&
		 bitmap_test(scan->heap->offsets, offset)));
}

/* Returns whether this call set the mark. Ordered for work_queue_page() only. */
ALWAYS_INLINE bool try_mark(const struct scan *scan, uintptr_t address,
			    const struct object *object)
{
	uint64_t *word = &object->block->marked[object->slot / 64];
	uint64_t bit = bit_in_word(object->slot);
	uint64_t marks = __atomic_load_n(word, __ATOMIC_RELAXED);

	if (marks & bit ||
	    (scan->ambiguous && !is_reference(scan, address, object)))
		return false;
	if (scan->parallel)
		return !(__atomic_fetch_or(word, bit, __ATOMIC_SEQ_CST) & bit);
	*word = marks | bit;
	return true;
}

/* For an object that has just been marked in place. */
ALWAYS_INLINE void scan_later(struct scan *scan, const struct object *object)
{
	if (scan->by_page && is_scanned_by_marks(object->block))
		work_queue_page(scan->marker->trace, object);
	else
		push_object(scan, object->block, object->start);
}

/*
 * For a field in the heap, whose @word is a pointer. Copying waits until the
 * object has been fetched; so this takes no lock.
 */
ALWAYS_INLINE void visit_pointer(struct scan *scan, word_t *field,
				 uintptr_t word)
{
	struct object object;

	if (!find_condemned(scan, word & ADDRESS_MASK, &object))
		return;
	if (!scan->ambiguous && object.block->action == ACTION_EVACUATE)
		push(scan, word & ADDRESS_MASK,
		     (uintptr_t)field | WORK_IS_EDGE);
	else if (try_mark(scan, word & ADDRESS_MASK, &object))
		scan_later(scan, &object);
}

ALWAYS_INLINE void visit_value(struct scan *scan, word_t *field)
{
	uintptr_t word = load(field);

	if (encoding_is_pointer(&scan->encoding, word))
		visit_pointer(scan, field, word);
}

#endif
