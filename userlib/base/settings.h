/* SPDX-License-Identifier: MIT */
/* The GCARENA_* environment variables. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include "base/base.h"

struct settings {
	const char *backend; /* NULL: the best to be had */
	bool check, learn;
};

extern struct settings settings;

/* Returns 0, or EINVAL after a message that names the variable. */
int settings_read(void);

#endif
