// SPDX-License-Identifier: MIT
/* The userfaultfd backend: asynchronous write protection and PAGEMAP_SCAN. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/anonymous.h"
#include "backend/descriptor.h"
#include "backend/pagemap_abi.h"
#include "base/bitmap.h"
#include "base/os.h"

/* Runs of written pages that one scan can return. They live on the stack. */
#define RUNS_PER_SCAN 128

static struct descriptor faults = DESCRIPTOR_CLOSED;
static struct descriptor pagemap = DESCRIPTOR_CLOSED;

/*
 * Inherited descriptors act on the parent. This flag lies in a page that every
 * kind of fork wipes, those that run no atfork handler too.
 */
static bool *opened_here;

/* Acquire: the descriptors are replaced before the flag is set. */
static bool in_same_process(void)
{
	return opened_here && __atomic_load_n(opened_here, __ATOMIC_ACQUIRE);
}

static long call(struct descriptor *descriptor, unsigned long request,
		 void *argument)
{
	return in_same_process() ?
		       descriptor_ioctl(descriptor, request, argument) :
		       -EBADF;
}

static bool userfaultfd_connected(void)
{
	return in_same_process() && !descriptor_suspect(&faults) &&
	       !descriptor_suspect(&pagemap);
}

static int open_faults(void)
{
	struct uffdio_api api = { .api = UFFD_API,
				  .features = UFFD_FEATURE_WP_ASYNC |
					      UFFD_FEATURE_WP_UNPOPULATED };
	/* User mode only needs no privilege, and kernel writes still count. */
	int error = descriptor_adopt(
		&faults,
		(int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY));

	if (!error)
		error = (int)-descriptor_ioctl(&faults, UFFDIO_API, &api);
	if (error)
		descriptor_close(&faults);
	return error;
}

static int userfaultfd_connect(void)
{
	int error = 0;

	if (!opened_here)
		opened_here = os_map(PAGE_BYTES);
	if (!opened_here || madvise(opened_here, PAGE_BYTES, MADV_WIPEONFORK))
		return errno;
	if (!in_same_process()) {
		descriptor_close(&faults);
		descriptor_close(&pagemap);
		__atomic_store_n(opened_here, true, __ATOMIC_RELEASE);
	}
	if (!descriptor_verify(&faults))
		error = open_faults();
	if (!error && !descriptor_verify(&pagemap))
		error = descriptor_adopt(&pagemap, open("/proc/self/pagemap",
							O_RDONLY | O_CLOEXEC));
	return error;
}

static int userfaultfd_watch(uintptr_t start, size_t bytes)
{
	struct uffdio_register request = { .range = { start, bytes },
					   .mode = UFFDIO_REGISTER_MODE_WP };

	return (int)-call(&faults, UFFDIO_REGISTER, &request);
}

static struct pm_scan_arg scan_of(uintptr_t start, uintptr_t end)
{
	return (struct pm_scan_arg){ .size = sizeof(struct pm_scan_arg),
				     .flags = PM_SCAN_CHECK_WPASYNC,
				     .start = start,
				     .end = end,
				     .category_mask = PAGE_IS_WRITTEN,
				     .return_mask = PAGE_IS_WRITTEN };
}

/* Notes @run in the adjacent ranges from @range on. Returns the last it hit. */
static const struct gcarena_harvest *
note_run(const struct gcarena_harvest *range, struct page_region run)
{
	for (;; range++) {
		uintptr_t end = min_size(range->start + range->length, run.end);

		if (run.start < end) {
			bitmap_fill((uint64_t *)(uintptr_t)range->bitmap,
				    (run.start - range->start) / PAGE_BYTES,
				    (end - run.start) / PAGE_BYTES, true);
			run.start = end;
		}
		if (run.start == run.end)
			return range;
	}
}

static int scan_adjacent(const struct gcarena_harvest *range, uintptr_t end)
{
	struct page_region runs[RUNS_PER_SCAN];
	struct pm_scan_arg scan = scan_of(range->start, end);
	long found;

	scan.vec = (uintptr_t)runs;
	scan.vec_len = RUNS_PER_SCAN;
	do {
		found = call(&pagemap, PAGEMAP_SCAN, &scan);
		if (found < 0)
			return (int)-found;
		for (long i = 0; i < found; i++)
			range = note_run(range, runs[i]);
		scan.start = scan.walk_end;
	} while (scan.start < end);
	return 0;
}

static int userfaultfd_written(const struct gcarena_harvest *ranges,
			       size_t count)
{
	size_t first = 0;

	for (size_t i = 0; i < count; i++) {
		uintptr_t end = ranges[i].start + ranges[i].length;
		int error;

		memset((void *)(uintptr_t)ranges[i].bitmap, 0,
		       divide_up(ranges[i].length / PAGE_BYTES, 64) *
			       sizeof(uint64_t));
		if (i + 1 < count && ranges[i + 1].start == end)
			continue;
		error = scan_adjacent(&ranges[first], end);
		if (error)
			return error;
		first = i + 1;
	}
	return 0;
}

/* Unlike UFFDIO_WRITEPROTECT, a scan passes quickly over protected pages. */
static void userfaultfd_clean(const struct gcarena_range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct pm_scan_arg scan = scan_of(
			ranges[i].start, ranges[i].start + ranges[i].length);

		scan.flags |= PM_SCAN_WP_MATCHING;
		call(&pagemap, PAGEMAP_SCAN, &scan);
	}
}

static void userfaultfd_unwatch(const struct gcarena_range *ranges,
				size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct uffdio_writeprotect request = {
			.range = { ranges[i].start, ranges[i].length },
			.mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE
		};

		call(&faults, UFFDIO_WRITEPROTECT, &request);
	}
}

static size_t userfaultfd_move(uintptr_t to, uintptr_t from, size_t bytes)
{
	struct uffdio_move request = {
		.dst = to,
		.src = from,
		.len = bytes,
		.mode = UFFDIO_MOVE_MODE_DONTWAKE |
			UFFDIO_MOVE_MODE_ALLOW_SRC_HOLES
	};

	/* The kernel moves pages into holes only. */
	if (!os_discard((void *)to, bytes))
		return 0;
	call(&faults, UFFDIO_MOVE, &request);
	return request.move > 0 ? (size_t)request.move : 0;
}

const struct backend userfaultfd_backend = {
	.name = "userfaultfd",
	.fault_ns = 1000,
	/* The kernel flushes the TLB for each page, unless it is a huge one. */
	.least_move = HUGE_PAGE_BYTES,
	.map = anonymous_map,
	.connected = userfaultfd_connected,
	.connect = userfaultfd_connect,
	.watch = userfaultfd_watch,
	.commit = anonymous_commit,
	.release = anonymous_release,
	.written = userfaultfd_written,
	.clean = userfaultfd_clean,
	.unwatch = userfaultfd_unwatch,
	.move = userfaultfd_move,
};
