// SPDX-License-Identifier: GPL-2.0
/*
 * HARVEST. Each step reads dirty state, writes it to the caller's bitmap, and
 * only then clears what it wrote. A bad bitmap therefore loses nothing.
 */
#include <linux/uaccess.h>

#include "batch.h"

/* A chunk's worth of bits, at any offset into the first word. */
#define REPORT_BITS (GCA_SLOTS + BITS_PER_LONG)

/*
 * Writes the bitmap words that cover @pages pages from call->position on: the
 * first @count from @words, the rest as zero.
 */
static int write_words(const struct gca_call *call,
		       const struct gcarena_harvest *range, unsigned long pages,
		       const unsigned long *words, unsigned long count)
{
	unsigned long total = BITS_TO_U64(call->position % 64 + pages);
	u64 __user *out = u64_to_user_ptr(range->bitmap);
	unsigned long i;

	out += call->position / 64;
	if (!user_write_access_begin(out, total * sizeof(*out)))
		return -EFAULT;
	for (i = 0; i < count; i++)
		unsafe_put_user(words[i], out + i, fault);
	for (; i + 4 <= total; i += 4) {
		unsafe_put_user(0, out + i, fault);
		unsafe_put_user(0, out + i + 1, fault);
		unsafe_put_user(0, out + i + 2, fault);
		unsafe_put_user(0, out + i + 3, fault);
	}
	for (; i < total; i++)
		unsafe_put_user(0, out + i, fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

/*
 * Reports the next @pages pages. @slots, if any were written, is their chunk's
 * bitmap, in which they start at @first.
 */
static int report(struct gca_call *call, const struct gcarena_harvest *range,
		  unsigned long pages, const unsigned long *slots,
		  unsigned int first)
{
	unsigned int offset = call->position % 64;
	DECLARE_BITMAP(words, REPORT_BITS) = {};
	unsigned long count = 1, next = (offset + pages) / 64;
	int err;

	if (slots) {
		bitmap_copy(words, slots, GCA_SLOTS);
		if (first > offset)
			bitmap_shift_right(words, words, first - offset,
					   REPORT_BITS);
		else if (first < offset)
			bitmap_shift_left(words, words, offset - first,
					  REPORT_BITS);
		count = BITS_TO_U64(offset + pages);
	}
	if (offset)
		words[0] |= call->partial_word;

	pagefault_disable();
	err = write_words(call, range, pages, words, count);
	pagefault_enable();
	if (err) {
		call->fault_pages = pages;
		return -EAGAIN;
	}
	call->partial_word = next < count ? words[next] : 0;
	return 0;
}

/* Repeats the write that failed, with nothing new in it. */
static int fault_in_bitmap(struct gca_call *call, const void *entry)
{
	unsigned long word = call->position % 64 ? call->partial_word : 0;

	return write_words(call, entry, call->fault_pages, &word, 1);
}

static int skip_clean(struct gca_call *call,
		      const struct gcarena_harvest *range, unsigned long pages)
{
	int err = range->bitmap ? report(call, range, pages, NULL, 0) : 0;

	if (!err)
		gca_call_advance(call, pages);
	return err;
}

static int harvest_chunk(struct gca_call *call,
			 const struct gcarena_harvest *range,
			 struct gca_region *region, unsigned long addr)
{
	unsigned long pages = gca_pages_in_chunk(addr, call->remaining);
	struct gca_span span =
		gca_span(gca_chunk_find(region, addr), addr, pages);
	DECLARE_BITMAP(slots, GCA_SLOTS) = {};
	unsigned int written = span.chunk ? gca_dirty_read(span, slots) : 0;
	int err;

	if (!written)
		return skip_clean(call, range, pages);
	if (range->bitmap) {
		err = report(call, range, pages, slots, span.first);
		if (err)
			return err;
		region->stats.harvested += written;
	}
	if (!(call->flags & GCARENA_HARVEST_KEEP)) {
		gca_dirty_clear(span.chunk, slots);
		call->unflushed = region;
	}
	gca_call_advance(call, pages);
	return 0;
}

static int harvest_step(struct gca_call *call, const void *entry)
{
	const struct gcarena_harvest *range = entry;
	unsigned long addr, idle;
	struct gca_region *region = gca_call_locate(call, range->start, &addr);
	int err;

	if (!region)
		return -ENXIO;
	gca_lock(region);
	idle = gca_dirty_count_idle(region, addr, call->remaining);
	if (idle)
		err = skip_clean(call, range, idle);
	else
		err = harvest_chunk(call, range, region, addr);
	gca_unlock(region);
	return err;
}

static int harvest_check(struct gca_call *call, const void *entry)
{
	const struct gcarena_harvest *range = entry;

	return gca_call_check_range(call, range->start, range->length);
}

const struct gca_batch_op gca_harvest_op = {
	GCA_BATCH_ENTRY(struct gcarena_harvest),
	.flags = GCARENA_HARVEST_KEEP,
	.check = harvest_check,
	.step = harvest_step,
	.fault_in = fault_in_bitmap,
};
