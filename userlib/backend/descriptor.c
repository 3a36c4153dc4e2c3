// SPDX-License-Identifier: MIT
/*
 * One thread at a time changes a descriptor while others make calls on it. The
 * atomics are relaxed: a stale number or flag costs one failed call.
 */
#include "backend/descriptor.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void publish(struct descriptor *descriptor, int number)
{
	__atomic_store_n(&descriptor->number, number, __ATOMIC_RELAXED);
	__atomic_store_n(&descriptor->suspect, number < 0, __ATOMIC_RELAXED);
}

int descriptor_adopt(struct descriptor *descriptor, int number)
{
	struct stat status;

	if (number < 0 || fstat(number, &status))
		return errno;
	descriptor->device = status.st_dev;
	descriptor->inode = status.st_ino;
	publish(descriptor, number);
	return 0;
}

bool descriptor_verify(struct descriptor *descriptor)
{
	struct stat status;
	bool ours = descriptor->number >= 0 &&
		    !fstat(descriptor->number, &status) &&
		    status.st_dev == descriptor->device &&
		    status.st_ino == descriptor->inode;

	publish(descriptor, ours ? descriptor->number : -1);
	return ours;
}

bool descriptor_suspect(const struct descriptor *descriptor)
{
	return __atomic_load_n(&descriptor->suspect, __ATOMIC_RELAXED);
}

void descriptor_close(struct descriptor *descriptor)
{
	if (descriptor_verify(descriptor))
		close(descriptor->number);
	publish(descriptor, -1);
}

long descriptor_ioctl(struct descriptor *descriptor, unsigned long request,
		      void *argument)
{
	long result =
		ioctl(__atomic_load_n(&descriptor->number, __ATOMIC_RELAXED),
		      request, argument);

	if (result >= 0)
		return result;
	if (errno == EBADF || errno == ENOTTY || errno == EINVAL ||
	    errno == EPERM)
		__atomic_store_n(&descriptor->suspect, true, __ATOMIC_RELAXED);
	return -errno;
}
