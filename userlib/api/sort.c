// SPDX-License-Identifier: MIT
/*
 * glibc's qsort() parks elements in malloc'd scratch, where no scan finds them.
 * These stand in front of it and tell the collector that a sort is running.
 * In a static program they take its place, and so have to do the sorting too.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "collector/thread.h"

#define PUBLIC __attribute__((visibility("default")))

typedef int comparison(const void *, const void *, void *);
typedef void sort_function(void *, size_t, size_t, comparison *, void *);

struct sort {
	struct sort_mark mark;
	comparison *compare;
	void *context;
};

struct order {
	size_t size;
	comparison *compare;
	void *context;
};

/* The two runs do not overlap. */
static void exchange(char *a, char *b, size_t bytes)
{
	size_t at = 0;
	uintptr_t word;

	for (; bytes - at >= sizeof(word); at += sizeof(word)) {
		memcpy(&word, a + at, sizeof(word));
		memcpy(a + at, b + at, sizeof(word));
		memcpy(b + at, &word, sizeof(word));
	}
	for (; at < bytes; at++) {
		char byte = a[at];

		a[at] = b[at];
		b[at] = byte;
	}
}

/* The @left bytes before @middle change places with the @right bytes after it. */
static void rotate(char *middle, size_t left, size_t right)
{
	while (left && right) {
		if (left <= right) {
			exchange(middle - left, middle, left);
			middle += left;
			right -= left;
		} else {
			exchange(middle - right, middle, right);
			middle -= right;
			left -= right;
		}
	}
}

/* Merges the @left sorted elements at @base with the @right that follow them. */
static void merge(const struct order *order, char *base, size_t left,
		  size_t right)
{
	const size_t size = order->size, half = (left + right) / 2;
	char *middle = base + left * size;
	/* Bounds on how many of the left run belong in the lower half. */
	size_t low = half - min_size(half, right), high = min_size(half, left);

	if (!left || !right)
		return;
	while (low < high) {
		const size_t guess = low + (high - low) / 2;

		if (order->compare(base + guess * size,
				   middle + (half - guess - 1) * size,
				   order->context) <= 0)
			low = guess + 1;
		else
			high = guess;
	}
	rotate(middle, (left - low) * size, (half - low) * size);
	merge(order, base, low, half - low);
	merge(order, base + half * size, left - low, right - (half - low));
}

/* Stable, as glibc's is, because programs rely on that. */
static void sort_in_place(void *base, size_t count, size_t size,
			  comparison *compare, void *context)
{
	const struct order order = { size, compare, context };
	const size_t left = count / 2, right = count - left;

	if (!left)
		return;
	sort_in_place(base, left, size, compare, context);
	sort_in_place((char *)base + left * size, right, size, compare,
		      context);
	merge(&order, base, left, right);
}

/* Relaxed: every thread that looks finds the same address. */
static sort_function *find_sort(void)
{
	static sort_function *known;
	sort_function *sort = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (sort)
		return sort;
	/* Only libc's has a version, and a static program has no symbols to find. */
	sort = dlvsym(RTLD_DEFAULT, "qsort_r", "GLIBC_2.8");
	if (!sort)
		sort = sort_in_place;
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
	sort_function *run_sort = find_sort();
	struct sort sort = { .compare = compare, .context = context };

	sort.mark.seal = ~(uintptr_t)&sort.mark;
	this_thread.sort_mark = &sort.mark;
	if (this_thread.stack.end)
		run_sort(base, count, size, compare_marked, &sort);
	else
		run_sort(base, count, size, compare, context);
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
/* Without this, getaddrinfo() brings a second qsort() into a static program. */
PUBLIC __typeof__(qsort_r) internal_qsort_r __asm__("__qsort_r")
	__attribute__((alias("gca_qsort_r"), nonnull(1, 4)));
