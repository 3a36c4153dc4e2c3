// SPDX-License-Identifier: GPL-2.0
/*
 * A region's page tables. They are walked by hand, because the exported walker
 * makes a call for each entry. That is safe under the mmap or VMA lock: nothing
 * frees or collapses a table of a live VM_MIXEDMAP mapping.
 */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/mm_inline.h>

#include "arch.h"
#include "gcarena.h"

/* The PMD entry for @addr, which may be empty, or NULL if it has no table. */
pmd_t *gca_pmd_find(const struct gca_region *region, unsigned long addr)
{
	pgd_t *pgd = pgd_offset(region->vma->vm_mm, addr);
	p4d_t *p4d;
	pud_t *pud;

	if (pgd_none(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, addr);
	if (p4d_none(READ_ONCE(*p4d)))
		return NULL;
	pud = pud_offset(p4d, addr);
	if (pud_none(READ_ONCE(*pud)))
		return NULL;
	return pmd_offset(pud, addr);
}

static int leave_entry(pte_t *pte, unsigned long addr, void *unused)
{
	return 0;
}

/*
 * Makes the page table for @addr, or fails. The kernel's own allocation would
 * call the OOM killer instead, so first make sure that there is room for it.
 */
int gca_table_create(struct gca_region *region, unsigned long addr)
{
	struct page *room[CONFIG_PGTABLE_LEVELS];
	pmd_t *pmd = gca_pmd_find(region, addr);
	unsigned int count;

	if (pmd && !pmd_none(READ_ONCE(*pmd)))
		return 0;
	for (count = 0; count < ARRAY_SIZE(room); count++) {
		room[count] = alloc_page(GCA_GFP_IOCTL);
		if (!room[count])
			break;
	}
	release_pages(room, count);
	if (count < ARRAY_SIZE(room))
		return -ENOMEM;
	return apply_to_page_range(region->vma->vm_mm, addr, PAGE_SIZE,
				   leave_entry, NULL);
}

/* The chunk's page table and the lock for it, or NULL. */
static pte_t *find_table(const struct gca_chunk *chunk, spinlock_t **lock)
{
	pmd_t *pmd = gca_pmd_find(chunk->region, chunk->base);

	lockdep_assert_held(&chunk->region->process->lock);
	if (!pmd || pmd_none(READ_ONCE(*pmd)))
		return NULL;
	*lock = pte_lockptr(chunk->region->vma->vm_mm, pmd);
	return pte_offset_kernel(pmd, chunk->base);
}

/*
 * Adds to @slots the dirty entries of @span, and maybe some next to it. A zap
 * saves an entry's dirty bit before it drops the lock, so whoever looks at
 * chunk->dirty afterwards misses nothing.
 */
void gca_entries_written(struct gca_span span, unsigned long *slots)
{
	unsigned int slot = round_down(span.first, GCA_LINE_ENTRIES);
	spinlock_t *lock;
	pte_t *table = find_table(span.chunk, &lock);

	if (!table)
		return;
	spin_lock(lock);
	for (; slot < span.end; slot += GCA_LINE_ENTRIES) {
		unsigned long written = gca_pte_line_written(table + slot);

		if (written)
			slots[BIT_WORD(slot)] |= written
						 << slot % BITS_PER_LONG;
	}
	spin_unlock(lock);
}

/* Until gca_flush_tlb(), writes to these slots may leave no trace. */
void gca_entries_clean(struct gca_chunk *chunk, const unsigned long *slots)
{
	spinlock_t *lock;
	pte_t *table = find_table(chunk, &lock);
	unsigned long bits;
	unsigned int word;

	if (!table)
		return;
	spin_lock(lock);
	for (word = 0; word < GCA_SLOT_WORDS; word++)
		for (bits = slots[word]; bits; bits &= bits - 1)
			gca_pte_clean(table + word * BITS_PER_LONG +
				      __ffs(bits));
	spin_unlock(lock);
}

/* Write-protects @span and saves its dirty bits. Does not flush. */
void gca_entries_protect(struct gca_span span)
{
	struct gca_chunk *chunk = span.chunk;
	spinlock_t *lock;
	pte_t *table = find_table(chunk, &lock);
	unsigned int slot;

	if (!table)
		return;
	spin_lock(lock);
	gca_for_each_backed(slot, span)
		if (gca_pte_protect(table + slot))
			gca_dirty_mark(chunk, slot);
	spin_unlock(lock);
}

/* Under the lock, since a change of protection empties an entry for a moment. */
static void find_unmapped(struct gca_span span, unsigned long *slots)
{
	spinlock_t *lock;
	pte_t *table = find_table(span.chunk, &lock);
	unsigned int slot;

	bitmap_copy(slots, span.chunk->backed, GCA_SLOTS);
	if (!table)
		return;
	spin_lock(lock);
	gca_for_each_backed(slot, span)
		if (pte_present(ptep_get(table + slot)))
			__clear_bit(slot, slots);
	spin_unlock(lock);
}

static int insert_entries(struct gca_span span)
{
	struct gca_chunk *chunk = span.chunk;
	DECLARE_BITMAP(unmapped, GCA_SLOTS);
	unsigned int first = span.first, end;
	unsigned long count;
	int err;

	find_unmapped(span, unmapped);
	for_each_set_bitrange_from(first, end, unmapped, span.end) {
		count = end - first;
		err = vm_insert_pages(chunk->region->vma,
				      gca_slot_addr(chunk, first),
				      chunk->pages + first, &count);
		/* That is how it reports a failure to allocate upper tables. */
		if (err)
			return err == -EFAULT ? -ENOMEM : err;
	}
	return 0;
}

/* New entries are read-only, as in any mapping that has ->page_mkwrite(). */
static void allow_writes(struct gca_span span)
{
	spinlock_t *lock;
	pte_t *table = find_table(span.chunk, &lock);
	unsigned int slot;

	if (!table)
		return;
	spin_lock(lock);
	gca_for_each_backed(slot, span) {
		pte_t entry = ptep_get(table + slot);

		if (pte_present(entry) && !pte_write(entry) &&
		    gca_page_claim(span.chunk, slot, 0))
			gca_pte_allow_write(table + slot);
	}
	spin_unlock(lock);
}

/* Maps the pages of @span: clean, and writable unless they are shared. */
int gca_map(struct gca_span span)
{
	int err = insert_entries(span);

	allow_writes(span);
	return err;
}

/* Forked relatives share the address_space and lose their entries too. */
static void zap(struct gca_region *region, unsigned long addr,
		unsigned long pages)
{
	lockdep_assert_held(&region->process->lock);
	unmap_mapping_pages(region->vma->vm_file->f_mapping,
			    PHYS_PFN(addr - region->start), pages, false);
}

/* Removes the entries, saves their dirty bits, and flushes every MMU. */
void gca_unmap(struct gca_span span)
{
	unsigned int first = gca_next_backed(span, span.first);
	unsigned int last;

	if (first == span.end)
		return;
	/* A dirty bit that the kernel's zap found would go to every alias. */
	if (span.chunk->meshes)
		gca_entries_protect(span);
	last = find_last_bit(span.chunk->backed, span.end);
	zap(span.chunk->region, gca_slot_addr(span.chunk, first),
	    last - first + 1);
}

/*
 * Unmaps every alias of a page that a fork shares, whose entries are clean. This
 * walks no table, so the caller need not keep the aliases' VMAs alive.
 */
void gca_unmap_aliases(const struct gca_mesh *mesh)
{
	const struct gca_alias *alias;

	gca_for_each_alias(alias, mesh) {
		zap(alias->chunk->region,
		    gca_slot_addr(alias->chunk, alias->slot), 1);
		cond_resched();
	}
}

/*
 * Flushes the whole process from every TLB and paging-structure cache. No
 * exported function does that, but tlb_finish_mmu() must when it finds another
 * flush pending. So declare one, and zap the guard page, which has no entry.
 */
void gca_flush_tlb(struct gca_region *region)
{
	struct mm_struct *mm = region->vma->vm_mm;

	inc_tlb_flush_pending(mm);
	zap(region, region->end, 1);
	dec_tlb_flush_pending(mm);
	region->process->flushes++;
}
