/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A region is one mapping of the device in one process. It holds its pages in
 * the slots of chunks, a chunk to each page table.
 *
 * The slots are the truth and the page tables a cache of them. Anyone may zap
 * an entry at any time, which costs a refault and loses no dirty bit. A present
 * entry always maps the page in its slot, and is writable only if the slot, or
 * its mesh, owns that page.
 *
 * Lock order: mmap or VMA lock, process->lock, page lock, i_mmap_rwsem,
 * page-table lock, mesh->lock. A user buffer may lie in a region, so under these
 * locks user memory is touched only with page faults disabled.
 */
#ifndef GCARENA_REGION_H
#define GCARENA_REGION_H

#include <linux/bitmap.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#define GCA_SLOTS PTRS_PER_PTE
#define GCA_SLOT_WORDS BITS_TO_LONGS(GCA_SLOTS)

/* After a failure, the twins that meshes point to may be gone. */
enum gca_fork_state { GCA_FORK_NOT_BEGUN, GCA_FORK_BEGUN, GCA_FORK_FAILED };

/**
 * struct gca_process - what the regions of one address space have in common
 * @mm: that address space, which outlives them
 * @node: in the table of processes
 * @users: the regions
 * @id: never zero, and never used again
 * @fork: how far the fork that makes this process has got
 * @lock: guards @flushes, the regions, their chunks and meshes, and every change
 *        that this module makes to their page tables. Meshes span regions.
 * @flushes: calls of gca_flush_tlb()
 */
struct gca_process {
	struct mm_struct *mm;
	struct hlist_node node;
	unsigned int users;
	u64 id;
	enum gca_fork_state fork;
	struct mutex lock; /* see above */
	unsigned long flushes;
};

/**
 * struct gca_region - the state behind one VMA
 * @vma: that VMA, which is never split, merged or moved
 * @start: its first address
 * @end: the address of its guard page
 * @account: pays for the pages; a forked copy keeps its parent's
 * @process: has the lock for all that follows
 * @chunks: by gca_chunk_index(); only those that hold a page exist
 * @backed: slots that hold a page
 * @stats: as in struct gcarena_info
 * @rcu: defers freeing, for ->dirty_folio()
 * @warm: chunks that may be dirty although their PMD entry is not accessed;
 *        bits are set without a lock
 */
struct gca_region {
	struct vm_area_struct *vma;
	unsigned long start;
	unsigned long end;
	struct gca_account *account;
	struct gca_process *process;
	struct xarray chunks;
	unsigned long backed;
	struct {
		u64 faults, harvested, released, moved, meshed;
	} stats;
	struct rcu_head rcu;
	unsigned long warm[];
};

/**
 * struct gca_chunk - the slots behind one page table
 * @region: the region that it belongs to
 * @base: the address of slot 0, which may lie before the region
 * @key: the futex key of slot 0, never used again by another chunk
 * @pages: the page in each slot; undefined where @backed is clear
 * @meshes: the mesh of each slot that is an alias; NULL until one has been
 * @backed: slots that hold a page
 * @dirty: written pages, besides those whose entry says so; set without a lock
 * @aged_flushes: process->flushes when the PMD's accessed bit was last cleared
 * @aged_time: jiffies at that moment
 * @cold: until that bit is set again, @dirty covers every dirty entry
 * @rcu: defers freeing, for ->dirty_folio()
 */
struct gca_chunk {
	struct gca_region *region;
	unsigned long base;
	pgoff_t key;
	struct page **pages;
	struct gca_mesh **meshes;
	DECLARE_BITMAP(backed, GCA_SLOTS);
	atomic_long_t dirty[GCA_SLOT_WORDS];
	unsigned long aged_flushes;
	unsigned long aged_time;
	bool cold;
	struct rcu_head rcu;
};

/* Slots @first to @end - 1 of a chunk. */
struct gca_span {
	struct gca_chunk *chunk;
	unsigned int first;
	unsigned int end;
};

static inline void gca_lock(struct gca_region *region)
{
	mutex_lock(&region->process->lock);
}

static inline void gca_unlock(struct gca_region *region)
{
	mutex_unlock(&region->process->lock);
}

static inline unsigned long gca_chunk_index(const struct gca_region *region,
					    unsigned long addr)
{
	return (addr >> PMD_SHIFT) - (region->start >> PMD_SHIFT);
}

static inline struct gca_chunk *gca_chunk_find(struct gca_region *region,
					       unsigned long addr)
{
	return xa_load(&region->chunks, gca_chunk_index(region, addr));
}

static inline unsigned long gca_slot_addr(const struct gca_chunk *chunk,
					  unsigned int slot)
{
	return chunk->base + slot * PAGE_SIZE;
}

/* As many of @pages pages at @addr as lie in the same chunk. */
static inline unsigned long gca_pages_in_chunk(unsigned long addr,
					       unsigned long pages)
{
	return min(pages, GCA_SLOTS - pte_index(addr));
}

/* The slots of those pages. */
static inline struct gca_span gca_span(struct gca_chunk *chunk,
				       unsigned long addr, unsigned long pages)
{
	return (struct gca_span){
		.chunk = chunk,
		.first = pte_index(addr),
		.end = pte_index(addr) + gca_pages_in_chunk(addr, pages),
	};
}

static inline struct gca_span gca_whole_chunk(struct gca_chunk *chunk)
{
	return (struct gca_span){ chunk, 0, GCA_SLOTS };
}

/* The first slot of @span from @slot on that holds a page, or span.end. */
static inline unsigned int gca_next_backed(struct gca_span span,
					   unsigned int slot)
{
	if (slot < span.end && test_bit(slot, span.chunk->backed))
		return slot;
	return find_next_bit(span.chunk->backed, span.end, slot);
}

#define gca_for_each_backed(slot, span)                    \
	for ((slot) = gca_next_backed(span, (span).first); \
	     (slot) < (span).end; (slot) = gca_next_backed(span, (slot) + 1))

pgoff_t gca_new_keys(void);
struct gca_region *gca_region_create(struct vm_area_struct *vma,
				     struct gca_account *account);
void gca_region_destroy(struct gca_region *region);
unsigned long gca_region_count_holes(struct gca_region *region,
				     unsigned long addr, unsigned long pages);
struct gca_chunk *gca_chunk_obtain(struct gca_region *region,
				   unsigned long addr, gfp_t gfp);
struct gca_chunk *gca_chunk_obtain_with_table(struct gca_region *region,
					      unsigned long addr);
void gca_chunk_trim(struct gca_chunk *chunk);
unsigned int gca_span_empty(struct gca_span span);

#endif /* GCARENA_REGION_H */
