// SPDX-License-Identifier: MIT
/* Scanning by layout: parts of objects, pending pages, and root slots. */
#include "collector/reach.h"

/* In an array, the marks of the element this far on are fetched. */
#define LOOK_AHEAD 16

uintptr_t scan_word(struct marker *marker, enum gca_field_kind kind,
		    uintptr_t word)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);
	uintptr_t address, distance = 0;
	struct object object;

	if (!field_address(&scan.encoding, kind, word, &address) ||
	    !find_condemned(&scan, address, &object))
		return 0;
	if (object.block->action == ACTION_EVACUATE) {
		struct destination to;

		spin_lock(&object.block->locked);
		to = evacuate(marker, object.block, object.slot, object.start);
		spin_unlock(&object.block->locked);
		if (to.first_visit)
			push_object(&scan, object.block, to.start);
		distance = to.start - object.start;
	} else if (try_mark(&scan, address, &object)) {
		push_object(&scan, object.block, object.start);
	}
	scan_close(&scan);
	return distance;
}

static void visit_word(struct marker *marker, enum gca_field_kind kind,
		       word_t *field)
{
	uintptr_t word = load(field);

	adjust(field, word, scan_word(marker, kind, word));
}

/* The bases are updated last and under the lock, so no distance counts twice. */
static void visit_within(struct marker *marker, const struct record *record,
			 uintptr_t at)
{
	bool *lock =
		&marker->trace->within_locks[at / CACHE_LINE % WITHIN_LOCKS];
	const struct field *end = record->fields + record->coupled_count;

	spin_lock(lock);
	for (const struct field *field = record->fields; field < end; field++) {
		word_t *words = (word_t *)(at + field->offset);
		uintptr_t distance;

		if (field->kind != GCA_FIELD_WITHIN)
			continue;
		distance = scan_word(marker, field->base_kind,
				     load((word_t *)(at + field->base)));
		for (size_t i = 0; i < field->count; i++)
			adjust(&words[i], words[i], words[i] ? distance : 0);
	}
	for (const struct field *field = record->fields; field < end; field++) {
		if (field->kind == GCA_FIELD_WITHIN)
			visit_word(marker, field->base_kind,
				   (word_t *)(at + field->base));
	}
	spin_unlock(lock);
}

/* A fixed array may span many parts of its object. */
static void visit_handles(struct marker *marker, uintptr_t start, size_t count)
{
	uintptr_t end = min_size(start + count * sizeof(gca_resource),
				 marker->part.end);

	for (uintptr_t at = max_size(start, marker->part.start); at < end;
	     at += sizeof(gca_resource))
		weak_visit_resource(marker, (gca_resource *)at);
}

static void visit_coupled(struct marker *marker, const struct record *record,
			  uintptr_t at)
{
	bool has_within = false;

	for (size_t i = 0; i < record->coupled_count; i++) {
		const struct field *field = &record->fields[i];

		has_within |= field->kind == GCA_FIELD_WITHIN;
		if (field->kind == GCA_FIELD_EPHEMERON)
			weak_visit_ephemeron(marker,
					     (word_t *)(at + field->base),
					     (word_t *)(at + field->offset));
		if (field->kind == GCA_FIELD_RESOURCE)
			visit_handles(marker, at + field->offset, field->count);
	}
	if (has_within)
		visit_within(marker, record, at);
}

void scan_roots(struct marker *marker, word_t *first, word_t *end)
{
	for (; first < end; first++)
		visit_word(marker, GCA_FIELD_VALUE, first);
}

static void scan_values(struct marker *marker, word_t *first, const word_t *end,
			bool by_page)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);

	scan.by_page = by_page;

	for (; first < end; first++) {
		uintptr_t ahead =
			end - first > LOOK_AHEAD ? load(first + LOOK_AHEAD) : 0;

		if (ahead)
			cpu_prefetch_exclusive(
				page_of(scan.heap, ahead & ADDRESS_MASK));
		visit_value(&scan, first);
	}
	scan_close(&scan);
}

static void visit_field_now(void *marker, const struct record *record,
			    const struct field *field, uintptr_t at,
			    word_t *first, word_t *end)
{
	if (!first)
		visit_coupled(marker, record, at);
	for (; first < end; first++) {
		if (field->kind == GCA_FIELD_WEAK)
			weak_visit(marker, first);
		else
			visit_word(marker, field->kind, first);
	}
}

static void visit_field(void *marker, const struct record *record,
			const struct field *field, uintptr_t at, word_t *first,
			word_t *end)
{
	if (field->kind == GCA_FIELD_VALUE)
		scan_values(marker, first, end, false);
	else
		visit_field_now(marker, record, field, at, first, end);
}

static void visit_slot(gca_tracer *tracer, word_t *slot)
{
	visit_word((struct marker *)tracer, GCA_FIELD_VALUE, slot);
}

static void call_trace_function(struct marker *marker,
				const struct object *object)
{
	struct heap *heap = marker->trace->heap;

	/* Relaxed: it is read in the next collection. */
	if (heap->reprieving &&
	    layout_reads_outside(object->block->space->layout))
		__atomic_store_n(&heap->reprieved_outside, true,
				 __ATOMIC_RELAXED);
	marker->tracer.visit = visit_slot;
	object->block->space->layout->trace(&marker->tracer,
					    (void *)object->start,
					    block_object_size(object->block));
}

/* Each part of a large object leads here, and one call is enough for all. */
static bool needs_call(const struct trace *trace, const struct object *object)
{
	const struct block *block = object->block;

	/* Relaxed: it only chooses among markers. */
	return is_allocated(block, object->slot) &&
	       (!block_is_large(block) ||
		__atomic_exchange_n(block_traced_in(block), trace->number,
				    __ATOMIC_RELAXED) != trace->number);
}

void scan_eagerly(struct marker *marker, const struct object *object)
{
	const struct layout *layout = object->block->space->layout;
	size_t size = block_object_size(object->block);

	marker->part = (struct extent){ object->start, object->start + size };
	layout_walk(layout, object->start, size, object->start,
		    object->start + size, visit_field_now, marker);
	if (layout->trace)
		call_trace_function(marker, object);
}

void scan_part(struct marker *marker, uintptr_t from, uintptr_t to)
{
	struct object object;
	size_t size;

	if (!slot_find(marker->trace->heap, from, &object))
		return;
	size = block_object_size(object.block);
	marker->part = (struct extent){ from, to };
	/* A table's objects, taken in its order, would each miss the cache. */
	if (object.block->space->all_values)
		scan_values(marker, (word_t *)from, (word_t *)to,
			    size >= marker->trace->by_page_bytes);
	else
		layout_walk(object.block->space->layout, object.start, size,
			    from, to, visit_field, marker);
	if (unlikely(object.block->space->layout->trace) &&
	    needs_call(marker->trace, &object))
		call_trace_function(marker, &object);
}

/* It runs on words that go either way at random, so it has no branch to miss. */
ALWAYS_INLINE uint64_t mark_at(const struct block *block, size_t offset)
{
	size_t slot = block_slot_at(block, offset) % MAX_SLOTS;

	return __atomic_load_n(&block->marked[slot / 64], __ATOMIC_RELAXED) >>
		       slot % 64 &
	       1;
}

/* The words of a one-page block that are values in marked objects. */
static void find_marked_values(const struct block *block, uint64_t *values)
{
	const uint64_t mask = block->space->value_mask;
	const size_t words = block->slot_size / WORD_BYTES;

	for (size_t word = 0; word < SLOT_SET_WORDS; word++) {
		for (uint64_t marks = __atomic_load_n(&block->marked[word],
						      __ATOMIC_RELAXED);
		     marks;) {
			size_t first = (word * 64 + pop_lowest(&marks)) * words;

			values[first / 64] |= mask << first % 64;
			values[first / 64 + 1] |= mask >> 1 >>
						  (63 - first % 64);
		}
	}
}

/* Where young objects lie among old ones, most candidates refer to the old. */
static uint64_t with_work_to_do(const struct heap *heap, const word_t *words,
				uint64_t candidates)
{
	uint64_t kept = 0;

	while (candidates) {
		size_t index = pop_lowest(&candidates);
		uintptr_t address = load(&words[index]) & ADDRESS_MASK;
		struct block *page = page_of(heap, address);
		const struct block *block;
		uint64_t marked;

		if (unlikely(!page))
			continue;
		block = page_block(page);
		marked = mark_at(block, address % PAGE_BYTES +
						page->back * PAGE_BYTES);
		kept |= (uint64_t)(block->action > marked * ACTION_MARK_HELD)
			<< index;
	}
	return kept;
}

/* Visits those of the 64 words at @words that are in @candidates. */
static void scan_candidates(struct marker *marker, const struct block *block,
			    word_t *words, uint64_t candidates)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);
	const struct space *space = block->space;
	uintptr_t base = block_start(block);
	size_t size = block_object_size(block);

	if (space->value_mask || (space->all_values && scan.ambiguous))
		candidates = with_work_to_do(scan.heap, words, candidates);
	while (candidates) {
		word_t *word = &words[pop_lowest(&candidates)];
		size_t slot = block_slot_at(block, (uintptr_t)word - base);
		size_t offset = (uintptr_t)word - base - slot * size;
		word_t *end;

		if (slot >= block->slot_count || offset >= size ||
		    !is_marked(block, slot) || !is_allocated(block, slot))
			continue;
		if (space->all_values || space->value_mask) {
			if (space->all_values ||
			    space->value_mask >> offset / WORD_BYTES & 1)
				visit_value(&scan, word);
			continue;
		}
		end = word + min_size((size - offset) / WORD_BYTES,
				      (size_t)(words + 64 - word));
		candidates &= ~low_bits((size_t)(end - words));
		scan_close(&scan);
		scan_part(marker, (uintptr_t)word, (uintptr_t)end);
		scan_reopen(&scan);
	}
	scan_close(&scan);
}

static void scan_marked(struct marker *marker, struct block *block)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);
	uintptr_t base = block_start(block);

	__atomic_clear(&block->queued, __ATOMIC_SEQ_CST);
	prefetch_page(base);
	for (size_t word = 0; word < SLOT_SET_WORDS; word++) {
		for (uint64_t marks = __atomic_load_n(&block->marked[word],
						      __ATOMIC_SEQ_CST);
		     marks;) {
			word_t *object =
				(word_t *)(base +
					   (word * 64 + pop_lowest(&marks)) *
						   block->slot_size);

			for (uint64_t rest = block->space->value_mask; rest;)
				visit_value(&scan, object + pop_lowest(&rest));
		}
	}
	scan_close(&scan);
}

/* No filter can tell a handle, or what a trace function will find. */
static void scan_unfiltered(struct marker *marker, const struct block *block,
			    uintptr_t page)
{
	uintptr_t base = block_start(block);
	size_t size = block_object_size(block);

	for (size_t slot = block_slot_at(block, page - base);
	     slot < block->slot_count && base + slot * size < page + PAGE_BYTES;
	     slot++) {
		uintptr_t start = base + slot * size;

		if (is_marked(block, slot) && is_allocated(block, slot))
			scan_part(marker, max_size(start, page),
				  min_size(start + size, page + PAGE_BYTES));
	}
}

void scan_page(struct marker *marker, struct chunk *chunk, size_t page)
{
	struct block *block = chunk_block_at(chunk, page);
	word_t *words = (word_t *)chunk_page_address(chunk, page);
	const struct address_filter *filter = &marker->trace->condemned;
	uint64_t wanted[PAGE_BYTES / WORD_BYTES / 64 + 1] = { 0 };

	if (!block->space)
		return;
	if (marker->trace->full && is_scanned_by_marks(block)) {
		scan_marked(marker, block);
		return;
	}
	if (block->space->layout->trace ||
	    block->space->layout->has_resources) {
		scan_unfiltered(marker, block, (uintptr_t)words);
		return;
	}
	/* An END or WITHIN field may point just past its object. */
	if (block->space->layout->irregular)
		filter = &marker->trace->condemned_or_next;
	if (block->space->value_mask && block->space->cluster_bytes &&
	    block->old_count < block->slot_count)
		find_marked_values(block, wanted);
	else
		memset(wanted, UINT8_MAX, sizeof(wanted));
	for (size_t i = 0; i < PAGE_BYTES / WORD_BYTES; i += 64) {
		uint64_t candidates =
			wanted[i / 64] ?
				wanted[i / 64] &
					cpu_filter_words(filter, &words[i]) :
				0;

		if (candidates)
			scan_candidates(marker, block, &words[i], candidates);
	}
}
