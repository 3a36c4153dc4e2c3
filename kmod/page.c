// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a page. The module holds one reference to it, however many slots
 * do, and page->private says who holds it:
 *
 * - Owned: the chunk of its one slot. page->index is that slot's futex key, so
 *   a key follows the address and not the page, as in anonymous memory.
 * - Owned by a mesh: that mesh, tagged with MESHED. page->index is its key.
 * - Shared since a fork: the number of meshes, or of other slots, tagged with
 *   SHARED. Nobody can write to the page, and they all have the same account.
 *
 * A slot is unmapped before it lets go of its page.
 */
#include <linux/highmem.h>
#include <linux/pagemap.h>

#include "gcarena.h"

#define SHARED 1UL
#define MESHED 2UL
#define ONE_SHARE 4UL

/* The largest blocks that the per-CPU lists serve. */
#define BLOCK_ORDER PAGE_ALLOC_COSTLY_ORDER

/* Of all pages: shared futexes need one, and it leads to dirty_folio(). */
static struct address_space *page_space __ro_after_init;

/*
 * Reports a write that no entry remembers: the entry is being zapped, or the
 * write went through GUP. PG_dirty stays clear, or callers would skip the next
 * report.
 */
static bool dirty_folio(struct address_space *mapping, struct folio *folio)
{
	unsigned long holder;

	rcu_read_lock();
	/* The address dependency pairs with gca_page_own(). */
	holder = READ_ONCE(folio->page.private);
	if (holder & MESHED)
		gca_mesh_mark_dirty((struct gca_mesh *)(holder - MESHED));
	else if (holder && !(holder & SHARED))
		gca_dirty_mark((struct gca_chunk *)holder,
			       READ_ONCE(folio->index) % GCA_SLOTS);
	rcu_read_unlock();
	return false;
}

static const struct address_space_operations page_ops = {
	.dirty_folio = dirty_folio,
};

void __init gca_page_init(struct address_space *mapping)
{
	mapping->a_ops = &page_ops;
	page_space = mapping;
}

/* Allocates at most @count pages, in one block if one is at hand. */
static unsigned int alloc_block(struct page **pages, unsigned int count,
				gfp_t gfp)
{
	unsigned int order = min_t(unsigned int, ilog2(count), BLOCK_ORDER);
	gfp_t effortless = (gfp & ~__GFP_RECLAIM) | __GFP_NOMEMALLOC |
			   __GFP_NOWARN;
	struct page *page = NULL;
	unsigned int i;

	if (order)
		page = alloc_pages(effortless, order);
	if (page) {
		split_page(page, order);
	} else {
		order = 0;
		page = alloc_page(gfp);
		if (!page)
			return 0;
	}
	for (i = 0; i < 1U << order; i++)
		pages[i] = page + i;
	return i;
}

/* All or nothing. Each page must then go through gca_page_own(). */
int gca_pages_alloc(struct gca_account *account, struct page **pages,
		    unsigned int count, gfp_t gfp)
{
	int err = gca_account_charge(account, count);
	unsigned int have, more;

	if (err)
		return err;
	for (have = 0; have < count; have += more) {
		more = alloc_block(pages + have, count - have,
				   gfp | GFP_HIGHUSER);
		if (!more) {
			release_pages(pages, have);
			gca_account_uncharge(account, count);
			return -ENOMEM;
		}
	}
	return 0;
}

struct page *gca_page_copy(struct gca_account *account, struct page *original,
			   gfp_t gfp)
{
	struct page *page;
	int err = gca_pages_alloc(account, &page, 1, gfp);

	if (err)
		return ERR_PTR(err);
	copy_highpage(page, original);
	return page;
}

/* Makes @slot, or its mesh, the owner of the page, which no other holds. */
void gca_page_own(struct gca_chunk *chunk, unsigned int slot)
{
	struct gca_mesh *mesh = gca_slot_mesh(chunk, slot);
	struct page *page = chunk->pages[slot];

	WRITE_ONCE(page->mapping, page_space);
	WRITE_ONCE(page->index, mesh ? mesh->key : chunk->key + slot);
	/* Publishes the owner to dirty_folio(). */
	smp_store_release(&page->private, mesh ? (unsigned long)mesh + MESHED :
						 (unsigned long)chunk);
}

bool gca_page_shared(const struct page *page)
{
	return READ_ONCE(page->private) & SHARED;
}

/* Fully ordered: a slot's last use of the page precedes another's claim. */
static unsigned long add_shares(struct page *page, long shares)
{
	return atomic_long_add_return(shares * ONE_SHARE,
				      (atomic_long_t *)&page->private);
}

/* Counts one more holder. The page is write-protected and not under I/O. */
void gca_page_share(struct page *page)
{
	if (gca_page_shared(page))
		add_shares(page, 1);
	else
		WRITE_ONCE(page->private, SHARED + 2 * ONE_SHARE);
}

/*
 * Whether there are references besides the module's, those of entries and @held
 * of the caller's. The process's lock keeps new entries away.
 */
static bool has_extra_refs(struct page *page, int held)
{
	int refs = page_ref_count(page);

	/* A zap lowers the map count first: one that races errs towards true. */
	smp_rmb();
	return refs > 1 + held + gca_page_mapcount(page);
}

/* A relative's zap in @chunk holds references until it ends: wait for that. */
static bool busy_between_zaps(struct page *page, const struct gca_chunk *chunk)
{
	struct address_space *relatives =
		chunk->region->vma->vm_file->f_mapping;
	bool busy;

	i_mmap_lock_write(relatives);
	busy = has_extra_refs(page, 0);
	i_mmap_unlock_write(relatives);
	return busy;
}

/* Whether someone may write to the page without going through an entry. */
bool gca_page_under_io(const struct gca_chunk *chunk, unsigned int slot)
{
	const struct gca_mesh *mesh = gca_slot_mesh(chunk, slot);
	struct page *page = chunk->pages[slot];
	const struct gca_alias *alias;

	if (gca_page_shared(page) || !has_extra_refs(page, 0) ||
	    !busy_between_zaps(page, chunk))
		return false;
	if (mesh)
		gca_for_each_alias(alias, mesh)
			if (alias->chunk->region != chunk->region &&
			    !busy_between_zaps(page, alias->chunk))
				return false;
	return true;
}

/*
 * Tells whether @slot or its mesh owns its page, as it does once the others go.
 * A page that a relative left in a pipe would show it our writes, so that stays
 * shared.
 */
bool gca_page_claim(struct gca_chunk *chunk, unsigned int slot, int held)
{
	struct page *page = chunk->pages[slot];
	/* Pairs with add_shares(). */
	unsigned long holder = smp_load_acquire(&page->private);

	if (!(holder & SHARED))
		return true;
	if (holder != SHARED + ONE_SHARE || has_extra_refs(page, held))
		return false;
	gca_page_own(chunk, slot);
	return true;
}

static void disown(struct page *page)
{
	/* I/O may outlive the module: wait out its call of dirty_folio(). */
	bool in_use = page_ref_count(page) > 1;

	if (in_use)
		lock_page(page);
	WRITE_ONCE(page->mapping, NULL);
	WRITE_ONCE(page->private, 0);
	if (in_use)
		unlock_page(page);
}

/* Drops one hold on each page, and leaves rubbish in the array. */
void gca_pages_put(struct gca_account *account, struct page **pages,
		   unsigned int count)
{
	unsigned int i, unused = 0;

	for (i = 0; i < count; i++) {
		struct page *page = pages[i];

		if (gca_page_shared(page) && add_shares(page, -1) != SHARED)
			continue;
		disown(page);
		pages[unused++] = page;
	}
	if (!unused)
		return;
	release_pages(pages, unused);
	gca_account_uncharge(account, unused);
}
