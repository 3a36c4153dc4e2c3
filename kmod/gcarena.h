/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module's files offer each other, from the bottom up. Whoever passes
 * a region, chunk or span holds the process's lock, unless stated otherwise.
 */
#ifndef GCARENA_H
#define GCARENA_H

#include <linux/gcarena.h>

#include "alias.h"
#include "compat.h"
#include "region.h"

/* A fault may call the OOM killer, as it does for any memory. */
#define GCA_GFP_FAULT GFP_KERNEL_ACCOUNT
/* An ioctl fails instead, so that its caller can collect. */
#define GCA_GFP_IOCTL (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* account.c */
void gca_account_init(void);
void gca_account_exit(void);
struct gca_account *gca_account_get_current(void);
void gca_account_hold(struct gca_account *account);
void gca_account_put(struct gca_account *account);
bool gca_account_has_room(const struct gca_account *account, long pages);
int gca_account_charge(struct gca_account *account, long pages);
void gca_account_uncharge(struct gca_account *account, long pages);
int gca_account_transfer(struct gca_account *from, struct gca_account *to,
			 long pages);
void gca_account_report(struct gcarena_info *info);

/* process.c */
struct gca_process *gca_process_get(struct mm_struct *mm);
void gca_process_put(struct gca_process *process);

/* page.c */
void gca_page_init(struct address_space *mapping);
int gca_pages_alloc(struct gca_account *account, struct page **pages,
		    unsigned int count, gfp_t gfp);
struct page *gca_page_copy(struct gca_account *account, struct page *original,
			   gfp_t gfp);
void gca_pages_put(struct gca_account *account, struct page **pages,
		   unsigned int count);
void gca_page_own(struct gca_chunk *chunk, unsigned int slot);
bool gca_page_claim(struct gca_chunk *chunk, unsigned int slot, int held);
void gca_page_share(struct page *page);
bool gca_page_shared(const struct page *page);
bool gca_page_under_io(const struct gca_chunk *chunk, unsigned int slot);

/* pgtable.c */
pmd_t *gca_pmd_find(const struct gca_region *region, unsigned long addr);
int gca_table_create(struct gca_region *region, unsigned long addr);
void gca_entries_written(struct gca_span span, unsigned long *slots);
void gca_entries_clean(struct gca_chunk *chunk, const unsigned long *slots);
void gca_entries_protect(struct gca_span span);
int gca_map(struct gca_span span);
void gca_unmap(struct gca_span span);
void gca_unmap_aliases(const struct gca_mesh *mesh);
void gca_flush_tlb(struct gca_region *region);

/* dirty.c */
void gca_dirty_mark(struct gca_chunk *chunk, unsigned int slot);
bool gca_dirty_saved(const struct gca_chunk *chunk, unsigned int slot);
void gca_dirty_forget(struct gca_span span);
unsigned long gca_dirty_count_idle(struct gca_region *region,
				   unsigned long addr, unsigned long pages);
unsigned int gca_dirty_read(struct gca_span span, unsigned long *slots);
void gca_dirty_clear(struct gca_chunk *chunk, const unsigned long *slots);

/* backing.c */
int gca_fill(struct gca_span holes, gfp_t gfp);
int gca_unshare(struct gca_span span, const struct page *held, gfp_t gfp);
unsigned int gca_release(struct gca_span span);
unsigned long gca_release_some(struct gca_region *region, unsigned long addr,
			       unsigned long pages, u64 *count);

/* fork.c */
struct gca_region *gca_fork(struct gca_region *parent,
			    struct vm_area_struct *vma);

/* vma.c */
int gca_vma_init(void);
void gca_vma_exit(void);
int gca_mmap(struct file *device, struct vm_area_struct *vma);
struct gca_region *gca_vma_region(const struct vm_area_struct *vma);

#endif /* GCARENA_H */
