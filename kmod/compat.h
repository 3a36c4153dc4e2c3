/* SPDX-License-Identifier: GPL-2.0 */
/* Everything that differs between the supported kernel versions. */
#ifndef GCARENA_COMPAT_H
#define GCARENA_COMPAT_H

#include <linux/mm.h>
#include <linux/sched/coredump.h>
#include <linux/version.h>

#define LINUX_BEFORE(major, minor)                                          \
	(KERNEL_VERSION(LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL, 0) < \
	 KERNEL_VERSION(major, minor, 0))

#if LINUX_BEFORE(6, 1)
#error "gcarena needs Linux 6.1 or later"
#endif

/* pgtable.c counts on page tables that last as long as their mapping. */
#ifdef CONFIG_PT_RECLAIM
#error "gcarena does not support CONFIG_PT_RECLAIM"
#endif

#if LINUX_BEFORE(6, 3)
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set,
				vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

/* For a small page. The old folio_mapcount() was not exported. */
static inline int gca_page_mapcount(struct page *page)
{
#if LINUX_BEFORE(6, 2)
	return page_mapcount(page);
#else
	return folio_mapcount(page_folio(page));
#endif
}

/* Before there were VMA locks, the mmap write lock kept faults away. */
#if LINUX_BEFORE(6, 4)
static inline void vma_start_write(struct vm_area_struct *vma)
{
}
#endif

/* Later kernels refuse long-term write pins in mappings with ->page_mkwrite. */
static inline bool gca_mm_may_pin_for_long(const struct mm_struct *mm)
{
	return LINUX_BEFORE(6, 5) && test_bit(MMF_HAS_PINNED, &mm->flags);
}

/* Shadow stacks brought a second, software dirty bit. */
#if LINUX_BEFORE(6, 6)
#define _PAGE_DIRTY_BITS _PAGE_DIRTY
#endif

#endif /* GCARENA_COMPAT_H */
