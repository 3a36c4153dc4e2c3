/* SPDX-License-Identifier: MIT */
/* The few system services that the library needs. They do not call malloc. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <pthread.h>

#include "base/base.h"

/* Holders leave within nanoseconds, so a waiter spins before it sleeps. */
#define SHORT_LOCK_INITIALIZER PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP

/* Times are in nanoseconds. */
uint64_t os_now(void);
void os_sleep(uint64_t duration);

static inline struct timespec os_timespec(uint64_t duration)
{
	return (struct timespec){ .tv_sec = (time_t)(duration / SECOND),
				  .tv_nsec = (long)(duration % SECOND) };
}

/* Zeroed memory that is backed when touched, or NULL. */
void *os_map(size_t bytes);
void os_unmap(void *start, size_t bytes);

/* Frees the pages; they read as zero again. Fails on locked memory. */
bool os_discard(void *start, size_t bytes);

bool os_is_mapped(uintptr_t start, uintptr_t end);

/* The lowest address, not below @floor, from which all up to @top is mapped. */
uintptr_t os_mapped_from(uintptr_t floor, uintptr_t top);

/* The pages on either side of @address that can be read, up to @most bytes each way. */
uintptr_t os_readable_from(uintptr_t address, size_t most);
uintptr_t os_readable_to(uintptr_t address, size_t most);

size_t os_cpu_count(void);

/* A detached thread that takes no signal. Unlike the rest, this calls malloc. */
bool os_start_thread(void *(*start)(void *));

#endif
