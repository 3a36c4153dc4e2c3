// SPDX-License-Identifier: GPL-2.0
/* COMPACT: giving pages a new address. */
#include "batch.h"

/* Cuts an unmapped span short at its first page under I/O; counts the pages. */
static unsigned int keep_movable(struct gca_span *span)
{
	unsigned int slot, count = 0;

	gca_for_each_backed(slot, *span) {
		if (gca_page_under_io(span->chunk, slot)) {
			span->end = slot;
			break;
		}
		count++;
	}
	return count;
}

/* @from is unmapped and @to is empty. A shared page stays shared. */
static void transfer(struct gca_span from, struct gca_span to)
{
	unsigned int slot;

	gca_for_each_backed(slot, from) {
		unsigned int target = to.first + (slot - from.first);
		struct page *page = from.chunk->pages[slot];

		to.chunk->pages[target] = page;
		__set_bit(target, to.chunk->backed);
		if (!gca_page_shared(page))
			gca_page_own(to.chunk, target);
		if (gca_dirty_saved(from.chunk, slot))
			gca_dirty_mark(to.chunk, target);
	}
	bitmap_clear(from.chunk->backed, from.first, from.end - from.first);
	gca_dirty_forget(from);
}

/*
 * Moves as much of @from as can move. Whatever is left unmapped, here or by a
 * failure to map, comes back with its next fault.
 */
static int move_span(struct gca_call *call, struct gca_span from,
		     struct gca_span to)
{
	struct gca_region *source = from.chunk->region;
	struct gca_region *target = to.chunk->region;
	bool new_payer = source->account != target->account;
	unsigned int count, end = from.end;
	int err;

	/* A process that has changed its user ID: shared pages have one payer. */
	if (new_payer) {
		err = gca_unshare(from, NULL, GCA_GFP_IOCTL);
		if (err)
			return err;
	}
	/* With no entry left, nobody can start I/O after the check. */
	gca_unmap(from);
	count = keep_movable(&from);
	to.end = to.first + (from.end - from.first);
	if (new_payer) {
		err = gca_account_transfer(source->account, target->account,
					   count);
		if (err)
			return err;
	}
	gca_release(to);
	transfer(from, to);
	source->backed -= count;
	target->backed += count;
	target->stats.moved += count;
	gca_map(to);
	gca_call_advance(call, from.end - from.first);
	return from.end == end ? 0 : -EBUSY;
}

static int move_locked(struct gca_call *call, struct gca_region *source,
		       unsigned long from, struct gca_region *target,
		       unsigned long to)
{
	unsigned long holes =
		gca_region_count_holes(source, from, call->remaining);
	struct gca_chunk *from_chunk, *to_chunk;
	unsigned long pages;
	int err;

	if (holes) {
		gca_call_advance(call,
				 gca_release_some(target, to, holes, NULL));
		return 0;
	}
	from_chunk = gca_chunk_find(source, from);
	to_chunk = gca_chunk_obtain(target, to, GCA_GFP_IOCTL);
	if (!to_chunk)
		return -ENOMEM;
	pages = gca_pages_in_chunk(to,
				   gca_pages_in_chunk(from, call->remaining));
	err = move_span(call, gca_span(from_chunk, from, pages),
			gca_span(to_chunk, to, pages));
	if (to_chunk != from_chunk)
		gca_chunk_trim(to_chunk);
	gca_chunk_trim(from_chunk);
	return err;
}

static int move_step(struct gca_call *call, const void *entry)
{
	const struct gcarena_compact *move = entry;
	unsigned long from, to;
	struct gca_region *source = gca_call_locate(call, move->from, &from);
	struct gca_region *target = gca_call_locate(call, move->to, &to);
	struct gca_region *lower = from < to ? source : target;
	struct gca_region *upper = from < to ? target : source;
	int err;

	if (!source || !target)
		return -ENXIO;
	mutex_lock(&lower->lock);
	if (upper != lower)
		mutex_lock_nested(&upper->lock, SINGLE_DEPTH_NESTING);
	err = move_locked(call, source, from, target, to);
	if (upper != lower)
		mutex_unlock(&upper->lock);
	mutex_unlock(&lower->lock);
	return err;
}

static int move_check(struct gca_call *call, const void *entry)
{
	const struct gcarena_compact *move = entry;
	u64 distance = max(move->from, move->to) - min(move->from, move->to);

	if (move->operation != GCARENA_COMPACT_MOVE || move->reserved ||
	    move->data || distance < move->length)
		return -EINVAL;
	return gca_call_check_range(call, move->from, move->length) ?:
		       gca_call_check_range(call, move->to, move->length);
}

const struct gca_batch_op gca_compact_op = {
	GCA_BATCH_ENTRY(struct gcarena_compact),
	.check = move_check,
	.step = move_step,
};
