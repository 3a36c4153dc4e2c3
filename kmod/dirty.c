// SPDX-License-Identifier: GPL-2.0
/*
 * Dirty state. A page counts as written if its entry is dirty or its bit in
 * chunk->dirty is set.
 *
 * Idle memory is skipped by the accessed bit of its PMD entry, in three stages:
 *
 * 1. Aged: a harvest clears the bit. CPUs may go on using what they cached, so
 *    a clear bit proves nothing yet.
 * 2. Cold: the TLBs have been flushed since, and the dirty entries then copied
 *    to chunk->dirty. Any access after that flush sets the bit, so the entries
 *    need no scan while it is clear.
 * 3. Idle: cold, and chunk->dirty is empty. The chunk leaves region->warm, and
 *    harvests look at nothing but the PMD entry.
 *
 * Nobody else clears that bit: reclaim passes over VM_MIXEDMAP mappings.
 */
#include <linux/jiffies.h>
#include <linux/mmu_notifier.h>

#include "arch.h"
#include "gcarena.h"

/*
 * How long an aged chunk waits for a flush that happens anyway before it gets
 * its own. Bounds what cooling costs to 100 flushes a second in each process.
 */
#define COOLING_DELAY (HZ / 100)

/* The slots of @span that fall in @word of a chunk's bitmap. */
static unsigned long span_mask(struct gca_span span, unsigned int word)
{
	unsigned int low = word * BITS_PER_LONG, high = low + BITS_PER_LONG;

	if (span.end <= low || span.first >= high)
		return 0;
	return BITMAP_FIRST_WORD_MASK(max(span.first, low)) &
	       BITMAP_LAST_WORD_MASK(min(span.end, high));
}

static void save(struct gca_chunk *chunk, unsigned int word, unsigned long bits)
{
	struct gca_region *region = chunk->region;
	unsigned long index = gca_chunk_index(region, chunk->base);

	atomic_long_or(bits, &chunk->dirty[word]);
	/* Pairs with try_idle(): it sees these bits, or we see it leave. */
	smp_mb__after_atomic();
	if (!test_bit(index, region->warm))
		set_bit(index, region->warm);
}

/* RCU will do in place of the process's lock. */
void gca_dirty_mark(struct gca_chunk *chunk, unsigned int slot)
{
	save(chunk, BIT_WORD(slot), BIT_MASK(slot));
}

/* The whole truth for a slot that is unmapped or write-protected. */
bool gca_dirty_saved(const struct gca_chunk *chunk, unsigned int slot)
{
	return atomic_long_read(&chunk->dirty[BIT_WORD(slot)]) & BIT_MASK(slot);
}

/* For slots that have lost their pages. Atomic for the sake of the others. */
void gca_dirty_forget(struct gca_span span)
{
	unsigned int word;

	for (word = BIT_WORD(span.first); word < BITS_TO_LONGS(span.end);
	     word++)
		atomic_long_andnot(span_mask(span, word),
				   &span.chunk->dirty[word]);
}

/* A guest or device with its own MMU writes without leaving a dirty bit. */
static bool untrackable(const struct gca_region *region)
{
	return mm_has_notifiers(region->vma->vm_mm);
}

/* How many chunks from @addr on are idle. @end lies in the same PMD table. */
static unsigned long count_idle_chunks(struct gca_region *region,
				       unsigned long addr, unsigned long end)
{
	unsigned long index = gca_chunk_index(region, addr);
	unsigned long limit = gca_chunk_index(region, end - 1) + 1;
	unsigned long chunks;
	pmd_t *pmd;

	if (untrackable(region) || gca_mm_may_pin_for_long(region->vma->vm_mm))
		return 0;
	chunks = find_next_bit(region->warm, limit, index) - index;
	pmd = gca_pmd_find(region, addr);
	return pmd ? gca_pmd_count_idle(pmd, chunks) : chunks;
}

/* How many of @pages pages at @addr surely lead clean, within one PMD table. */
unsigned long gca_dirty_count_idle(struct gca_region *region,
				   unsigned long addr, unsigned long pages)
{
	unsigned long end = pud_addr_end(addr, addr + pages * PAGE_SIZE);
	unsigned long chunks;

	if (test_bit(gca_chunk_index(region, addr), region->warm))
		return 0;
	chunks = count_idle_chunks(region, addr, end);
	if (chunks)
		return PHYS_PFN(
			min((addr & PMD_MASK) + chunks * PMD_SIZE, end) - addr);
	/* Nothing ages the PMD entry of a chunk that has been released. */
	return gca_region_count_holes(region, addr, PHYS_PFN(end - addr));
}

static void make_cold(struct gca_chunk *chunk)
{
	DECLARE_BITMAP(written, GCA_SLOTS) = {};
	unsigned int word;

	gca_entries_written(gca_whole_chunk(chunk), written);
	for (word = 0; word < GCA_SLOT_WORDS; word++)
		if (written[word])
			save(chunk, word, written[word]);
	chunk->cold = true;
}

static void update_temperature(struct gca_chunk *chunk)
{
	struct gca_region *region = chunk->region;
	pmd_t *pmd = gca_pmd_find(region, chunk->base);

	/* Others may age a PMD entry that also serves a neighbouring VMA. */
	if (chunk->base < region->start ||
	    chunk->base + PMD_SIZE > region->vma->vm_end)
		return;

	if (pmd && gca_pmd_age(pmd)) {
		if (chunk->cold)
			set_bit(gca_chunk_index(region, chunk->base),
				region->warm);
		chunk->cold = false;
		chunk->aged_flushes = region->process->flushes;
		chunk->aged_time = jiffies;
	} else if (!chunk->cold) {
		if (chunk->aged_flushes == region->process->flushes &&
		    time_is_before_jiffies(chunk->aged_time + COOLING_DELAY))
			gca_flush_tlb(region);
		if (chunk->aged_flushes != region->process->flushes)
			make_cold(chunk);
	}
}

static bool any_saved(const struct gca_chunk *chunk)
{
	unsigned int word;

	for (word = 0; word < GCA_SLOT_WORDS; word++)
		if (atomic_long_read(&chunk->dirty[word]))
			return true;
	return false;
}

static void try_idle(struct gca_chunk *chunk)
{
	struct gca_region *region = chunk->region;
	unsigned long index = gca_chunk_index(region, chunk->base);

	if (any_saved(chunk))
		return;
	clear_bit(index, region->warm);
	/* Pairs with save(). */
	smp_mb__after_atomic();
	if (any_saved(chunk))
		set_bit(index, region->warm);
}

/* A driver that pins a page for long writes to it without saying so. */
static void add_pinned(struct gca_span span, unsigned long *slots)
{
	unsigned int slot;

	gca_for_each_backed(slot, span) {
		struct page *page = span.chunk->pages[slot];

		if (!gca_page_shared(page) &&
		    folio_maybe_dma_pinned(page_folio(page)))
			__set_bit(slot, slots);
	}
	/* It marks the page before it unpins: see the one or the other. */
	smp_rmb();
}

/* Sets the zeroed @slots to the written pages of @span, and counts them. */
unsigned int gca_dirty_read(struct gca_span span, unsigned long *slots)
{
	struct gca_chunk *chunk = span.chunk;
	unsigned long assumed = untrackable(chunk->region) ? ~0UL : 0;
	unsigned int word, count = 0;

	update_temperature(chunk);
	if (chunk->cold)
		try_idle(chunk);
	else
		gca_entries_written(span, slots);
	if (gca_mm_may_pin_for_long(chunk->region->vma->vm_mm))
		add_pinned(span, slots);

	for (word = BIT_WORD(span.first); word < BITS_TO_LONGS(span.end);
	     word++) {
		slots[word] |= atomic_long_read(&chunk->dirty[word]) | assumed;
		if (!slots[word])
			continue;
		slots[word] &= chunk->backed[word] & span_mask(span, word);
		count += hweight_long(slots[word]);
	}
	return count;
}

/*
 * Clears @slots, which gca_dirty_read() gave; the caller flushes the TLBs.
 *
 * Asynchronous direct I/O dirties its pages when it starts, and not again until
 * after it has reported completion. So they stay dirty for as long as it lasts.
 */
void gca_dirty_clear(struct gca_chunk *chunk, const unsigned long *slots)
{
	unsigned int word, slot;
	unsigned long bits;

	gca_entries_clean(chunk, slots);
	for (word = 0; word < GCA_SLOT_WORDS; word++) {
		bits = atomic_long_read(&chunk->dirty[word]) & slots[word];
		if (!bits)
			continue;
		atomic_long_andnot(bits, &chunk->dirty[word]);
		/* I/O whose reference we miss sets its bit after this. */
		smp_mb__after_atomic();
		for (; bits; bits &= bits - 1) {
			slot = word * BITS_PER_LONG + __ffs(bits);
			if (gca_page_under_io(chunk, slot))
				gca_dirty_mark(chunk, slot);
		}
	}
}
