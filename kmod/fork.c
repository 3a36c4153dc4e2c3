// SPDX-License-Identifier: GPL-2.0
/*
 * Copy-on-write fork. The child gets slots that share the parent's pages, a twin
 * of each mesh, the same dirty state, and no entries.
 */
#include <linux/mmu_notifier.h>
#include <linux/sched.h>

#include "gcarena.h"

/* The page for the child's counterpart of a slot or mesh to hold. */
static struct page *inherit_page(struct gca_chunk *parent, unsigned int slot)
{
	struct page *page = parent->pages[slot];

	/* I/O must land in the parent, so the child gets its copy at once. */
	if (gca_page_under_io(parent, slot))
		return gca_page_copy(gca_slot_account(parent, slot), page,
				     GCA_GFP_FAULT);
	gca_page_share(page);
	return page;
}

/* The same for an alias, whose counterpart this adds to the mesh's twin. */
static struct page *inherit_alias(struct gca_chunk *parent,
				  struct gca_chunk *child, unsigned int slot)
{
	struct gca_mesh *mesh = parent->meshes[slot], *twin = mesh->twin;
	u64 process = child->region->process->id;
	struct page *page;

	if (gca_alias_prepare(child, GCA_GFP_FAULT))
		return ERR_PTR(-ENOMEM);
	if (mesh->twin_process == process) {
		page = twin->aliases->chunk->pages[twin->aliases->slot];
	} else {
		twin = gca_mesh_create(mesh->account, gca_new_keys(),
				       mesh->count, GCA_GFP_FAULT);
		if (!twin)
			return ERR_PTR(-ENOMEM);
		page = inherit_page(parent, slot);
		if (IS_ERR(page)) {
			gca_mesh_free(twin);
			return page;
		}
		mesh->twin = twin;
		mesh->twin_process = process;
	}
	gca_alias_join(twin, child, slot);
	return page;
}

static int fork_slot(struct gca_chunk *parent, struct gca_chunk *child,
		     unsigned int slot)
{
	struct page *page = gca_slot_mesh(parent, slot) ?
				    inherit_alias(parent, child, slot) :
				    inherit_page(parent, slot);
	bool copied = page != parent->pages[slot];

	if (IS_ERR(page))
		return PTR_ERR(page);
	child->pages[slot] = page;
	__set_bit(slot, child->backed);
	child->region->backed++;
	if (copied)
		gca_page_own(child, slot);
	/* I/O marks a page before it lets go, so this comes after the check. */
	if (copied || gca_dirty_saved(parent, slot))
		gca_dirty_mark(child, slot);
	return 0;
}

static int fork_chunks(struct gca_region *parent, struct gca_region *region)
{
	struct gca_chunk *chunk, *child;
	unsigned long index;
	unsigned int slot;
	int err;

	xa_for_each(&parent->chunks, index, chunk) {
		struct gca_span span = gca_whole_chunk(chunk);

		child = gca_chunk_obtain(region, chunk->base, GCA_GFP_FAULT);
		if (!child)
			return -ENOMEM;
		gca_for_each_backed(slot, span) {
			err = fork_slot(chunk, child, slot);
			if (err)
				return err;
		}
		cond_resched();
	}
	return 0;
}

/* Write-protects every page of @mm that a child will share. Does not flush. */
static void protect_all(struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	struct gca_chunk *chunk;
	unsigned long index;

	for_each_vma(iterator, vma) {
		struct gca_region *region = gca_vma_region(vma);

		if (!region)
			continue;
		xa_for_each(&region->chunks, index, chunk) {
			if ((vma->vm_flags & VM_DONTCOPY) && !chunk->meshes)
				continue;
			/* Only a zap reaches other MMUs. */
			if (mm_has_notifiers(mm))
				gca_unmap(gca_whole_chunk(chunk));
			else
				gca_entries_protect(gca_whole_chunk(chunk));
			cond_resched();
		}
	}
}

/*
 * Stops writes to all regions of a process until the fork ends: a page of the
 * first may have an alias in the last. Takes the process's lock.
 */
static void stop_writes(struct gca_region *parent)
{
	VMA_ITERATOR(iterator, parent->process->mm, 0);
	struct mm_struct *mm = parent->process->mm;
	struct vm_area_struct *vma;

	for_each_vma(iterator, vma)
		if (gca_vma_region(vma))
			vma_start_write(vma);
	gca_lock(parent);
	protect_all(mm);
	gca_flush_tlb(parent);
	/* Some CPUs dirty a protected entry from a stale translation. */
	protect_all(mm);
	gca_unlock(parent);
}

/* The region for the child's @vma, or NULL. Takes the parent's lock. */
struct gca_region *gca_fork(struct gca_region *parent,
			    struct vm_area_struct *vma)
{
	struct gca_region *child = gca_region_create(vma, parent->account);
	struct gca_process *process;

	if (!child)
		return NULL;
	/* Nobody else can reach the child yet, so this needs none of its locks. */
	process = child->process;
	if (process->fork == GCA_FORK_NOT_BEGUN) {
		stop_writes(parent);
		process->fork = GCA_FORK_BEGUN;
	}
	if (process->fork == GCA_FORK_BEGUN) {
		gca_lock(parent);
		if (fork_chunks(parent, child))
			process->fork = GCA_FORK_FAILED;
		gca_unlock(parent);
	}
	if (process->fork != GCA_FORK_FAILED)
		return child;
	gca_region_destroy(child);
	return NULL;
}
