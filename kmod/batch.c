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
		gca_lock(region);
		gca_flush_tlb(region);
		gca_unlock(region);
	}
	call->unflushed = NULL;
	call->recent = NULL;
	mmap_read_unlock(current->mm);
}

static void begin_entry(struct gca_call *call, const void *entry)
{
	const u64 *length = entry + call->op->length_offset;

	call->entry = entry;
	call->position = 0;
	call->remaining = entry < call->end ? PHYS_PFN(*length) : 0;
}

/* Counts @pages as finished, and goes on to the next entry if they end this. */
void gca_call_advance(struct gca_call *call, unsigned long pages)
{
	call->position += pages;
	call->remaining -= pages;
	call->done += pages;
	if (!call->remaining)
		begin_entry(call, call->entry + call->op->entry_size);
}

/* Runs the entries, and drops the mmap lock that it is called with. */
static int run_entries(struct gca_call *call)
{
	struct mm_struct *mm = current->mm;
	int err = 0;

	while (call->remaining && !err) {
		err = fatal_signal_pending(current) ?
			      -EINTR :
			      call->op->step(call, call->entry);
		if (err == -EAGAIN || (!err && mmap_lock_is_contended(mm))) {
			unlock_mm(call);
			if (err && call->op->fault_in(call, call->entry))
				return -EFAULT;
			err = mmap_read_lock_killable(mm);
			if (err)
				return err;
		}
		if (need_resched())
			cond_resched();
	}
	unlock_mm(call);
	return err;
}

static int check_and_run(struct gca_call *call, const void *entries)
{
	int err = mmap_read_lock_killable(current->mm);
	const void *entry;

	if (err)
		return err;
	for (entry = entries; entry < call->end;
	     entry += call->op->entry_size) {
		err = call->op->check(call, entry);
		if (err) {
			unlock_mm(call);
			return err;
		}
	}
	begin_entry(call, entries);
	return run_entries(call);
}

/* @batch is the kernel's copy of @user_batch. */
int gca_batch_run(const struct gca_batch_op *op,
		  const struct gcarena_batch *batch,
		  struct gcarena_batch __user *user_batch)
{
	struct gca_call call = { .op = op, .flags = batch->flags };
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
	call.end = entries + bytes;
	err = op->copy_in ? op->copy_in(&call, entries, batch->count) : 0;
	if (!err)
		err = check_and_run(&call, entries);
	kvfree(call.copied);
	kvfree(entries);
	return put_user(call.done, &user_batch->done) ?: err;
}
