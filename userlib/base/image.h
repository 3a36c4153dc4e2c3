/* SPDX-License-Identifier: MIT */
/* The memory that the loader and glibc keep for a program's variables. */
#ifndef BASE_IMAGE_H
#define BASE_IMAGE_H

#include <pthread.h>

#include "base/base.h"

struct extent {
	uintptr_t start, end;
};

static inline bool extent_holds(struct extent extent, uintptr_t address)
{
	return address - extent.start < extent.end - extent.start;
}

/* Receives each extent that may hold variables. */
typedef void extent_visitor(void *context, struct extent extent);

void image_init(void);

/* Whether @address is in libc's code. Safe in a signal handler. */
bool image_is_libc(uintptr_t address);

/* Runs @call with the loader's lock, so that no library comes or goes. */
void image_hold(void (*call)(void *), void *context);

/* Whether to visit one extent of the library at @path, which is "" for the program. */
typedef bool static_filter(const char *path, struct extent data);

/* The rest run inside image_hold(). @filter may be NULL. */
void image_visit_chosen_statics(static_filter *filter, extent_visitor *visit,
				void *context);

static inline void image_visit_statics(extent_visitor *visit, void *context)
{
	image_visit_chosen_statics(NULL, visit, context);
}

/* Leaves out what lies in the thread's @stack. The thread is stopped. */
void image_visit_thread_locals(pthread_t thread, struct extent stack,
			       extent_visitor *visit, void *context);

#endif
