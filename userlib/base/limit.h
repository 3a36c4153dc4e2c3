/* SPDX-License-Identifier: MIT */
/* How much memory the process may use: the machine's, its rlimits, its cgroup's. */
#ifndef BASE_LIMIT_H
#define BASE_LIMIT_H

#include "base/base.h"

void limit_init(void);

/* The most that any one heap can hope for. */
size_t limit_bytes(void);

/*
 * Whether @bytes more can be backed without the cgroup's OOM killer. It counts
 * all that the cgroup holds: other arenas, malloc, other processes.
 */
bool limit_admit(size_t bytes);

#endif
