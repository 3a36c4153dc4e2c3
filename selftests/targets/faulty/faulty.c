// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the module in tests of the guest harness. It commits whichever
 * fault is written to /sys/module/gcarena/parameters/fault.
 */
#include <linux/gfp.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

/* A stale word may keep any one object from looking lost, but hardly all. */
#define LOST_OBJECTS 16
#define OBJECT_SIZE 64

static bool warn_at_exit;
static int *nowhere;
static void *objects[LOST_OBJECTS];

static void overrun(void)
{
	char *object = kmalloc(OBJECT_SIZE, GFP_KERNEL);

	OPTIMIZER_HIDE_VAR(object);
	if (object)
		READ_ONCE(object[OBJECT_SIZE]);
	kfree(object);
}

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	lock_both(&first, &second);
	lock_both(&second, &first);
}

/* Loses those of the call before. The last ones are lost with the module. */
static void allocate_objects(void)
{
	unsigned int i;

	for (i = 0; i < LOST_OBJECTS; i++)
		WRITE_ONCE(objects[i], kmalloc(OBJECT_SIZE, GFP_KERNEL));
}

static int commit_fault(const char *name, const struct kernel_param *param)
{
	if (sysfs_streq(name, "warn"))
		WARN(1, "provoked\n");
	else if (sysfs_streq(name, "oops"))
		WRITE_ONCE(*READ_ONCE(nowhere), 0);
	else if (sysfs_streq(name, "alert"))
		pr_alert("provoked\n");
	else if (sysfs_streq(name, "taint"))
		add_taint(TAINT_USER, LOCKDEP_STILL_OK);
	else if (sysfs_streq(name, "stay"))
		__module_get(THIS_MODULE);
	else if (sysfs_streq(name, "leak"))
		warn_at_exit = true;
	else if (sysfs_streq(name, "overrun"))
		overrun();
	else if (sysfs_streq(name, "inversion"))
		invert_locks();
	else if (sysfs_streq(name, "objects"))
		allocate_objects();
	else if (sysfs_streq(name, "page"))
		return alloc_page(GFP_KERNEL) ? 0 : -ENOMEM;
	else
		return -EINVAL;
	return 0;
}

static const struct kernel_param_ops fault_ops = { .set = commit_fault };
module_param_cb(fault, &fault_ops, NULL, 0200);

static void __exit faulty_exit(void)
{
	WARN(warn_at_exit, "provoked\n");
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Faults on request, to test the guest harness");
MODULE_LICENSE("GPL");
