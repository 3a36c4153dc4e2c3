// SPDX-License-Identifier: GPL-2.0
/* Finding what the regions of one address space have in common. */
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "gcarena.h"

static DEFINE_HASHTABLE(processes, 8);
static u64 last_id;
/* Guards both, and each process->users. */
static DEFINE_SPINLOCK(processes_lock);

static struct gca_process *find_and_hold(const struct mm_struct *mm)
{
	struct gca_process *process;

	spin_lock(&processes_lock);
	hash_for_each_possible(processes, process, node, (unsigned long)mm)
		if (process->mm == mm)
			break;
	if (process)
		process->users++;
	spin_unlock(&processes_lock);
	return process;
}

/* Or NULL, for want of memory. The mmap write lock rules out a duplicate. */
struct gca_process *gca_process_get(struct mm_struct *mm)
{
	struct gca_process *process = find_and_hold(mm);

	mmap_assert_write_locked(mm);
	if (process)
		return process;
	process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);
	if (!process)
		return NULL;
	process->mm = mm;
	process->users = 1;
	mutex_init(&process->lock);

	spin_lock(&processes_lock);
	process->id = ++last_id;
	hash_add(processes, &process->node, (unsigned long)mm);
	spin_unlock(&processes_lock);
	return process;
}

void gca_process_put(struct gca_process *process)
{
	bool last;

	spin_lock(&processes_lock);
	last = !--process->users;
	if (last)
		hash_del(&process->node);
	spin_unlock(&processes_lock);
	if (!last)
		return;
	mutex_destroy(&process->lock);
	kfree(process);
}
