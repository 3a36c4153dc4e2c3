/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/gcarena: memory whose dirty bits its owner can read.
 *
 * Map it with PROT_READ | PROT_WRITE, MAP_SHARED and offset 0. Each mapping is
 * new, zeroed memory, private to the process despite the flag. Its last page
 * is a guard that is never backed and belongs to no range. Any other page is
 * backed by COMMIT or by its first touch.
 *
 * An ioctl finds memory by address in the calling process, so any descriptor
 * of the device serves. Each argument leads with its own size. A batch is
 * checked whole before it starts, so these errors change nothing:
 *
 * ENOTTY  Unknown ioctl.
 * EINVAL  @size too small, an unknown flag or operation, a reserved field that
 *         is not zero, or a range that is empty, unaligned, wraps or does not
 *         suit its operation.
 * E2BIG   More than max_batch entries, or @size covers bytes that this module
 *         does not know and they are not zero.
 * EFAULT  The argument, its array or a mask cannot be accessed.
 * ENXIO   A range does not lie within one mapping of the device.
 *
 * A batch that starts sets @done to the pages that it finished, counted through
 * its entries in order. It stops early with:
 *
 * ENOMEM  Out of memory.
 * ENOSPC  The pages would exceed a cap.
 * EBUSY   The kernel holds a page to be moved or meshed, for I/O for example.
 * EMLINK  A survivor has GCARENA_MESH_MAX_ALIASES aliases already.
 * EFAULT  A bitmap cannot be written. No dirty state is lost.
 * ENXIO   Another thread has unmapped the range.
 * EINTR   A fatal signal is pending.
 */
#ifndef _UAPI_LINUX_GCARENA_H
#define _UAPI_LINUX_GCARENA_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define GCARENA_DEVICE "/dev/gcarena"
#define GCARENA_ABI_VERSION 1

#define GCARENA_FEATURE_MOVE (1U << 0)
#define GCARENA_FEATURE_MESH (1U << 1)

/**
 * struct gcarena_info - argument of GCARENA_INFO
 * @size: sizeof(struct gcarena_info); all else is output
 * @abi_version: GCARENA_ABI_VERSION of the module
 * @features: GCARENA_FEATURE_* bits
 * @page_size: the unit of every range, in bytes
 * @max_batch: the most entries in one batch
 * @max_user_pages: cap on the pages of one user
 * @max_total_pages: cap on the pages of all users
 * @user_pages: pages that the caller's user holds
 * @total_pages: pages that all users hold
 * @faults: page faults taken by the caller's present mappings
 * @harvested: written pages reported from those mappings
 * @released: backed pages released from them
 * @moved: backed pages moved into them
 * @meshed: meshes whose victim lay in them
 */
struct gcarena_info {
	__u32 size;
	__u32 abi_version;
	__aligned_u64 features;
	__u32 page_size;
	__u32 max_batch;
	__aligned_u64 max_user_pages;
	__aligned_u64 max_total_pages;
	__aligned_u64 user_pages;
	__aligned_u64 total_pages;
	__aligned_u64 faults;
	__aligned_u64 harvested;
	__aligned_u64 released;
	__aligned_u64 moved;
	__aligned_u64 meshed;
};

/**
 * struct gcarena_batch - argument of every other ioctl
 * @size: sizeof(struct gcarena_batch)
 * @flags: as the ioctl defines, else zero
 * @entries: address of the array of entries
 * @count: its length; zero does nothing
 * @reserved: zero
 * @done: output: pages finished
 */
struct gcarena_batch {
	__u32 size;
	__u32 flags;
	__aligned_u64 entries;
	__u32 count;
	__u32 reserved;
	__aligned_u64 done;
};

/**
 * struct gcarena_range - entry of GCARENA_COMMIT and GCARENA_RELEASE
 * @start: address of the first page
 * @length: bytes
 *
 * COMMIT backs and maps the pages, so that a write takes no fault. Pages that
 * were already backed keep their contents and dirty state; new ones are clean.
 *
 * RELEASE frees the pages. They are clean, and read as zero when next used.
 * Other aliases of a meshed page keep it.
 */
struct gcarena_range {
	__aligned_u64 start;
	__aligned_u64 length;
};

/* Report without clearing. */
#define GCARENA_HARVEST_KEEP (1U << 0)

/**
 * struct gcarena_harvest - entry of GCARENA_HARVEST
 * @start: address of the first page
 * @length: bytes
 * @bitmap: address of one __u64 for each 64 pages or part of them, or zero to
 *          clear without a report. Bit n % 64 of word n / 64 tells whether page
 *          n was written since it was last cleared. Spare bits become zero.
 *
 * A write that races with the call is either visible in memory when the call
 * that reports its page returns, or reported by the next call. A system call or
 * I/O request has made its write by the time that it completes.
 */
struct gcarena_harvest {
	__aligned_u64 start;
	__aligned_u64 length;
	__aligned_u64 bitmap;
};

/*
 * The pages at @from replace those at @to without a copy, and bring their dirty
 * state. @from is then as if released. The two ranges may lie in different
 * mappings and must not overlap (EINVAL). Of a meshed page, only the alias in
 * either range is moved or replaced.
 */
#define GCARENA_COMPACT_MOVE 1

/*
 * The live words of the page at @from, the victim, are copied into the page at
 * @to, the survivor, which @from then maps too. @length is one page. @data is
 * the address of GCARENA_MESH_MASK_WORDS __u64, in which bit n % 64 of word
 * n / 64 tells whether the victim's 8-byte word n is live.
 *
 * Either may have aliases already: only @from is redirected, and a page is
 * freed with its last alias. Each address keeps its own dirty state. A hole
 * counts as a page of zeroes.
 */
#define GCARENA_COMPACT_MESH 2
#define GCARENA_MESH_MASK_WORDS 8
#define GCARENA_MESH_MAX_ALIASES 512

/**
 * struct gcarena_compact - entry of GCARENA_COMPACT
 * @operation: GCARENA_COMPACT_*
 * @reserved: zero
 * @from: address of the first source page
 * @to: address of the first destination page
 * @length: bytes
 * @data: address of what the operation needs besides; zero for a move
 */
struct gcarena_compact {
	__u32 operation;
	__u32 reserved;
	__aligned_u64 from;
	__aligned_u64 to;
	__aligned_u64 length;
	__aligned_u64 data;
};

/* The numbers hold no size, so that arguments can grow. */
#define GCARENA_IOCTL_TYPE 0xBC
#define GCARENA_INFO _IO(GCARENA_IOCTL_TYPE, 0x40)
#define GCARENA_COMMIT _IO(GCARENA_IOCTL_TYPE, 0x41)
#define GCARENA_HARVEST _IO(GCARENA_IOCTL_TYPE, 0x42)
#define GCARENA_RELEASE _IO(GCARENA_IOCTL_TYPE, 0x43)
#define GCARENA_COMPACT _IO(GCARENA_IOCTL_TYPE, 0x44)

#endif /* _UAPI_LINUX_GCARENA_H */
