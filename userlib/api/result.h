/* SPDX-License-Identifier: MIT */
/* How the calls that return int report an error. */
#ifndef API_RESULT_H
#define API_RESULT_H

#include <errno.h>

static inline int result_of(int error)
{
	if (!error)
		return 0;
	errno = error;
	return -1;
}

#endif
