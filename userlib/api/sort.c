// SPDX-License-Identifier: MIT
/*
 * glibc's qsort() parks elements in malloc'd scratch, where no scan finds them.
 * These stand in front of it and only tell the collector that a sort is running.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/report.h"
#include "collector/thread.h"

typedef int comparison(const void *, const void *, void *);
typedef void sort_function(void *, size_t, size_t, comparison *, void *);

/* Relaxed: every thread that looks finds the same address. */
static sort_function *libc_sort(void)
{
	static sort_function *known;
	sort_function *sort = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (!sort) {
		sort = dlsym(RTLD_NEXT, "qsort_r");
		if (!sort)
			fatal("qsort() needs libc as a shared library");
		__atomic_store_n(&known, sort, __ATOMIC_RELAXED);
	}
	return sort;
}

static void sort_marked(void *base, size_t count, size_t size,
			comparison *compare, void *context)
{
	const uintptr_t *outer = this_thread.sort_mark;
	sort_function *sort = libc_sort();
	uintptr_t mark;

	mark = sort_mark_value((uintptr_t)&mark);
	this_thread.sort_mark = &mark;
	sort(base, count, size, compare, context);
	this_thread.sort_mark = outer;
}

__attribute__((visibility("default"))) void qsort_r(void *base, size_t count,
						    size_t size,
						    comparison *compare,
						    void *context)
{
	sort_marked(base, count, size, compare, context);
}

/* As in glibc: the calling convention lets a function ignore a third argument. */
__attribute__((visibility("default"))) void
qsort(void *base, size_t count, size_t size,
      int (*compare)(const void *, const void *))
{
	sort_marked(base, count, size, (comparison *)(void (*)(void))compare,
		    NULL);
}
