// SPDX-License-Identifier: GPL-2.0
/* Giving slots pages of their own and taking them away: COMMIT and RELEASE. */
#include "batch.h"

/* Gives each of @holes a zeroed page, or none of them. */
int gca_fill(struct gca_span holes, gfp_t gfp)
{
	struct gca_chunk *chunk = holes.chunk;
	unsigned int slot, count = holes.end - holes.first;
	int err;

	err = gca_pages_alloc(chunk->region->account,
			      chunk->pages + holes.first, count,
			      gfp | __GFP_ZERO);
	if (err)
		return err;
	for (slot = holes.first; slot < holes.end; slot++)
		gca_page_own(chunk, slot);
	bitmap_set(chunk->backed, holes.first, count);
	chunk->region->backed += count;
	return 0;
}

static void replace_aliases(const struct gca_mesh *mesh, struct page *copy)
{
	const struct gca_alias *alias;

	gca_unmap_aliases(mesh);
	gca_for_each_alias(alias, mesh)
		alias->chunk->pages[alias->slot] = copy;
}

/*
 * Makes each slot, or its mesh, the owner of its page or of a copy. May unmap
 * the span and its aliases.
 * @held is a page that the caller has a reference to, or NULL.
 */
int gca_unshare(struct gca_span span, const struct page *held, gfp_t gfp)
{
	struct gca_chunk *chunk = span.chunk;
	bool unmapped = false;
	unsigned int slot;

	gca_for_each_backed(slot, span) {
		struct gca_account *account = gca_slot_account(chunk, slot);
		struct gca_mesh *mesh = gca_slot_mesh(chunk, slot);
		struct page *copy, *page = chunk->pages[slot];

		if (gca_page_claim(chunk, slot, page == held))
			continue;
		copy = gca_page_copy(account, page, gfp);
		if (IS_ERR(copy))
			return PTR_ERR(copy);
		if (mesh) {
			replace_aliases(mesh, copy);
		} else if (!unmapped) {
			gca_unmap(span);
			unmapped = true;
		}
		chunk->pages[slot] = copy;
		gca_page_own(chunk, slot);
		gca_pages_put(account, &page, 1);
	}
	return 0;
}

/* Tells how many pages went. The caller trims the chunk. */
unsigned int gca_release(struct gca_span span)
{
	gca_unmap(span);
	return gca_span_empty(span);
}

/*
 * Releases the first chunk's worth of @pages pages at @addr, or the holes before
 * it, and tells how far that went. Adds the pages that it found to @count.
 */
unsigned long gca_release_some(struct gca_region *region, unsigned long addr,
			       unsigned long pages, u64 *count)
{
	struct gca_chunk *chunk = gca_chunk_find(region, addr);
	unsigned int released;

	if (!chunk)
		return gca_region_count_holes(region, addr, pages);
	released = gca_release(gca_span(chunk, addr, pages));
	gca_chunk_trim(chunk);
	if (count)
		*count += released;
	return gca_pages_in_chunk(addr, pages);
}

static int check_range(struct gca_call *call, const void *entry)
{
	const struct gcarena_range *range = entry;

	return gca_call_check_range(call, range->start, range->length);
}

/* Commits the run of holes, or of pages, that starts at @addr. */
static int commit_run(struct gca_call *call, struct gca_region *region,
		      unsigned long addr)
{
	struct gca_chunk *chunk;
	struct gca_span run;
	int err;

	/* What cannot fit is refused before it has used up the memory. */
	if (call->remaining > region->backed &&
	    !gca_account_has_room(region->account,
				  call->remaining - region->backed))
		return -ENOSPC;

	chunk = gca_chunk_obtain_with_table(region, addr);
	if (!chunk)
		return -ENOMEM;
	run = gca_span(chunk, addr, call->remaining);
	if (test_bit(run.first, chunk->backed)) {
		run.end = find_next_zero_bit(chunk->backed, run.end, run.first);
		err = gca_unshare(run, NULL, GCA_GFP_IOCTL);
	} else {
		run.end = gca_next_backed(run, run.first);
		err = gca_fill(run, GCA_GFP_IOCTL);
	}
	if (!err)
		err = gca_map(run);
	if (err)
		gca_chunk_trim(chunk);
	else
		gca_call_advance(call, run.end - run.first);
	return err;
}

static int commit_step(struct gca_call *call, const void *entry)
{
	const struct gcarena_range *range = entry;
	unsigned long addr;
	struct gca_region *region = gca_call_locate(call, range->start, &addr);
	int err;

	if (!region)
		return -ENXIO;
	gca_lock(region);
	err = commit_run(call, region, addr);
	gca_unlock(region);
	return err;
}

const struct gca_batch_op gca_commit_op = {
	GCA_BATCH_ENTRY(struct gcarena_range),
	.check = check_range,
	.step = commit_step,
};

static int release_step(struct gca_call *call, const void *entry)
{
	const struct gcarena_range *range = entry;
	unsigned long addr, pages;
	struct gca_region *region = gca_call_locate(call, range->start, &addr);

	if (!region)
		return -ENXIO;
	gca_lock(region);
	pages = gca_release_some(region, addr, call->remaining,
				 &region->stats.released);
	gca_unlock(region);
	gca_call_advance(call, pages);
	return 0;
}

const struct gca_batch_op gca_release_op = {
	GCA_BATCH_ENTRY(struct gcarena_range),
	.check = check_range,
	.step = release_step,
};
