// SPDX-License-Identifier: MIT
/*
 * The marking loop. It tolerates any word in a pointer field: one that hits a
 * free slot may mark it, but the sweep keeps only allocated slots.
 */
#include "collector/marker.h"

/* Objects wait in a queue this long while their memory is fetched. */
#define PREFETCH_DEPTH 16
/* In an array, the marks of the element this far on are fetched. */
#define LOOK_AHEAD 12
/* Long objects are split to this, so that markers can share them. */
#define SLICE_BYTES (2 * KIB)
/* A marker looks for hungry ones once in this many objects. */
#define SHARE_INTERVAL 64

/* Copies that stay in registers. */
struct scan {
	struct marker *marker;
	const struct heap *heap;
	struct encoding encoding;
	struct work *top;
	bool parallel;
};

ALWAYS_INLINE struct scan scan_open(struct marker *marker, bool parallel)
{
	const struct heap *heap = marker->trace->heap;

	return (struct scan){ marker, heap, heap->encoding, marker->top,
			      parallel };
}

ALWAYS_INLINE void scan_close(const struct scan *scan)
{
	scan->marker->top = scan->top;
}

ALWAYS_INLINE void share(struct scan *scan)
{
	scan_close(scan);
	work_share(scan->marker);
	scan->top = scan->marker->top;
}

ALWAYS_INLINE void push(struct scan *scan, uintptr_t start, uint64_t shape)
{
	*scan->top++ = (struct work){ start, shape };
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

/* Returns whether this call set the mark. Relaxed: it publishes nothing. */
ALWAYS_INLINE bool try_mark(const struct scan *scan, struct block *block,
			    size_t slot)
{
	uint64_t *word = &block->marked[slot / 64];
	uint64_t bit = bit_in_word(slot);
	uint64_t marks = __atomic_load_n(word, __ATOMIC_RELAXED);

	if (marks & bit)
		return false;
	if (scan->parallel)
		return !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
	*word = marks | bit;
	return true;
}

/* Keeps the object at @address alive, and returns how far it has moved. */
ALWAYS_INLINE uintptr_t reach(struct scan *scan, uintptr_t address)
{
	struct block *block = page_of(scan->heap, address);
	uintptr_t start = align_down(address, PAGE_BYTES);
	struct destination to;
	size_t slot;

	if (unlikely(!block))
		return 0;
	if (unlikely(block->back)) {
		start -= block->back * PAGE_BYTES;
		block -= block->back;
	}
	if (block->action == ACTION_NONE)
		return 0;
	slot = block_slot_at(block, address - start);
	if (unlikely(slot >= block->slot_count))
		return 0;
	start += slot * block->slot_size;
	if (unlikely(block_is_large(block)))
		start = block_start(block);

	if (block->action != ACTION_EVACUATE) {
		if (try_mark(scan, block, slot))
			push_object(scan, block, start);
		return 0;
	}
	if (is_marked(block, slot))
		return forwarded(block, slot, start) - start;
	to = evacuate(scan->marker, block, slot, start);
	if (to.first_visit)
		push_object(scan, block, to.start);
	return to.start - start;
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

ALWAYS_INLINE void visit_value(struct scan *scan, word_t *field)
{
	uintptr_t word = load(field);

	if (encoding_is_pointer(&scan->encoding, word))
		adjust(field, word, reach(scan, word & ADDRESS_MASK));
}

/* As reach(), for a word of any kind of field. Not for the hot paths. */
static NOINLINE uintptr_t reach_word(struct marker *marker,
				     enum gca_field_kind kind, uintptr_t word)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);
	uintptr_t address, distance = 0;

	if (field_address(&scan.encoding, kind, word, &address))
		distance = reach(&scan, address);
	scan_close(&scan);
	return distance;
}

static void visit_word(struct marker *marker, enum gca_field_kind kind,
		       word_t *field)
{
	uintptr_t word = load(field);

	adjust(field, word, reach_word(marker, kind, word));
}

/* The bases are updated last and under the lock, so no distance counts twice. */
static void visit_within(struct marker *marker, const struct record *record,
			 uintptr_t at)
{
	bool *lock =
		&marker->trace->within_locks[at / CACHE_LINE % WITHIN_LOCKS];
	const struct field *end = record->fields + record->within_count;

	spin_lock(lock);
	for (const struct field *field = record->fields; field < end; field++) {
		word_t *words = (word_t *)(at + field->offset);
		uintptr_t distance =
			reach_word(marker, field->base_kind,
				   load((word_t *)(at + field->base)));

		for (size_t i = 0; i < field->words; i++)
			adjust(&words[i], words[i], words[i] ? distance : 0);
	}
	for (const struct field *field = record->fields; field < end; field++)
		visit_word(marker, field->base_kind,
			   (word_t *)(at + field->base));
	spin_unlock(lock);
}

void scan_values(struct marker *marker, word_t *first, word_t *end)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);

	for (; first < end; first++) {
		if (end - first > LOOK_AHEAD)
			__builtin_prefetch(page_of(scan.heap,
						   load(first + LOOK_AHEAD) &
							   ADDRESS_MASK),
					   1);
		visit_value(&scan, first);
	}
	scan_close(&scan);
}

static void visit_field(void *marker, const struct record *record,
			const struct field *field, uintptr_t at, word_t *first,
			word_t *end)
{
	if (field->kind == GCA_FIELD_VALUE) {
		scan_values(marker, first, end);
	} else if (field->kind == GCA_FIELD_WITHIN) {
		visit_within(marker, record, at);
	} else {
		for (; first < end; first++)
			visit_word(marker, field->kind, first);
	}
}

/* Scans the part of one object that lies between two addresses. */
static NOINLINE void scan_part(struct marker *marker, uintptr_t from,
			       uintptr_t to)
{
	struct object object;

	if (slot_find(marker->trace->heap, from, &object))
		layout_walk(object.block->space->layout, object.start,
			    block_object_size(object.block), from, to,
			    visit_field, marker);
}

/*
 * Returns @start. Most pointers are to a start, so a branch that says so lets
 * the CPU follow them without waiting for the division that finds it.
 */
ALWAYS_INLINE uintptr_t slot_start(uintptr_t address, uintptr_t start)
{
	uintptr_t guess = align_down(address, WORD_BYTES);
	bool wrong = guess != start;

	__asm__("" : "+r"(guess));
	if (unlikely(wrong)) {
		__asm__ volatile("");
		return start;
	}
	return guess;
}

/* Markers may both scan an object of one page, but must not lose marks. */
ALWAYS_INLINE void publish_marks(struct block *block, const uint64_t *marks)
{
	for (size_t word = 0; word < SLOT_SET_WORDS; word++) {
		if (marks[word])
			__atomic_fetch_or(&block->marked[word], marks[word],
					  __ATOMIC_RELAXED);
	}
}

/*
 * Scans an object and all that it leads to within its page, which is most of a
 * structure that was built in one go. That takes no look-up, no wait for memory
 * and no atomic for each object. Returns how many there were.
 */
ALWAYS_INLINE size_t scan_cluster(struct scan *scan, struct block *block,
				  uintptr_t object)
{
	const uint64_t mask = block->space->value_mask;
	const uintptr_t page = align_down(object, PAGE_BYTES);
	const size_t span = block->action == ACTION_EVACUATE ?
				    0 :
				    block->space->cluster_bytes;
	uint64_t own_marks[SLOT_SET_WORDS] = { 0 };
	uint64_t *marks = scan->parallel ? own_marks : block->marked;
	uintptr_t found[MAX_SLOTS], newest = 0;
	size_t depth = 0, count = 1;

	for (;; count++) {
		for (uint64_t rest = mask; rest;) {
			word_t *field = (word_t *)object + pop_lowest(&rest);
			uintptr_t word = load(field);
			uintptr_t address = word & ADDRESS_MASK;
			uint64_t seen;
			size_t slot;

			if (!encoding_is_pointer(&scan->encoding, word))
				continue;
			if (address - page >= span) {
				adjust(field, word, reach(scan, address));
				continue;
			}
			slot = block_slot_at(block, address - page);
			seen = marks[slot / 64];
			if (scan->parallel)
				seen |= __atomic_load_n(
					&block->marked[slot / 64],
					__ATOMIC_RELAXED);
			if (seen & bit_in_word(slot))
				continue;
			bitmap_set(marks, slot);
			found[depth++] = newest;
			newest = slot_start(address,
					    page + slot * block->slot_size);
		}
		if (!depth)
			break;
		object = newest;
		newest = found[--depth];
	}
	if (scan->parallel && count > 1)
		publish_marks(block, own_marks);
	return count;
}

/* Returns how much of the budget that was worth. */
ALWAYS_INLINE size_t scan_work(struct scan *scan, struct work work)
{
	size_t rest = work.shape - WORK_IS_PART;

	if (likely(!(work.shape & WORK_IS_PART)))
		return scan_cluster(scan, (struct block *)work.shape,
				    work.start);
	while (rest > SLICE_BYTES) {
		size_t half = align_up(rest / 2, SLICE_BYTES);

		push(scan, work.start + half, (rest - half) | WORK_IS_PART);
		rest = half;
	}
	scan_close(scan);
	scan_part(scan->marker, work.start, work.start + rest);
	scan->top = scan->marker->top;
	return SHARE_INTERVAL * divide_up(rest, SLICE_BYTES / 2);
}

ALWAYS_INLINE size_t drain(struct marker *marker, size_t budget, bool parallel)
{
	struct scan scan = scan_open(marker, parallel);
	/* Apart, or the compiler copies both at once and stalls on their stores. */
	uintptr_t starts[PREFETCH_DEPTH], shapes[PREFETCH_DEPTH];
	size_t head = 0, tail = 0, done = 0, next_look = 0;

	for (;;) {
		while (tail - head < PREFETCH_DEPTH &&
		       scan.top != marker->stack) {
			scan.top--;
			__builtin_prefetch((const void *)scan.top->start);
			starts[tail % PREFETCH_DEPTH] = scan.top->start;
			shapes[tail++ % PREFETCH_DEPTH] = scan.top->shape;
		}
		if (head == tail)
			break;
		done += scan_work(
			&scan, (struct work){ starts[head % PREFETCH_DEPTH],
					      shapes[head % PREFETCH_DEPTH] });
		head++;
		if (likely(done < next_look))
			continue;
		if (done >= budget)
			break;
		next_look = done + SHARE_INTERVAL;
		if (parallel && scan.top - marker->stack > 1 &&
		    __atomic_load_n(&marker->trace->hungry, __ATOMIC_RELAXED))
			share(&scan);
	}
	for (; head != tail; head++)
		push(&scan, starts[head % PREFETCH_DEPTH],
		     shapes[head % PREFETCH_DEPTH]);
	scan_close(&scan);
	return excess(budget, done);
}

size_t scan_stack(struct marker *marker, size_t budget)
{
	return marker->trace->parallel ? drain(marker, budget, true) :
					 drain(marker, budget, false);
}

void scan_later(struct marker *marker, const struct block *block,
		uintptr_t start)
{
	struct scan scan = scan_open(marker, false);

	push_object(&scan, block, start);
	scan_close(&scan);
}

/* Visits those of the 64 words at @words that are in @candidates. */
static void scan_candidates(struct marker *marker, const struct block *block,
			    word_t *words, uint64_t candidates)
{
	struct scan scan = scan_open(marker, marker->trace->parallel);
	const struct space *space = block->space;
	uintptr_t base = block_start(block);
	size_t size = block_object_size(block);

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
		scan.top = marker->top;
	}
	scan_close(&scan);
}

void scan_page(struct marker *marker, struct chunk *chunk, size_t page)
{
	const struct block *block = chunk_block_at(chunk, page);
	word_t *words = (word_t *)chunk_page_address(chunk, page);
	const struct address_filter *filter = &marker->trace->condemned;

	if (!block->space)
		return;
	/* An END or WITHIN field may point just past its object. */
	if (block->space->layout->irregular)
		filter = &marker->trace->condemned_or_next;
	for (size_t i = 0; i < PAGE_BYTES / WORD_BYTES; i += 64) {
		uint64_t candidates = cpu_filter_words(filter, &words[i]);

		if (candidates)
			scan_candidates(marker, block, &words[i], candidates);
	}
}
