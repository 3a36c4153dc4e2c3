/* SPDX-License-Identifier: MIT */
/* A file descriptor that the program may close, and reuse, behind our back. */
#ifndef BACKEND_DESCRIPTOR_H
#define BACKEND_DESCRIPTOR_H

#include <sys/types.h>

#include "base/base.h"

struct descriptor {
	int number; /* -1 while closed */
	bool suspect; /* a call has failed as it would on another file */
	dev_t device;
	ino_t inode;
};

#define DESCRIPTOR_CLOSED                     \
	{                                     \
		.number = -1, .suspect = true \
	}

/* Takes the result of an open call. Returns 0 or its errno. */
int descriptor_adopt(struct descriptor *descriptor, int number);

/* Whether the number still names the file that was adopted. */
bool descriptor_verify(struct descriptor *descriptor);

bool descriptor_suspect(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

/* As ioctl(), but a failure returns the negated errno. */
long descriptor_ioctl(struct descriptor *descriptor, unsigned long request,
		      void *argument);

#endif
