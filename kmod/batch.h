/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls that take a struct gcarena_batch. */
#ifndef GCARENA_BATCH_H
#define GCARENA_BATCH_H

#include "gcarena.h"

/* Bounds the kernel's copy of a batch to 40 KiB, and 64 KiB of masks. */
#define GCA_MAX_BATCH 1024

/**
 * struct gca_call - a batch in progress, under the mmap read lock
 * @op: its ioctl
 * @flags: from struct gcarena_batch
 * @entry: the present entry, in the kernel's copy of the array
 * @end: the end of that copy
 * @copied: what op->copy_in() has allocated, to be freed afterwards
 * @position: pages finished in the present entry
 * @remaining: pages left in it
 * @done: pages finished in all entries
 * @recent: the region found last, or NULL
 * @unflushed: a region of the process if its TLBs are due for a flush, which
 *             happens before the mmap lock is dropped
 * @partial_word: HARVEST's bits so far in the bitmap word at @position
 * @fault_pages: the pages whose bits HARVEST could not write
 */
struct gca_call {
	const struct gca_batch_op *op;
	u32 flags;
	const void *entry;
	const void *end;
	void *copied;
	unsigned long position;
	unsigned long remaining;
	u64 done;
	struct gca_region *recent;
	struct gca_region *unflushed;
	u64 partial_word;
	unsigned long fault_pages;
};

/**
 * struct gca_batch_op - one such ioctl
 * @entry_size: the size of its entries
 * @length_offset: where in an entry the length is
 * @flags: the flags that it knows
 * @copy_in: optional; copies what the entries point to, with no lock held
 * @check: validates an entry and changes nothing
 * @step: does a bounded part of the batch, from call->position on, and reports
 *        it with gca_call_advance(). -EAGAIN asks for @fault_in and a retry.
 * @fault_in: makes user memory present, with no lock held
 */
struct gca_batch_op {
	size_t entry_size;
	size_t length_offset;
	u32 flags;
	int (*copy_in)(struct gca_call *call, void *entries, u32 count);
	int (*check)(struct gca_call *call, const void *entry);
	int (*step)(struct gca_call *call, const void *entry);
	int (*fault_in)(struct gca_call *call, const void *entry);
};

#define GCA_BATCH_ENTRY(type) \
	.entry_size = sizeof(type), .length_offset = offsetof(type, length)

extern const struct gca_batch_op gca_commit_op;
extern const struct gca_batch_op gca_harvest_op;
extern const struct gca_batch_op gca_release_op;
extern const struct gca_batch_op gca_compact_op;

int gca_batch_run(const struct gca_batch_op *op,
		  const struct gcarena_batch *batch,
		  struct gcarena_batch __user *user_batch);
int gca_call_check_range(struct gca_call *call, u64 start, u64 length);
struct gca_region *gca_call_locate(struct gca_call *call, u64 start,
				   unsigned long *addr);
void gca_call_advance(struct gca_call *call, unsigned long pages);

int gca_move_step(struct gca_call *call, const struct gcarena_compact *move);
int gca_mesh_step(struct gca_call *call, const struct gcarena_compact *entry);

#endif /* GCARENA_BATCH_H */
