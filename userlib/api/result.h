/* SPDX-License-Identifier: MIT */
/* How calls report an error. */
#ifndef API_RESULT_H
#define API_RESULT_H

#include <errno.h>
#include <stddef.h>

static inline int result_of(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

static inline void *fail(int error)
{
	errno = error;
	return NULL;
}

#endif
