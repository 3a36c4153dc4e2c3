// SPDX-License-Identifier: GPL-2.0
/*
 * COMPACT's meshes. The victim is unmapped while its words are copied, so its
 * writers wait in a fault. The survivor stays mapped: its words are not touched.
 */
#include <linux/highmem.h>

#include "batch.h"

static_assert(sizeof(u64[GCARENA_MESH_MASK_WORDS][BITS_PER_LONG]) == PAGE_SIZE);

/* Unmapping and remapping this many neighbours costs less than a second flush. */
#define BYSTANDERS_PER_VICTIM 8

/* Bounds a step, whatever the entries repeat. */
#define MOST_VICTIMS GCA_SLOTS

#define FIRST_CAPACITY 4

static bool backed(struct gca_alias alias)
{
	return test_bit(alias.slot, alias.chunk->backed);
}

static bool under_io(struct gca_alias alias)
{
	return backed(alias) && gca_page_under_io(alias.chunk, alias.slot);
}

static struct page *page_of(struct gca_alias alias)
{
	return backed(alias) ? alias.chunk->pages[alias.slot] : ZERO_PAGE(0);
}

static void copy_live_words(struct page *to, struct page *from,
			    const unsigned long *mask)
{
	u64 *target = kmap_local_page(to);
	const u64 *source = kmap_local_page(from);
	unsigned int word, index;
	unsigned long bits;

	for (word = 0; word < GCARENA_MESH_MASK_WORDS; word++)
		for (bits = mask[word]; bits; bits &= bits - 1) {
			index = word * BITS_PER_LONG + __ffs(bits);
			target[index] = source[index];
		}
	kunmap_local(source);
	kunmap_local(target);
}

/* Makes @survivor an alias of a page that is not shared by a fork. */
static struct gca_mesh *obtain_mesh(struct gca_alias survivor)
{
	struct gca_chunk *chunk = survivor.chunk;
	struct gca_span span = { chunk, survivor.slot, survivor.slot + 1 };
	struct gca_mesh *mesh = gca_slot_mesh(chunk, survivor.slot);
	int err = gca_alias_prepare(chunk, GCA_GFP_IOCTL);

	if (!err)
		err = backed(survivor) ?
			      gca_unshare(span, NULL, GCA_GFP_IOCTL) :
			      gca_fill(span, GCA_GFP_IOCTL);
	if (err)
		return ERR_PTR(err);
	if (mesh)
		return mesh;
	/*
	 * The key is new, because the slot's own may pass to another page. It
	 * still gives the slot, for a dirty_folio() that saw the chunk as owner.
	 */
	mesh = gca_mesh_create(chunk->region->account,
			       gca_new_keys() + survivor.slot, FIRST_CAPACITY,
			       GCA_GFP_IOCTL);
	if (!mesh)
		return ERR_PTR(-ENOMEM);
	gca_alias_join(mesh, chunk, survivor.slot);
	gca_page_own(chunk, survivor.slot);
	return mesh;
}

/* @victim is unmapped, so nobody can start I/O through it after the check. */
static int redirect(struct gca_alias victim, struct gca_alias survivor,
		    const unsigned long *mask)
{
	struct gca_chunk *chunk = victim.chunk;
	struct gca_mesh *mesh = gca_slot_mesh(chunk, victim.slot);
	int err;

	if (mesh && mesh == gca_slot_mesh(survivor.chunk, survivor.slot))
		return 0;
	if (under_io(victim) || under_io(survivor))
		return -EBUSY;
	mesh = obtain_mesh(survivor);
	err = PTR_ERR_OR_ZERO(mesh) ?: gca_mesh_make_room(mesh, GCA_GFP_IOCTL);
	if (err)
		return err;

	copy_live_words(page_of(survivor), page_of(victim), mask);
	if (__test_and_set_bit(victim.slot, chunk->backed))
		gca_slot_let_go(chunk, victim.slot);
	else
		chunk->region->backed++;
	chunk->pages[victim.slot] = page_of(survivor);
	gca_alias_join(mesh, chunk, victim.slot);
	chunk->region->stats.meshed++;
	return 0;
}

/* Runs the present entry, whose victim lies in @victims. */
static int mesh_entry(struct gca_call *call, struct gca_chunk *victims)
{
	const struct gcarena_compact *entry = call->entry;
	struct gca_alias victim = { victims, pte_index(entry->from) };
	struct gca_alias survivor = { .slot = pte_index(entry->to) };
	unsigned long addr;
	struct gca_region *region = gca_call_locate(call, entry->to, &addr);
	int err;

	if (!region)
		return -ENXIO;
	survivor.chunk = gca_chunk_obtain(region, addr, GCA_GFP_IOCTL);
	if (!survivor.chunk)
		return -ENOMEM;
	err = redirect(victim, survivor, (const unsigned long *)entry->data);
	if (!err)
		gca_call_advance(call, 1);
	else if (survivor.chunk != victims)
		gca_chunk_trim(survivor.chunk);
	return err;
}

/*
 * Widens @span over the victims of the entries that follow, while they lie close
 * together, and counts the entries that it then serves.
 */
static unsigned int gather_victims(const struct gca_call *call,
				   struct gca_span *span)
{
	const struct gcarena_compact *entries = call->entry, *end = call->end;
	const struct gca_region *region = span->chunk->region;
	unsigned int count, first, last;

	for (count = 1; count < MOST_VICTIMS && entries + count < end;
	     count++) {
		unsigned long addr = entries[count].from;

		if (entries[count].operation != GCARENA_COMPACT_MESH ||
		    (addr & PMD_MASK) != span->chunk->base ||
		    addr < region->start || addr >= region->end)
			break;
		first = min_t(unsigned int, span->first, pte_index(addr));
		last = max_t(unsigned int, span->end - 1, pte_index(addr));
		if (last - first > count * (1 + BYSTANDERS_PER_VICTIM))
			break;
		span->first = first;
		span->end = last + 1;
	}
	return count;
}

static int mesh_nearby(struct gca_call *call, struct gca_region *region,
		       unsigned long addr)
{
	struct gca_chunk *chunk = gca_chunk_obtain_with_table(region, addr);
	struct gca_span span = gca_span(chunk, addr, 1);
	unsigned int count;
	int err;

	if (!chunk)
		return -ENOMEM;
	err = gca_alias_prepare(chunk, GCA_GFP_IOCTL);
	if (!err) {
		count = gather_victims(call, &span);
		gca_unmap(span);
		while (count-- && !err)
			err = mesh_entry(call, chunk);
		/* What this leaves unmapped comes back with its next fault. */
		gca_map(span);
	}
	gca_chunk_trim(chunk);
	return err;
}

/* Runs as many entries as can share one flush. */
int gca_mesh_step(struct gca_call *call, const struct gcarena_compact *entry)
{
	unsigned long addr;
	struct gca_region *region = gca_call_locate(call, entry->from, &addr);
	int err;

	if (!region)
		return -ENXIO;
	gca_lock(region);
	err = mesh_nearby(call, region, addr);
	gca_unlock(region);
	return err;
}
