// SPDX-License-Identifier: GPL-2.0
/* COMPACT: checking its entries, and handing each to its operation. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "batch.h"

struct mask {
	unsigned long words[GCARENA_MESH_MASK_WORDS];
};

/* Copies in each mesh's mask, and points the entry's @data at the copy. */
static int copy_masks(struct gca_call *call, void *entries, u32 count)
{
	struct gcarena_compact *entry = entries;
	struct mask *mask = NULL;

	for (; count; count--, entry++) {
		if (entry->operation != GCARENA_COMPACT_MESH)
			continue;
		if (!mask) {
			mask = kvmalloc_array(count, sizeof(*mask), GFP_KERNEL);
			if (!mask)
				return -ENOMEM;
			call->copied = mask;
		}
		if (copy_from_user(mask, u64_to_user_ptr(entry->data),
				   sizeof(*mask)))
			return -EFAULT;
		entry->data = (unsigned long)mask++;
	}
	return 0;
}

static bool fits_operation(const struct gcarena_compact *entry)
{
	switch (entry->operation) {
	case GCARENA_COMPACT_MOVE:
		return !entry->data;
	case GCARENA_COMPACT_MESH:
		return entry->length == PAGE_SIZE;
	default:
		return false;
	}
}

static int compact_check(struct gca_call *call, const void *argument)
{
	const struct gcarena_compact *entry = argument;
	u64 distance =
		max(entry->from, entry->to) - min(entry->from, entry->to);

	if (!fits_operation(entry) || entry->reserved ||
	    distance < entry->length)
		return -EINVAL;
	return gca_call_check_range(call, entry->from, entry->length) ?:
		       gca_call_check_range(call, entry->to, entry->length);
}

static int compact_step(struct gca_call *call, const void *argument)
{
	const struct gcarena_compact *entry = argument;

	if (entry->operation == GCARENA_COMPACT_MESH)
		return gca_mesh_step(call, entry);
	return gca_move_step(call, entry);
}

const struct gca_batch_op gca_compact_op = {
	GCA_BATCH_ENTRY(struct gcarena_compact),
	.copy_in = copy_masks,
	.check = compact_check,
	.step = compact_step,
};
