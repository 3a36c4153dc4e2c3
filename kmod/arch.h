/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything that is particular to x86-64. A port needs a CPU that sets a dirty
 * bit in the entry before it lets a write through, and an accessed bit in the
 * PMD entry before it caches anything found by way of that entry.
 *
 * Callers of the gca_pte*() helpers hold the page-table lock.
 */
#ifndef GCARENA_ARCH_H
#define GCARENA_ARCH_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/pgtable.h>

#include "compat.h"

#ifndef CONFIG_X86_64
#error "gcarena supports only x86-64"
#endif

/* Entries in a cache line: scans reject this many with one branch. */
#define GCA_LINE_ENTRIES 8

/* A paravirtual Xen guest does not own its page tables. */
static inline bool gca_arch_supported(void)
{
	return !cpu_feature_enabled(X86_FEATURE_XENPV);
}

/* The union of the bits of a line of entries, at any level. */
static __always_inline unsigned long gca_line_bits(const unsigned long *line)
{
	return READ_ONCE(line[0]) | READ_ONCE(line[1]) | READ_ONCE(line[2]) |
	       READ_ONCE(line[3]) | READ_ONCE(line[4]) | READ_ONCE(line[5]) |
	       READ_ONCE(line[6]) | READ_ONCE(line[7]);
}

/* One bit for each dirty entry of the two at @pte. */
static __always_inline unsigned long gca_pte_pair_written(const pte_t *pte)
{
	return !!(READ_ONCE(pte[0].pte) & _PAGE_DIRTY_BITS) +
	       !!(READ_ONCE(pte[1].pte) & _PAGE_DIRTY_BITS) * 2;
}

/* The same for a line. Entries are present or empty: nothing swaps them. */
static __always_inline unsigned long gca_pte_line_written(const pte_t *pte)
{
	if (!(gca_line_bits(&pte->pte) & _PAGE_DIRTY_BITS))
		return 0;
	return gca_pte_pair_written(pte) | gca_pte_pair_written(pte + 2) << 2 |
	       gca_pte_pair_written(pte + 4) << 4 |
	       gca_pte_pair_written(pte + 6) << 6;
}

/* Atomic against the CPU's own updates; the TLB flush does the ordering. */
static inline void gca_pte_clean(pte_t *pte)
{
	if (READ_ONCE(pte->pte) & _PAGE_PRESENT)
		atomic_long_andnot(_PAGE_DIRTY_BITS, (atomic_long_t *)pte);
}

/*
 * Makes the entry read-only and clean, and tells whether it was written. Fully
 * ordered, so GUP-fast either sees the change or has its reference seen.
 */
static inline bool gca_pte_protect(pte_t *pte)
{
	const pteval_t bits = _PAGE_RW | _PAGE_DIRTY_BITS;
	pteval_t value = READ_ONCE(pte->pte);

	if (!(value & _PAGE_PRESENT) || !(value & bits))
		return false;
	return atomic_long_fetch_andnot(bits, (atomic_long_t *)pte) &
	       _PAGE_DIRTY_BITS;
}

/*
 * The CPU dirties no read-only entry, so a plain store loses nothing. Nor is a
 * flush needed: a stale translation costs one spurious fault.
 */
static inline void gca_pte_allow_write(pte_t *pte)
{
	WRITE_ONCE(pte->pte, READ_ONCE(pte->pte) | _PAGE_RW);
}

/* How many of the @count entries at @pmd come before the first accessed one. */
static inline unsigned int gca_pmd_count_idle(const pmd_t *pmd,
					      unsigned int count)
{
	unsigned int i = 0;

	while (i + GCA_LINE_ENTRIES <= count &&
	       !(gca_line_bits(&pmd[i].pmd) & _PAGE_ACCESSED))
		i += GCA_LINE_ENTRIES;
	while (i < count && !(READ_ONCE(pmd[i].pmd) & _PAGE_ACCESSED))
		i++;
	return i;
}

/*
 * Clears the accessed bit and tells whether it was set. Atomic against the CPU,
 * which need not set it again until the TLB has been flushed.
 */
static inline bool gca_pmd_age(pmd_t *pmd)
{
	return (READ_ONCE(pmd->pmd) & _PAGE_ACCESSED) &&
	       test_and_clear_bit(_PAGE_BIT_ACCESSED, &pmd->pmd);
}

#endif /* GCARENA_ARCH_H */
