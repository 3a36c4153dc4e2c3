// SPDX-License-Identifier: MIT
/*
 * The marking loop. Work waits in a short queue while its memory is fetched. An
 * object's *cluster* is all that it leads to within its page, which is most of a
 * structure that was built in one go; that is done on the spot, with no look-up,
 * no queue, and one atomic for the lot.
 */
#include "collector/reach.h"

#define PREFETCH_DEPTH 16
/* Long objects are split to this, so that markers can share them. */
#define SLICE_BYTES (2 * KIB)
/* A marker looks for hungry ones once in this many objects. */
#define SHARE_INTERVAL 64

/* In a cluster smaller than this, the unfetched members cost more than it saves. */
#define WORTHY_CLUSTER 6
/* After too many of those, clusters are tried again after this many objects. */
#define CLUSTER_CREDIT_LIMIT 256
/* A cluster that has come to this many objects is likely to fill its page. */
#define PREFETCH_PAGE_AT 3

struct cluster {
	struct block *block;
	uintptr_t page;
	size_t span; /* of the page's slots; zero if members are not sought */
	uint64_t own_marks[SLOT_SET_WORDS];
};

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
ALWAYS_INLINE void publish_marks(const struct cluster *cluster)
{
	for (size_t word = 0; word < SLOT_SET_WORDS; word++) {
		if (cluster->own_marks[word])
			__atomic_fetch_or(&cluster->block->marked[word],
					  cluster->own_marks[word],
					  __ATOMIC_RELAXED);
	}
}

/* Follows a pointer into the cluster's page. Returns an object to scan, or 0. */
ALWAYS_INLINE uintptr_t visit_member(const struct scan *scan,
				     struct cluster *cluster, word_t *field,
				     uintptr_t word, bool evacuating)
{
	struct block *block = cluster->block;
	uintptr_t address = word & ADDRESS_MASK;
	size_t slot = block_slot_at(block, address - cluster->page);
	uintptr_t start =
		slot_start(address, cluster->page + slot * block->slot_size);
	uint64_t *marks = scan->parallel ? cluster->own_marks : block->marked;

	if (evacuating) {
		struct destination to =
			evacuate(scan->marker, block, slot, start);

		adjust(field, word, to.start - start);
		return to.first_visit ? to.start : 0;
	}
	if (bitmap_test(marks, slot) ||
	    (scan->parallel && is_marked(block, slot)))
		return 0;
	if (scan->ambiguous &&
	    !is_reference(scan, address,
			  &(struct object){ block, slot, start }))
		return 0;
	bitmap_set(marks, slot);
	return start;
}

static inline void rate_cluster(struct marker *marker, size_t count)
{
	long credit = marker->cluster_credit;

	if (credit < 0) {
		credit += credit == -1 ? WORTHY_CLUSTER * WORTHY_CLUSTER : 1;
	} else {
		credit += (long)count - WORTHY_CLUSTER;
		if (credit < 0)
			credit = -CLUSTER_CREDIT_LIMIT;
	}
	marker->cluster_credit =
		credit > CLUSTER_CREDIT_LIMIT ? CLUSTER_CREDIT_LIMIT : credit;
}

/* Scans @object, found in @block's @page, and its cluster. Returns their number. */
ALWAYS_INLINE size_t scan_cluster(struct scan *scan, struct block *block,
				  uintptr_t page, uintptr_t object,
				  bool evacuating)
{
	const uint64_t mask = block->space->value_mask;
	struct cluster cluster = { .block = block, .page = page };
	uintptr_t found[MAX_SLOTS], newest = 0;
	size_t depth = 0, count = 1;

	if (scan->marker->cluster_credit >= 0 &&
	    (evacuating || block->action != ACTION_EVACUATE))
		cluster.span = block->space->cluster_bytes;
	for (;; count++) {
		for (uint64_t rest = mask; rest;) {
			word_t *field = (word_t *)object + pop_lowest(&rest);
			uintptr_t word = load(field), member;

			if (!encoding_is_pointer(&scan->encoding, word))
				continue;
			if ((word & ADDRESS_MASK) - page >= cluster.span) {
				visit_pointer(scan, field, word);
				continue;
			}
			member = visit_member(scan, &cluster, field, word,
					      evacuating);
			if (member) {
				found[depth++] = newest;
				newest = member;
			}
		}
		if (!depth)
			break;
		if (count == PREFETCH_PAGE_AT)
			prefetch_page(page);
		object = newest;
		newest = found[--depth];
	}
	if (scan->parallel && !evacuating && count > 1)
		publish_marks(&cluster);
	rate_cluster(scan->marker, count);
	return count;
}

/* These three return how much of the budget the work was worth. */
ALWAYS_INLINE size_t follow_edge(struct scan *scan, word_t *field)
{
	uintptr_t word = load(field);
	struct destination to;
	struct object object;
	struct block *block;
	size_t count = 1;

	/* Another marker may have been at the field since it was queued. */
	if (!find_condemned(scan, word & ADDRESS_MASK, &object) ||
	    object.block->action != ACTION_EVACUATE)
		return count;
	block = object.block;
	if (is_marked(block, object.slot)) {
		adjust(field, word,
		       forwarded(block, object.slot, object.start) -
			       object.start);
		return count;
	}
	if (scan->parallel)
		spin_lock(&block->locked);
	to = evacuate(scan->marker, block, object.slot, object.start);
	adjust(field, word, to.start - object.start);
	if (to.first_visit && block->space->value_mask)
		count = scan_cluster(scan, block,
				     align_down(object.start, PAGE_BYTES),
				     to.start, true);
	else if (to.first_visit)
		push_object(scan, block, to.start);
	if (scan->parallel)
		spin_unlock(&block->locked);
	return count;
}

ALWAYS_INLINE size_t scan_slice(struct scan *scan, uintptr_t start,
				size_t bytes)
{
	while (bytes > SLICE_BYTES) {
		size_t half = align_up(bytes / 2, SLICE_BYTES);

		push(scan, start + half, (bytes - half) | WORK_IS_PART);
		bytes = half;
	}
	scan_close(scan);
	scan_part(scan->marker, start, start + bytes);
	scan_reopen(scan);
	return divide_up(bytes, 2 * WORD_BYTES);
}

ALWAYS_INLINE size_t do_work(struct scan *scan, uintptr_t address,
			     uintptr_t detail)
{
	if (!scan->ambiguous && detail & WORK_IS_EDGE)
		return follow_edge(scan, (word_t *)(detail - WORK_IS_EDGE));
	if (unlikely(detail & WORK_IS_PART))
		return scan_slice(scan, address, detail - WORK_IS_PART);
	return scan_cluster(scan, (struct block *)detail,
			    align_down(address, PAGE_BYTES), address, false);
}

ALWAYS_INLINE size_t drain(struct marker *marker, size_t budget, bool parallel,
			   bool ambiguous)
{
	struct scan scan = scan_open(marker, parallel);
	/* Apart, or the compiler copies both at once and stalls on their stores. */
	uintptr_t addresses[PREFETCH_DEPTH], details[PREFETCH_DEPTH];
	size_t head = 0, tail = 0, done = 0, next_look = 0;

	/* Constants, so that each kind of heap gets a loop of its own. */
	scan.ambiguous = ambiguous;
	if (ambiguous)
		scan.encoding = PLAIN_ENCODING;
	for (;;) {
		while (tail - head < PREFETCH_DEPTH &&
		       scan.top != marker->stack) {
			scan.top--;
			__builtin_prefetch((const void *)scan.top->address);
			addresses[tail % PREFETCH_DEPTH] = scan.top->address;
			details[tail++ % PREFETCH_DEPTH] = scan.top->detail;
		}
		if (head == tail)
			break;
		done += do_work(&scan, addresses[head % PREFETCH_DEPTH],
				details[head % PREFETCH_DEPTH]);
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
		push(&scan, addresses[head % PREFETCH_DEPTH],
		     details[head % PREFETCH_DEPTH]);
	scan_close(&scan);
	return excess(budget, done);
}

size_t drain_stack(struct marker *marker, size_t budget)
{
	const struct trace *trace = marker->trace;

	if (trace->heap->ambiguous)
		return trace->parallel ? drain(marker, budget, true, true) :
					 drain(marker, budget, false, true);
	return trace->parallel ? drain(marker, budget, true, false) :
				 drain(marker, budget, false, false);
}
