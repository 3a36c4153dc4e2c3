// SPDX-License-Identifier: MIT
/* Roots that keep objects in place. One marker does these, before any object moves. */
#include "collector/reach.h"

/* Unlike a field, an ambiguous word often hits a free slot, and must not mark it. */
ALWAYS_INLINE void pin_slot(struct scan *scan, const struct object *object)
{
	if (!is_marked(object->block, object->slot) &&
	    is_allocated(object->block, object->slot)) {
		set_mark(object->block, object->slot);
		scan_later(scan, object);
	}
}

ALWAYS_INLINE bool find_holder(const struct scan *scan, uintptr_t address,
			       struct object *object)
{
	return find_condemned(scan, address, object) &&
	       address - object->start < block_object_size(object->block);
}

void trace_pin(struct trace *trace, uintptr_t address)
{
	struct scan scan = scan_open(&trace->markers[0], false);
	struct object object;

	if (address <= ADDRESS_MASK && find_holder(&scan, address, &object))
		pin_slot(&scan, &object);
	scan_close(&scan);
}

void trace_pin_immortals(struct trace *trace)
{
	struct scan scan = scan_open(&trace->markers[0], false);

	heap_for_each_chunk(trace->heap, chunk) {
		uint64_t pages[PAGE_SET_WORDS];

		if (!trace->full && !chunk->has_young)
			continue;
		for (size_t word = 0; word < PAGE_SET_WORDS; word++)
			pages[word] =
				chunk->immortal[word] &
				(trace->full ? UINT64_MAX : chunk->young[word]);
		chunk_for_each_block_in(chunk, pages, block) {
			struct object object = { block, 0, block_start(block) };

			for (; object.slot < block->slot_count;
			     object.slot++, object.start += block->slot_size)
				pin_slot(&scan, &object);
		}
	}
	scan_close(&scan);
}

/* A stack holds values in the arena's encoding, and addresses taken from them. */
ALWAYS_INLINE void pin_word(struct scan *scan, uintptr_t word)
{
	uintptr_t address = word & ADDRESS_MASK;
	struct object object;

	if (!address ||
	    (word != address && !encoding_is_pointer(&scan->encoding, word)))
		return;
	if (find_holder(scan, address, &object)) {
		pin_slot(scan, &object);
		if (address != object.start)
			return;
	}
	/* It may be just past an object. */
	if (!scan->ambiguous && find_holder(scan, address - 1, &object))
		pin_slot(scan, &object);
}

void trace_pin_words(struct trace *trace, struct extent extent)
{
	const word_t *words =
		(const word_t *)align_up(extent.start, WORD_BYTES);
	size_t count = excess(extent.end, (uintptr_t)words) / WORD_BYTES;
	struct scan scan = scan_open(&trace->markers[0], false);

	if (trace->resources->used)
		resources_pin(trace->resources, extent);
	scan.by_page = count * WORD_BYTES >= trace->by_page_bytes;
	for (; count >= 64; words += 64, count -= 64) {
		uint64_t candidates =
			cpu_filter_words(&trace->condemned_or_next, words);

		for (uint64_t rest = candidates; rest;)
			__builtin_prefetch(
				page_of(scan.heap, words[pop_lowest(&rest)] &
							   ADDRESS_MASK));
		while (candidates)
			pin_word(&scan, words[pop_lowest(&candidates)]);
	}
	while (count)
		pin_word(&scan, words[--count]);
	scan_close(&scan);
}
