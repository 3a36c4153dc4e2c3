// SPDX-License-Identifier: MIT
/*
 * glibc's qsort() parks elements in malloc'd scratch, where no scan finds them.
 * These stand in front of it and only tell the collector that a sort is running.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "base/report.h"
#include "collector/thread.h"

#define PUBLIC __attribute__((visibility("default")))

typedef int comparison(const void *, const void *, void *);
typedef void sort_function(void *, size_t, size_t, comparison *, void *);

struct sort {
	struct sort_mark mark;
	comparison *compare;
	void *context;
};

/* Relaxed: every thread that looks finds the same address. */
static sort_function *libc_sort(void)
{
	static sort_function *known;
	sort_function *sort = __atomic_load_n(&known, __ATOMIC_RELAXED);
	void *libc;

	if (sort)
		return sort;
	libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	sort = libc ? dlsym(libc, "qsort_r") : NULL;
	if (!sort)
		fatal("qsort() needs libc as a shared library");
	__atomic_store_n(&known, sort, __ATOMIC_RELAXED);
	return sort;
}

static int compare_marked(const void *a, const void *b, void *context)
{
	struct sort *sort = context;
	int order;

	sort->mark.comparing = true;
	order = sort->compare(a, b, sort->context);
	sort->mark.comparing = false;
	return order;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): reserved */

/* The header renames these two, for callers that would find libc's first. */
PUBLIC void qsort_r(void *base, size_t count, size_t size, comparison *compare,
		    void *context)
{
	const struct sort_mark *outer = this_thread.sort_mark;
	sort_function *sort_in_libc = libc_sort();
	struct sort sort = { .compare = compare, .context = context };

	sort.mark.seal = ~(uintptr_t)&sort.mark;
	this_thread.sort_mark = &sort.mark;
	if (this_thread.stack.end)
		sort_in_libc(base, count, size, compare_marked, &sort);
	else
		sort_in_libc(base, count, size, compare, context);
	this_thread.sort_mark = outer;
}

/* As in glibc: the calling convention lets a function ignore a third argument. */
PUBLIC void qsort(void *base, size_t count, size_t size,
		  int (*compare)(const void *, const void *))
{
	qsort_r(base, count, size, (comparison *)(void (*)(void))compare, NULL);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Their own names serve the libraries that were built without the header. */
PUBLIC __typeof__(qsort) interposed_qsort __asm__("qsort")
	__attribute__((alias("gca_qsort"), nonnull(1, 4)));
PUBLIC __typeof__(qsort_r) interposed_qsort_r __asm__("qsort_r")
	__attribute__((alias("gca_qsort_r"), nonnull(1, 4)));
