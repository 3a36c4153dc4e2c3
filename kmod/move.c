// SPDX-License-Identifier: GPL-2.0
/* COMPACT's moves: giving pages a new address. */
#include "batch.h"

/* What a span holds. An alias moves alone, and its mesh goes on paying. */
struct contents {
	unsigned int pages;
	unsigned int aliases;
};

/* Cuts an unmapped span short at its first page under I/O. */
static struct contents keep_movable(struct gca_span *span)
{
	struct contents contents = {};
	unsigned int slot;

	gca_for_each_backed(slot, *span) {
		if (gca_page_under_io(span->chunk, slot)) {
			span->end = slot;
			break;
		}
		contents.pages++;
		contents.aliases += !!gca_slot_mesh(span->chunk, slot);
	}
	return contents;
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
		if (gca_slot_mesh(from.chunk, slot))
			gca_alias_move((struct gca_alias){ from.chunk, slot },
				       (struct gca_alias){ to.chunk, target });
		else if (!gca_page_shared(page))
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
	unsigned int end = from.end;
	struct contents moving;
	int err;

	/* A process that has changed its user ID: shared pages have one payer. */
	if (new_payer) {
		err = gca_unshare(from, NULL, GCA_GFP_IOCTL);
		if (err)
			return err;
	}
	/* With no entry left, nobody can start I/O after the check. */
	gca_unmap(from);
	moving = keep_movable(&from);
	to.end = to.first + (from.end - from.first);
	err = moving.aliases ? gca_alias_prepare(to.chunk, GCA_GFP_IOCTL) : 0;
	if (!err && new_payer)
		err = gca_account_transfer(source->account, target->account,
					   moving.pages - moving.aliases);
	if (err)
		return err;
	gca_release(to);
	transfer(from, to);
	source->backed -= moving.pages;
	target->backed += moving.pages;
	target->stats.moved += moving.pages;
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
	to_chunk = gca_chunk_obtain_with_table(target, to);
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

int gca_move_step(struct gca_call *call, const struct gcarena_compact *move)
{
	unsigned long from, to;
	struct gca_region *source = gca_call_locate(call, move->from, &from);
	struct gca_region *target = gca_call_locate(call, move->to, &to);
	int err;

	if (!source || !target)
		return -ENXIO;
	gca_lock(source);
	err = move_locked(call, source, from, target, to);
	gca_unlock(source);
	return err;
}
