// SPDX-License-Identifier: GPL-2.0
/*
 * The device's mappings as core mm sees them. A VMA without a region is dead:
 * a touch gets SIGBUS, and ioctls do not find it.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#include "gcarena.h"

/* Bounds region->warm to 1 MiB. */
#define MAX_MAPPING_BYTES (16 * SZ_1T)

/* A fault also maps these neighbours, which a fork or a relative unmapped. */
#define FAULT_AROUND_PAGES 64

/*
 * VM_WIPEONFORK keeps fork from copying entries, and VM_LOCKONFAULT keeps
 * mlockall() and MAP_POPULATE from filling holes. The latter means nothing else
 * without VM_LOCKED, which a VM_MIXEDMAP mapping never gets.
 */
#define MAPPING_FLAGS \
	(VM_MIXEDMAP | VM_DONTEXPAND | VM_WIPEONFORK | VM_LOCKONFAULT)

/* The kernel's own file system of anonymous inodes, which outlives us. */
static struct vfsmount *inode_mount __ro_after_init;
static struct inode *page_inode __ro_after_init;

static struct page *find_page(struct gca_region *region, unsigned long addr)
{
	struct gca_chunk *chunk = gca_chunk_find(region, addr);

	if (!chunk || !test_bit(pte_index(addr), chunk->backed))
		return NULL;
	return chunk->pages[pte_index(addr)];
}

/*
 * Whether the fault belongs to a reader of whole mappings, who does without the
 * pages that it cannot get: a core dump skips them, and a debugger goes on to
 * gca_access(). Unlike process_vm_readv(), the latter allows no retry.
 */
static bool only_inspects(const struct vm_fault *vmf)
{
	const unsigned int telling = FAULT_FLAG_REMOTE | FAULT_FLAG_WRITE |
				     FAULT_FLAG_ALLOW_RETRY;

	return (current->flags & PF_DUMPCORE) ||
	       (vmf->flags & telling) == FAULT_FLAG_REMOTE;
}

static int resolve_fault(struct gca_region *region, const struct vm_fault *vmf)
{
	unsigned long addr = vmf->address & PAGE_MASK;
	bool hole = !find_page(region, addr);
	struct gca_chunk *chunk;
	struct gca_span span;
	int err = 0;

	if (hole && only_inspects(vmf))
		return -EFAULT;
	chunk = gca_chunk_obtain(region, addr, GCA_GFP_FAULT);
	if (!chunk)
		return -ENOMEM;
	span = gca_span(chunk, addr, 1);
	if (hole) {
		err = gca_fill(span, GCA_GFP_FAULT);
	} else {
		if (vmf->flags & FAULT_FLAG_WRITE)
			err = gca_unshare(span, vmf->page, GCA_GFP_FAULT);
		span.first = round_down(span.first, FAULT_AROUND_PAGES);
		span.end = span.first + FAULT_AROUND_PAGES;
	}
	if (!err)
		return gca_map(span);
	gca_chunk_trim(chunk);
	return err;
}

/*
 * Serves missing and read-only entries alike. It sets the entry itself, since
 * core mm would do so after the process's lock is gone.
 */
static vm_fault_t gca_fault(struct vm_fault *vmf)
{
	struct gca_region *region = vmf->vma->vm_private_data;
	int err;

	if (!region || vmf->address >= region->end)
		return VM_FAULT_SIGBUS;
	gca_lock(region);
	region->stats.faults++;
	err = resolve_fault(region, vmf);
	gca_unlock(region);
	return err ? vmf_error(err) : VM_FAULT_NOPAGE;
}

/* Serves a debugger's read after its fault has failed. The guard reads as zero. */
static int gca_access(struct vm_area_struct *vma, unsigned long addr,
		      void *buffer, int length, int write)
{
	struct gca_region *region = vma->vm_private_data;
	int bytes = min_t(int, length, PAGE_SIZE - offset_in_page(addr));

	if (!region || write)
		return -EFAULT;
	gca_lock(region);
	memcpy_from_page(buffer, find_page(region, addr) ?: ZERO_PAGE(0),
			 offset_in_page(addr), bytes);
	gca_unlock(region);
	return bytes;
}

/* Cannot sleep, so does nothing; but with it faults need only the VMA lock. */
static vm_fault_t gca_map_pages(struct vm_fault *vmf, pgoff_t first,
				pgoff_t last)
{
	return 0;
}

/*
 * @vma is a copy: the child's in a fork, or one that mremap() is about to drop
 * again. This cannot fail, so a child without memory gets a dead mapping.
 */
static void gca_open(struct vm_area_struct *vma)
{
	struct gca_region *original = vma->vm_private_data;

	vma->vm_private_data = NULL;
	if (!original || original->vma->vm_mm == vma->vm_mm)
		return;
	vm_flags_mod(vma, MAPPING_FLAGS, 0);
	vma->vm_private_data = gca_fork(original, vma);
}

static void gca_close(struct vm_area_struct *vma)
{
	if (vma->vm_private_data)
		gca_region_destroy(vma->vm_private_data);
	vma->vm_private_data = NULL;
}

static int gca_may_split(struct vm_area_struct *vma, unsigned long addr)
{
	return -EINVAL;
}

static int gca_mremap(struct vm_area_struct *vma)
{
	return -EINVAL;
}

/* A real change would rewrite entries without regard to copy-on-write. */
static int gca_mprotect(struct vm_area_struct *vma, unsigned long start,
			unsigned long end, unsigned long flags)
{
	return flags == vma->vm_flags ? 0 : -EACCES;
}

static const struct vm_operations_struct gca_vm_ops = {
	.open = gca_open,
	.close = gca_close,
	.may_split = gca_may_split,
	.mremap = gca_mremap,
	.mprotect = gca_mprotect,
	.fault = gca_fault,
	.map_pages = gca_map_pages,
	.page_mkwrite = gca_fault,
	.access = gca_access,
};

struct gca_region *gca_vma_region(const struct vm_area_struct *vma)
{
	return vma && vma->vm_ops == &gca_vm_ops ? vma->vm_private_data : NULL;
}

static const struct file_operations backing_fops = {
	.owner = THIS_MODULE,
};

/*
 * Each mapping gets a file of its own: so that a zap reaches no stranger, and,
 * as it has no links, so that core dumps take it for anonymous memory.
 */
static struct file *create_backing_file(void)
{
	struct inode *inode = alloc_anon_inode(inode_mount->mnt_sb);
	struct file *file;

	if (IS_ERR(inode))
		return ERR_CAST(inode);
	clear_nlink(inode);
	/* gdb's gcore goes by this suffix, where the kernel counts links. */
	file = alloc_file_pseudo(inode, inode_mount, "[gcarena] (deleted)",
				 O_RDWR, &backing_fops);
	if (IS_ERR(file))
		iput(inode);
	else
		__module_get(THIS_MODULE); /* dropped with the file */
	return file;
}

int gca_mmap(struct file *device, struct vm_area_struct *vma)
{
	const vm_flags_t required = VM_READ | VM_WRITE | VM_SHARED;
	struct gca_account *account;
	struct gca_region *region;
	struct file *file;

	if ((vma->vm_flags & (required | VM_EXEC)) != required ||
	    vma->vm_pgoff || vma_pages(vma) < 2)
		return -EINVAL;
	if (vma->vm_end - vma->vm_start > MAX_MAPPING_BYTES)
		return -ENOMEM;

	account = gca_account_get_current();
	if (!account)
		return -ENOMEM;
	region = gca_region_create(vma, account);
	gca_account_put(account);
	if (!region)
		return -ENOMEM;
	file = create_backing_file();
	if (IS_ERR(file)) {
		gca_region_destroy(region);
		return PTR_ERR(file);
	}
	vma_set_file(vma, file);
	fput(file);
	vm_flags_mod(vma, MAPPING_FLAGS, VM_MAYEXEC | VM_LOCKED);
	vma->vm_private_data = region;
	vma->vm_ops = &gca_vm_ops;
	return 0;
}

int __init gca_vma_init(void)
{
	/*
	 * Only a file leads a module to that mount. Its operations are not ours,
	 * because it is freed after init has returned, or failed.
	 */
	const struct file_operations *fops = &simple_dir_operations;
	struct file *file = anon_inode_getfile("[gcarena]", fops, NULL, 0);

	if (IS_ERR(file))
		return PTR_ERR(file);
	inode_mount = file->f_path.mnt;
	fput(file);

	page_inode = alloc_anon_inode(inode_mount->mnt_sb);
	if (IS_ERR(page_inode))
		return PTR_ERR(page_inode);
	gca_page_init(page_inode->i_mapping);
	return 0;
}

void gca_vma_exit(void)
{
	iput(page_inode);
}
