// SPDX-License-Identifier: GPL-2.0
/* Checks a batch and runs it in bounded steps. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "batch.h"

static bool holds(const struct gca_region *region, u64 start, u64 length)
{
	return region && start >= region->start &&
	       start + length <= region->end;
}

static struct gca_region *find_region(struct gca_call *call, u64 start,
				      u64 length)
{
	if (holds(call->recent, start, length))
		return call->recent;
	call->recent = gca_vma_region(vma_lookup(current->mm, start));
	return holds(call->recent, start, length) ? call->recent : NULL;
}

int gca_call_check_range(struct gca_call *call, u64 start, u64 length)
{
	if (!PAGE_ALIGNED(start | length) || start + length <= start)
		return -EINVAL;
	return find_region(call, start, length) ? 0 : -ENXIO;
}

/*
 * Sets @addr to where the call has got to in the range at @start, and finds its
 * region. That fails only if the process unmapped it during a pause.
 */
struct gca_region *gca_call_locate(struct gca_call *call, u64 start,
				   unsigned long *addr)
{
	*addr = start + call->position * PAGE_SIZE;
	return find_region(call, *addr, call->remaining * PAGE_SIZE);
}

static void unlock_mm(struct gca_call *call)
{
	struct gca_region *region = call->unflushed;

	if (region) {
		mutex_lock(&region->lock);
		gca_flush_tlb(region);
		mutex_unlock(&region->lock);
	}
	call->unflushed = NULL;
	call->recent = NULL;
	mmap_read_unlock(current->mm);
}

/* Runs the entries, and drops the mmap lock that it is called with. */
static int run_entries(const struct gca_batch_op *op, struct gca_call *call,
		       const void *entry, const void *end)
{
	struct mm_struct *mm = current->mm;
	int err = 0;

	while (entry < end && !err) {
		if (!call->remaining) {
			const u64 *length = entry + op->length_offset;

			call->position = 0;
			call->remaining = PHYS_PFN(*length);
		}
		err = fatal_signal_pending(current) ? -EINTR :
						      op->step(call, entry);
		if (err == -EAGAIN || (!err && mmap_lock_is_contended(mm))) {
			unlock_mm(call);
			if (err && op->fault_in(call, entry))
				return -EFAULT;
			err = mmap_read_lock_killable(mm);
			if (err)
				return err;
		}
		if (!call->remaining)
			entry += op->entry_size;
		if (need_resched())
			cond_resched();
	}
	unlock_mm(call);
	return err;
}

static int check_and_run(const struct gca_batch_op *op, struct gca_call *call,
			 const void *entries, const void *end)
{
	int err = mmap_read_lock_killable(current->mm);
	const void *entry;

	if (err)
		return err;
	for (entry = entries; entry < end; entry += op->entry_size) {
		err = op->check(call, entry);
		if (err) {
			unlock_mm(call);
			return err;
		}
	}
	return run_entries(op, call, entries, end);
}

/* @batch is the kernel's copy of @user_batch. */
int gca_batch_run(const struct gca_batch_op *op,
		  const struct gcarena_batch *batch,
		  struct gcarena_batch __user *user_batch)
{
	struct gca_call call = { .flags = batch->flags };
	size_t bytes = batch->count * op->entry_size;
	void *entries;
	int err;

	/* Find out now, while nothing has changed, if @done is not writable. */
	if (put_user(0, &user_batch->done))
		return -EFAULT;
	if ((batch->flags & ~op->flags) || batch->reserved)
		return -EINVAL;
	if (batch->count > GCA_MAX_BATCH)
		return -E2BIG;
	if (!batch->count)
		return 0;

	entries = vmemdup_user(u64_to_user_ptr(batch->entries), bytes);
	if (IS_ERR(entries))
		return PTR_ERR(entries);
	err = check_and_run(op, &call, entries, entries + bytes);
	kvfree(entries);
	return put_user(call.done, &user_batch->done) ?: err;
}
