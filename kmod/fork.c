// SPDX-License-Identifier: GPL-2.0
/*
 * Copy-on-write fork. The child gets slots that share the parent's pages, the
 * same dirty state, and no entries.
 */
#include <linux/mmu_notifier.h>
#include <linux/sched.h>

#include "gcarena.h"

static int fork_slot(struct gca_chunk *parent, struct gca_chunk *child,
		     unsigned int slot)
{
	struct page *page = parent->pages[slot];
	/* I/O must land in the parent, so the child gets its copy at once. */
	bool copy = gca_page_under_io(parent, slot);

	if (copy)
		page = gca_page_copy(child->region->account, page,
				     GCA_GFP_FAULT);
	else
		gca_page_share(page);
	if (IS_ERR(page))
		return PTR_ERR(page);

	child->pages[slot] = page;
	__set_bit(slot, child->backed);
	child->region->backed++;
	if (copy)
		gca_page_own(child, slot);
	/* I/O marks a page before it lets go, so this comes after the check. */
	if (copy || gca_dirty_saved(parent, slot))
		gca_dirty_mark(child, slot);
	return 0;
}

static int fork_chunk(struct gca_chunk *parent, struct gca_region *region)
{
	struct gca_span span = gca_span(parent, parent->base, GCA_SLOTS);
	struct gca_chunk *child;
	unsigned int slot;
	int err;

	child = gca_chunk_obtain(region, parent->base, GCA_GFP_FAULT);
	if (!child)
		return -ENOMEM;
	/* Some CPUs dirty a protected entry from a stale translation. */
	gca_entries_protect(parent);
	gca_for_each_backed(slot, span) {
		err = fork_slot(parent, child, slot);
		if (err)
			return err;
	}
	return 0;
}

/* Until the fork ends, its locks keep the parent's threads from faulting. */
static void stop_writes(struct gca_region *parent)
{
	/* Only a zap reaches other MMUs. */
	bool zap = mm_has_notifiers(parent->vma->vm_mm);
	struct gca_chunk *chunk;
	unsigned long index;

	xa_for_each(&parent->chunks, index, chunk) {
		if (zap)
			gca_unmap(gca_span(chunk, chunk->base, GCA_SLOTS));
		else
			gca_entries_protect(chunk);
		cond_resched();
	}
	gca_flush_tlb(parent);
}

/* The region for the child's @vma, or NULL. Takes the parent's lock. */
struct gca_region *gca_fork(struct gca_region *parent,
			    struct vm_area_struct *vma)
{
	struct gca_region *child = gca_region_create(vma, parent->account);
	struct gca_chunk *chunk;
	unsigned long index;
	int err = 0;

	if (!child)
		return NULL;
	mutex_lock(&parent->lock);
	stop_writes(parent);
	xa_for_each(&parent->chunks, index, chunk) {
		err = fork_chunk(chunk, child);
		if (err)
			break;
		cond_resched();
	}
	mutex_unlock(&parent->lock);
	if (!err)
		return child;
	gca_region_destroy(child);
	return NULL;
}
