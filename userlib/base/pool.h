/* SPDX-License-Identifier: MIT */
/*
 * Memory for the library's own records. malloc cannot serve: a stopped thread
 * may hold its lock, and the threads that a stop still waits for need these.
 */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/os.h"

/* The innermost lock. */
extern pthread_mutex_t pool_lock;

/* Zeroed, and aligned to a cache line if it is as large as one; or NULL. */
void *pool_alloc(size_t bytes);
void pool_free(void *memory, size_t bytes);

/*
 * Makes @index valid in the array that *@array points to, which has *@capacity
 * elements of @each bytes. Those added are zero.
 */
bool pool_reserve(void *array, size_t *capacity, size_t index, size_t each);

#endif
