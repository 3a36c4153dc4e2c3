// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the module in tests of the guest harness. It commits whichever
 * fault is written to /sys/module/gcarena/parameters/fault.
 */
#include <linux/module.h>
#include <linux/string.h>

static bool warn_at_exit;
static int *nowhere;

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
