// SPDX-License-Identifier: GPL-2.0
/*
 * What the device costs, beside the best that the kernel offers without it:
 * asynchronous userfaultfd write protection with PAGEMAP_SCAN, and anonymous
 * memory. Each figure is a median, and each harvest's result is checked.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/gcarena.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../../userlib/backend/pagemap_abi.h"

#define PAGE ((size_t)4096)
#define MIB ((size_t)1 << 20)
#define CHUNK (2 * MIB)
#define HEAP (256 * MIB)
#define HEAP_PAGES (HEAP / PAGE)
#define LARGE_HEAP (2048 * MIB)
#define MOST_ROUNDS 201

#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

/* @harvest finds and clears the written pages; @count then tallies them. */
struct tracker {
	void (*harvest)(char *heap, size_t bytes);
	size_t (*count)(size_t bytes);
};

static int device, pagemap;
static uint64_t bitmap[LARGE_HEAP / PAGE / 64];
static struct page_region runs[HEAP_PAGES / 2];
static long run_count;
static double samples[MOST_ROUNDS];

static double now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

static long faults_so_far(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_SELF, &usage));
	return usage.ru_minflt;
}

static char *map_aligned(size_t bytes, int flags, int file)
{
	char *start = mmap(NULL, bytes + CHUNK, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED);
	start += -(uintptr_t)start % CHUNK;
	CHECK(mmap(start, bytes, PROT_READ | PROT_WRITE, flags | MAP_FIXED,
		   file, 0) == start);
	return start;
}

static char *map_anonymous(size_t bytes, int advice)
{
	char *heap = map_aligned(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	CHECK(!madvise(heap, bytes, advice));
	return heap;
}

static void run_batch(unsigned long command, uint32_t flags,
		      const void *entries, size_t count)
{
	struct gcarena_batch batch = { sizeof(batch), flags, (uintptr_t)entries,
				       count,	      0,     0 };

	CHECK(!ioctl(device, command, &batch));
}

static void run_range(unsigned long command, char *start, size_t bytes)
{
	struct gcarena_range range = { (uintptr_t)start, bytes };

	run_batch(command, 0, &range, 1);
}

static void module_harvest(char *heap, size_t bytes)
{
	struct gcarena_harvest range = { (uintptr_t)heap, bytes,
					 (uintptr_t)bitmap };

	run_batch(GCARENA_HARVEST, 0, &range, 1);
}

static size_t module_count(size_t bytes)
{
	size_t count = 0;

	for (size_t word = 0; word < bytes / PAGE / 64; word++)
		count += bitmap[word] ? __builtin_popcountll(bitmap[word]) : 0;
	return count;
}

/* These masks take the kernel's fast path, and one call covers the heap. */
static void userfaultfd_harvest(char *heap, size_t bytes)
{
	struct pm_scan_arg scan = { .size = sizeof(scan),
				    .flags = PM_SCAN_WP_MATCHING,
				    .start = (uintptr_t)heap,
				    .end = (uintptr_t)heap + bytes,
				    .vec = (uintptr_t)runs,
				    .vec_len = sizeof(runs) / sizeof(*runs),
				    .category_mask = PAGE_IS_WRITTEN,
				    .return_mask = PAGE_IS_WRITTEN };

	run_count = ioctl(pagemap, PAGEMAP_SCAN, &scan);
	CHECK(run_count >= 0);
}

static size_t userfaultfd_count(size_t bytes)
{
	size_t count = 0;

	(void)bytes;
	for (long i = 0; i < run_count; i++)
		count += (runs[i].end - runs[i].start) / PAGE;
	return count;
}

static const struct tracker module = { module_harvest, module_count };
static const struct tracker userfaultfd = { userfaultfd_harvest,
					    userfaultfd_count };

/* Small pages: the first write to a protected huge page would split it. */
static char *map_protected(size_t bytes)
{
	char *heap = map_anonymous(bytes, MADV_NOHUGEPAGE);
	struct uffdio_api api = {
		UFFD_API, UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_WP_UNPOPULATED, 0
	};
	struct uffdio_register range = { { (uintptr_t)heap, bytes },
					 UFFDIO_REGISTER_MODE_WP,
					 0 };
	int faults =
		(int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

	if (ioctl(faults, UFFDIO_API, &api))
		err(1, "asynchronous userfaultfd (Linux 6.7 or later)");
	CHECK(!madvise(heap, bytes, MADV_POPULATE_WRITE));
	CHECK(!ioctl(faults, UFFDIO_REGISTER, &range));
	userfaultfd_harvest(heap, bytes);
	return heap;
}

/* Makes the first @count of @pages a fresh random choice. */
static void shuffle(uint32_t *pages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t other = i + (size_t)random() % (HEAP_PAGES - i);
		uint32_t page = pages[other];

		pages[other] = pages[i];
		pages[i] = page;
	}
}

static double time_cycle(const struct tracker *tracker, char *heap,
			 const uint32_t *pages, size_t count, long *faults)
{
	long before = faults_so_far();
	double start = now_us(), elapsed;

	for (size_t i = 0; i < count; i++)
		heap[pages[i] * PAGE] = 1;
	tracker->harvest(heap, HEAP);
	elapsed = now_us() - start;
	*faults = faults_so_far() - before;
	CHECK(tracker->count(HEAP) == count);
	return elapsed;
}

static void print_row(const char *name, double ours, double theirs)
{
	printf("%-44s %10.1f %10.1f %7.2fx", name, ours, theirs, theirs / ours);
}

static void compare_cycles(char *arena, char *protected, int percent)
{
	enum { ROUNDS = 21 };
	static uint32_t pages[HEAP_PAGES];
	size_t count = HEAP_PAGES * percent / 100;
	long our_faults, their_faults;
	double theirs[ROUNDS];
	char name[64];

	for (size_t i = 0; i < HEAP_PAGES; i++)
		pages[i] = i;
	for (int round = 0; round < ROUNDS; round++) {
		shuffle(pages, count);
		samples[round] =
			time_cycle(&module, arena, pages, count, &our_faults);
		theirs[round] = time_cycle(&userfaultfd, protected, pages,
					   count, &their_faults);
	}
	snprintf(name, sizeof(name), "write %d%% of 256 MiB and harvest",
		 percent);
	print_row(name, median(samples, ROUNDS), median(theirs, ROUNDS));
	printf("  faults: %ld, %ld\n", our_faults, their_faults);
}

static double time_idle(const struct tracker *tracker, char *heap, size_t bytes)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		double start;

		for (size_t offset = 0; offset < MIB; offset += PAGE)
			heap[HEAP / 2 + offset] = 1;
		start = now_us();
		tracker->harvest(heap, bytes);
		samples[round] = now_us() - start;
		CHECK(tracker->count(bytes) == MIB / PAGE);
	}
	return median(samples, MOST_ROUNDS);
}

static double time_exec(void)
{
	enum { ROUNDS = 7 };

	for (int round = 0; round < ROUNDS; round++) {
		double start = now_us();
		int status = -1;

		if (!fork())
			_exit(execl("/bin/true", "true", NULL));
		CHECK(wait(&status) > 0 && !status);
		samples[round] = now_us() - start;
	}
	return median(samples, ROUNDS);
}

/* Backs a heap in steps of @step bytes, and then gives it back likewise. */
static void compare_backing(char *arena, size_t step, const char *name)
{
	enum { ROUNDS = 5, BYTES = 32 * MIB };
	char *heap = map_anonymous(BYTES, MADV_HUGEPAGE);
	double theirs[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		double start = now_us();

		for (size_t offset = 0; offset < BYTES; offset += step)
			run_range(GCARENA_COMMIT, arena + offset, step);
		for (size_t offset = 0; offset < BYTES; offset += step)
			run_range(GCARENA_RELEASE, arena + offset, step);
		samples[round] = now_us() - start;

		start = now_us();
		CHECK(!madvise(heap, BYTES, MADV_POPULATE_WRITE));
		for (size_t offset = 0; offset < BYTES; offset += step)
			CHECK(!madvise(heap + offset, step, MADV_DONTNEED));
		theirs[round] = now_us() - start;
	}
	print_row(name, median(samples, ROUNDS), median(theirs, ROUNDS));
	putchar('\n');
	CHECK(!munmap(heap, BYTES));
}

static uint64_t pages_held(void)
{
	struct gcarena_info info = { .size = sizeof(info) };

	CHECK(!ioctl(device, GCARENA_INFO, &info));
	return info.user_pages;
}

/* Meshes 256 MiB in groups of 128 pages; the victims of a batch lie @stride apart. */
static void time_meshes(char *arena, size_t stride, const char *name)
{
	enum { BATCH = 64, GROUP = 128, GROUPS = HEAP_PAGES / GROUP };
	static const uint64_t mask[GCARENA_MESH_MASK_WORDS] = { 0xfff };
	const size_t victims = HEAP_PAGES - GROUPS;
	struct gcarena_compact entries[BATCH];
	uint64_t before;
	double start;

	run_range(GCARENA_COMMIT, arena, HEAP);
	before = pages_held();
	start = now_us();
	for (size_t i = 0; i < victims; i++) {
		size_t page = i * stride % victims;

		entries[i % BATCH] = (struct gcarena_compact){
			.operation = GCARENA_COMPACT_MESH,
			.from = (uintptr_t)arena + (GROUPS + page) * PAGE,
			.to = (uintptr_t)arena + page % GROUPS * PAGE,
			.length = PAGE,
			.data = (uintptr_t)mask,
		};
		if (i % BATCH == BATCH - 1)
			run_batch(GCARENA_COMPACT, 0, entries, BATCH);
	}
	printf("%-44s %10.1f\n", name, (now_us() - start) / (double)victims);
	CHECK(pages_held() == before - victims);
	run_range(GCARENA_RELEASE, arena, HEAP);
}

int main(void)
{
	char *arena, *heap;
	double small, large, ours;

	device = open(GCARENA_DEVICE, O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(1, GCARENA_DEVICE);
	pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	arena = map_aligned(LARGE_HEAP + PAGE, MAP_SHARED, device);
	heap = map_protected(HEAP);
	run_range(GCARENA_COMMIT, arena, HEAP);

	printf("%-44s %10s %10s\n", "microseconds", "module", "userfaultfd");
	compare_cycles(arena, heap, 1);
	compare_cycles(arena, heap, 10);
	small = time_idle(&module, arena, HEAP);
	print_row("harvest 256 MiB, 1 MiB of it written", small,
		  time_idle(&userfaultfd, heap, HEAP));
	CHECK(!munmap(heap, HEAP));
	run_range(GCARENA_COMMIT, arena, LARGE_HEAP);
	large = time_idle(&module, arena, LARGE_HEAP);
	printf("\n%-44s %10.1f  %.2fx the time of 256 MiB\n",
	       "harvest 2 GiB, 1 MiB of it written", large, large / small);

	printf("\n%-44s %10s %10s\n", "microseconds", "module", "anonymous");
	run_range(GCARENA_RELEASE, arena + LARGE_HEAP / 2, LARGE_HEAP / 2);
	ours = time_exec();
	run_range(GCARENA_RELEASE, arena, LARGE_HEAP);
	compare_backing(arena, CHUNK,
			"back and free 32 MiB by 2 MiB (huge pages)");
	compare_backing(arena, 16 * PAGE,
			"back and free 32 MiB by 64 KiB (huge pages)");
	heap = map_anonymous(LARGE_HEAP / 2, MADV_NOHUGEPAGE);
	CHECK(!madvise(heap, LARGE_HEAP / 2, MADV_POPULATE_WRITE));
	print_row("fork and exec beside 1 GiB (small pages)", ours,
		  time_exec());

	printf("\n\n%-44s %10s\n", "microseconds", "module");
	time_meshes(arena, 1, "mesh a page, victims in order");
	/* A prime, so that each victim comes once. */
	time_meshes(arena, 1021, "mesh a page, victims scattered");
	return 0;
}
