// SPDX-License-Identifier: GPL-2.0
/* /dev/gcarena: the device node and its ioctls. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "batch.h"

static_assert(sizeof(struct gcarena_info) == 96);
static_assert(sizeof(struct gcarena_batch) == 32);
static_assert(sizeof(struct gcarena_range) == 16);
static_assert(sizeof(struct gcarena_harvest) == 24);
static_assert(sizeof(struct gcarena_compact) == 40);

/* Copies in an argument that leads with its size and may be a later version. */
static int get_argument(void *argument, size_t known, const void __user *user)
{
	u32 size;

	if (get_user(size, (const u32 __user *)user))
		return -EFAULT;
	if (size < known)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(argument, known, user, size);
}

static int add_statistics(struct gcarena_info *info)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	for_each_vma(iterator, vma) {
		struct gca_region *region = gca_vma_region(vma);

		if (!region)
			continue;
		gca_lock(region);
		info->faults += region->stats.faults;
		info->harvested += region->stats.harvested;
		info->released += region->stats.released;
		info->moved += region->stats.moved;
		info->meshed += region->stats.meshed;
		gca_unlock(region);
	}
	mmap_read_unlock(current->mm);
	return 0;
}

static int info_ioctl(void __user *user)
{
	struct gcarena_info info;
	int err = get_argument(&info, sizeof(info), user);

	if (err)
		return err;
	info = (struct gcarena_info){
		.size = info.size,
		.abi_version = GCARENA_ABI_VERSION,
		.features = GCARENA_FEATURE_MOVE | GCARENA_FEATURE_MESH,
		.page_size = PAGE_SIZE,
		.max_batch = GCA_MAX_BATCH,
	};
	gca_account_report(&info);
	err = add_statistics(&info);
	if (err)
		return err;
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static int batch_ioctl(const struct gca_batch_op *op, void __user *user)
{
	struct gcarena_batch batch;

	return get_argument(&batch, sizeof(batch), user) ?:
		       gca_batch_run(op, &batch, user);
}

static long gca_ioctl(struct file *file, unsigned int command,
		      unsigned long argument)
{
	void __user *user = (void __user *)argument;

	switch (command) {
	case GCARENA_INFO:
		return info_ioctl(user);
	case GCARENA_COMMIT:
		return batch_ioctl(&gca_commit_op, user);
	case GCARENA_HARVEST:
		return batch_ioctl(&gca_harvest_op, user);
	case GCARENA_RELEASE:
		return batch_ioctl(&gca_release_op, user);
	case GCARENA_COMPACT:
		return batch_ioctl(&gca_compact_op, user);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.mmap = gca_mmap,
	.unlocked_ioctl = gca_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gcarena",
	.fops = &device_fops,
	.mode = 0660,
};

static int __init gca_init(void)
{
	int err;

	if (!gca_arch_supported())
		return -ENODEV;
	gca_account_init();
	err = gca_vma_init();
	if (err)
		return err;
	err = misc_register(&device);
	if (err)
		gca_vma_exit();
	return err;
}
module_init(gca_init);

static void __exit gca_exit(void)
{
	misc_deregister(&device);
	gca_vma_exit();
	gca_account_exit();
}
module_exit(gca_exit);

MODULE_DESCRIPTION("Memory whose dirty bits its owner can read");
MODULE_LICENSE("GPL");
