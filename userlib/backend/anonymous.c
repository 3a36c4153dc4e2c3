// SPDX-License-Identifier: MIT
/*
 * Huge pages are allowed only while a range is being backed. Left on, they
 * would let khugepaged refill the pages that the collector has released.
 */
#include "backend/anonymous.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/os.h"

int anonymous_map(uintptr_t start, size_t bytes)
{
	if (mmap((void *)start, bytes, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
		 0) == MAP_FAILED)
		return errno;
	madvise((void *)start, bytes, MADV_NOHUGEPAGE);
	return 0;
}

static void advise_huge_pages(uintptr_t start, size_t bytes, int advice)
{
	uintptr_t first = align_up(start, HUGE_PAGE_BYTES);
	uintptr_t end = align_down(start + bytes, HUGE_PAGE_BYTES);

	if (first < end)
		madvise((void *)first, end - first, advice);
}

/* All of this is advice: a page that it misses is backed by its first touch. */
int anonymous_commit(uintptr_t start, size_t bytes, bool lazily)
{
	advise_huge_pages(start, bytes, MADV_HUGEPAGE);
	if (lazily)
		return 0;
	if (madvise((void *)start, bytes, MADV_POPULATE_WRITE))
		*(char *)start = 0;
	advise_huge_pages(start, bytes, MADV_NOHUGEPAGE);
	return 0;
}

int anonymous_release(const struct gcarena_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uintptr_t first = align_down(ranges[i].start, HUGE_PAGE_BYTES);
		uintptr_t end = align_up(ranges[i].start + ranges[i].length,
					 HUGE_PAGE_BYTES);

		/* Undoes a lazy commit. */
		advise_huge_pages(first, end - first, MADV_NOHUGEPAGE);
		if (!os_discard((void *)(uintptr_t)ranges[i].start,
				ranges[i].length))
			return errno;
	}
	return 0;
}

const struct backend none_backend = {
	.name = "none",
	.map = anonymous_map,
	.commit = anonymous_commit,
	.release = anonymous_release,
};
