// SPDX-License-Identifier: GPL-2.0
/* Making and freeing regions and their chunks. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "gcarena.h"

/* The first of GCA_SLOTS futex keys, and a multiple of that number. */
pgoff_t gca_new_keys(void)
{
	/* Only has to be unique, and orders nothing. */
	static atomic_long_t last_key;

	return atomic_long_add_return_relaxed(GCA_SLOTS, &last_key);
}

/* Takes its own reference to @account. Needs the mmap write lock. */
struct gca_region *gca_region_create(struct vm_area_struct *vma,
				     struct gca_account *account)
{
	/* Neither end need be aligned. */
	size_t words = BITS_TO_LONGS(vma_pages(vma) / GCA_SLOTS + 2);
	struct gca_region *region;

	region = kvzalloc(struct_size(region, warm, words), GFP_KERNEL_ACCOUNT);
	if (!region)
		return NULL;
	region->process = gca_process_get(vma->vm_mm);
	if (!region->process) {
		kvfree(region);
		return NULL;
	}
	region->vma = vma;
	region->start = vma->vm_start;
	region->end = vma->vm_end - PAGE_SIZE;
	region->account = account;
	gca_account_hold(account);
	xa_init_flags(&region->chunks, XA_FLAGS_ACCOUNT);
	return region;
}

/* Nothing maps the region any more. Takes the lock, since meshes lead to it. */
void gca_region_destroy(struct gca_region *region)
{
	struct gca_chunk *chunk;
	unsigned long index;

	xa_for_each(&region->chunks, index, chunk) {
		gca_lock(region);
		gca_span_empty(gca_whole_chunk(chunk));
		gca_chunk_trim(chunk);
		gca_unlock(region);
		cond_resched();
	}
	WARN_ON_ONCE(region->backed);
	xa_destroy(&region->chunks);
	gca_process_put(region->process);
	gca_account_put(region->account);
	kvfree_rcu(region, rcu);
}

/* How many of @pages pages at @addr come before the first chunk. */
unsigned long gca_region_count_holes(struct gca_region *region,
				     unsigned long addr, unsigned long pages)
{
	unsigned long last = addr + (pages - 1) * PAGE_SIZE;
	unsigned long index = gca_chunk_index(region, addr);
	struct gca_chunk *chunk = xa_find(&region->chunks, &index,
					  gca_chunk_index(region, last),
					  XA_PRESENT);

	return chunk ? PHYS_PFN(max(chunk->base, addr) - addr) : pages;
}

/* Finds or makes a chunk. Call gca_chunk_trim() if it may have stayed empty. */
struct gca_chunk *gca_chunk_obtain(struct gca_region *region,
				   unsigned long addr, gfp_t gfp)
{
	unsigned long index = gca_chunk_index(region, addr);
	struct gca_chunk *chunk = gca_chunk_find(region, addr);

	if (chunk)
		return chunk;
	chunk = kzalloc(sizeof(*chunk), gfp);
	if (!chunk)
		return NULL;
	chunk->region = region;
	chunk->base = addr & PMD_MASK;
	chunk->key = gca_new_keys();
	chunk->aged_flushes = region->process->flushes;
	chunk->aged_time = jiffies;
	/* A whole page: a slab object this size would carry accounting data. */
	BUILD_BUG_ON(GCA_SLOTS * sizeof(struct page *) != PAGE_SIZE);
	chunk->pages = (struct page **)__get_free_page(gfp);
	if (!chunk->pages || xa_insert(&region->chunks, index, chunk, gfp)) {
		free_page((unsigned long)chunk->pages);
		kfree(chunk);
		return NULL;
	}
	set_bit(index, region->warm);
	return chunk;
}

/* The same for an ioctl, whose gca_map() at @addr then allocates nothing. */
struct gca_chunk *gca_chunk_obtain_with_table(struct gca_region *region,
					      unsigned long addr)
{
	if (gca_table_create(region, addr))
		return NULL;
	return gca_chunk_obtain(region, addr, GCA_GFP_IOCTL);
}

/* Frees @chunk if it holds no page. */
void gca_chunk_trim(struct gca_chunk *chunk)
{
	struct gca_region *region = chunk->region;
	unsigned long index = gca_chunk_index(region, chunk->base);

	if (!bitmap_empty(chunk->backed, GCA_SLOTS))
		return;
	xa_erase(&region->chunks, index);
	clear_bit(index, region->warm);
	free_page((unsigned long)chunk->pages);
	free_page((unsigned long)chunk->meshes);
	kfree_rcu(chunk, rcu);
}

/* Lets go of the pages of an unmapped span, and tells how many it had. */
unsigned int gca_span_empty(struct gca_span span)
{
	struct gca_chunk *chunk = span.chunk;
	struct page **pages = chunk->pages + span.first;
	unsigned int slot, count = 0, unmeshed = 0;

	gca_for_each_backed(slot, span) {
		if (gca_slot_mesh(chunk, slot))
			gca_slot_let_go(chunk, slot);
		else
			pages[unmeshed++] = chunk->pages[slot];
		count++;
	}
	gca_pages_put(chunk->region->account, pages, unmeshed);
	bitmap_clear(chunk->backed, span.first, span.end - span.first);
	chunk->region->backed -= count;
	gca_dirty_forget(span);
	return count;
}
