// SPDX-License-Identifier: GPL-2.0
/* What programs do to ordinary memory either works or fails cleanly. */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "device.h"
#include "kselftest_harness.h"

#define PAGES (2 * CHUNK)
#define BYTES ((PAGES + 1) * PAGE)

/* Page 0 is clean and page 1 dirty, before each test and after it. */
FIXTURE(intact)
{
	struct page *pages;
	uint64_t total_pages;
};

FIXTURE_SETUP(intact)
{
	self->pages = map(PAGES);
	store(self->pages, 10);
	harvest(self->pages, 1, 0, NULL);
	store(self->pages + 1, 11);
	self->total_pages = info().total_pages;
}

FIXTURE_TEARDOWN(intact)
{
	EXPECT_EQ(self->total_pages, info().total_pages);
	EXPECT_STREQ("1", take_written(self->pages, PAGES));
	EXPECT_EQ(10, load(self->pages));
	EXPECT_EQ(11, load(self->pages + 1));
	store(self->pages, 0);
	EXPECT_STREQ("0", take_written(self->pages, PAGES));
}

TEST_F(intact, guard_page)
{
	EXPECT_EQ(-SIGBUS, store_in_child(self->pages + PAGES));
}

TEST_F(intact, mprotect)
{
	EXPECT_EQ(0, mprotect(self->pages, PAGE, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-1, mprotect(self->pages, PAGE, PROT_NONE));
	EXPECT_EQ(-1, mprotect(self->pages, BYTES, PROT_READ));
	EXPECT_EQ(EACCES, errno);
}

TEST_F(intact, mremap)
{
	const int moving = MREMAP_MAYMOVE | MREMAP_FIXED;
	struct page *pages = self->pages, *target = map(PAGES);

	EXPECT_EQ(MAP_FAILED, mremap(pages, BYTES, BYTES, moving, target));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(MAP_FAILED, mremap(pages, PAGE, PAGE, moving, target));
	EXPECT_EQ(MAP_FAILED, mremap(pages, BYTES, 2 * BYTES, MREMAP_MAYMOVE));
	EXPECT_EQ(MAP_FAILED, mremap(pages, BYTES, PAGE, 0));
	EXPECT_EQ(MAP_FAILED, mremap(pages, 0, BYTES, MREMAP_MAYMOVE));
	EXPECT_EQ(MAP_FAILED, mremap(pages, BYTES, BYTES,
				     MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL));
	EXPECT_EQ(-1, remap_file_pages(pages, BYTES, 0, 0, 0));
}

TEST_F(intact, partial_unmap)
{
	EXPECT_EQ(-1, munmap(self->pages, PAGE));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(-1, munmap(self->pages + PAGES, PAGE));
	EXPECT_EQ(MAP_FAILED,
		  mmap(self->pages + 1, PAGE, PROT_NONE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

TEST_F(intact, madvise)
{
	static const int harmless[] = { MADV_COLD,     MADV_PAGEOUT,
					MADV_WILLNEED, MADV_DONTNEED,
					MADV_RANDOM,   MADV_DONTDUMP };
	static const int refused[] = { MADV_FREE, MADV_REMOVE,
				       MADV_WIPEONFORK };

	EXPECT_EQ(-1, madvise(self->pages, PAGE, MADV_DONTFORK));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT_EQ(-1, madvise(self->pages, BYTES, refused[i]));
	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		EXPECT_EQ(0, madvise(self->pages, BYTES, harmless[i]));
}

TEST_F(intact, locking_fills_no_holes)
{
	pid_t child;

	EXPECT_EQ(0, mlock(self->pages, 8 * PAGE));
	EXPECT_NE(MAP_FAILED, mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_POPULATE, device(), 0));
	child = spawn();
	if (!child) {
		REQUIRE(!mlockall(MCL_CURRENT | MCL_FUTURE));
		map(PAGES);
		REQUIRE(info().total_pages == self->total_pages);
		_exit(munlockall());
	}
	EXPECT_EQ(0, reap(child));
}

/* As gdb's gcore reads it: whole, guard and all. */
TEST_F(intact, a_debugger_fills_no_holes)
{
	static struct page copy[PAGES + 1], expected[PAGES + 1];
	int memory = open("/proc/self/mem", O_RDONLY);

	memset(copy, 0xff, sizeof(copy));
	expected[0].word[0] = 10;
	expected[1].word[0] = 11;
	ASSERT_EQ(0, madvise(self->pages, PAGE, MADV_DONTNEED));
	ASSERT_EQ(BYTES, pread(memory, copy, BYTES, (off_t)self->pages));
	EXPECT_EQ(0, memcmp(copy, expected, BYTES));
}

TEST(process_vm_readv_reads_a_hole)
{
	uint64_t word = 1;
	struct iovec to = { &word, sizeof(word) };
	struct iovec from = { map(1), sizeof(word) };

	EXPECT_EQ(sizeof(word),
		  process_vm_readv(getpid(), &to, 1, &from, 1, 0));
	EXPECT_EQ(0, word);
}

/* Whoever gets the descriptor gets none of the memory. */
TEST_F(intact, passed_descriptor)
{
	pid_t child = spawn();

	if (!child) {
		struct gcarena_range range = range_of(self->pages, 2);

		unmap(self->pages, PAGES);
		REQUIRE(batch(GCARENA_RELEASE, 0, &range, 1).error == ENXIO);
		_exit(load(map(PAGES)));
	}
	EXPECT_EQ(0, reap(child));
}

TEST_F(intact, closed_descriptor)
{
	int other = open(GCARENA_DEVICE, O_RDWR);

	ASSERT_EQ(device(), dup2(other, device()));
}

TEST(replaced_whole)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(PAGES);

	store(pages, 1);
	map_at(pages, PAGES);
	EXPECT_EQ(before, info().total_pages);
	EXPECT_EQ(0, load(pages));
}

static void *wait_on(void *page)
{
	return (void *)syscall(SYS_futex, page, FUTEX_WAIT, 0, NULL);
}

static long wake(struct page *page)
{
	return syscall(SYS_futex, page, FUTEX_WAKE, INT_MAX);
}

static long count_waiters(struct page *page)
{
	return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE, 0, INT_MAX, page, 0);
}

TEST(shared_futex_keeps_its_key_across_fork)
{
	struct page *pages = map(2);
	struct baton tried = baton(), finished = baton();
	pthread_t waiter;
	void *result;
	pid_t child;

	ASSERT_EQ(0, pthread_create(&waiter, NULL, wait_on, pages));
	while (!count_waiters(pages))
		usleep(1000);
	EXPECT_EQ(0, wake(pages + 1));
	child = spawn();
	if (!child) {
		long woken;

		await(tried);
		woken = wake(pages);
		post(finished);
		_exit(woken);
	}
	/* The parent takes the copy, and leaves the child the original. */
	pages->word[1] = 1;
	post(tried);
	await(finished);
	EXPECT_EQ(0, reap(child));
	ASSERT_EQ(1, wake(pages));
	ASSERT_EQ(0, pthread_join(waiter, &result));
	EXPECT_EQ(NULL, result);
}

/* Needs the kernel's default core_pattern. */
TEST(core_dump_has_the_pages_and_skips_the_holes)
{
	const size_t count = 16 * CHUNK;
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	char folder[] = "/dev/shm/gcarena-XXXXXX";
	struct page *pages = map(count);
	struct stat core;
	void *contents;
	pid_t child;
	int file;

	ASSERT_NE(NULL, mkdtemp(folder));
	ASSERT_EQ(0, chdir(folder));
	for (size_t i = 0; i < ARRAY_SIZE(pages->word); i++)
		pages[5].word[i] = (uintptr_t)pages * (i + 1);
	child = spawn();
	if (!child) {
		REQUIRE(!setrlimit(RLIMIT_CORE, &unlimited));
		abort();
	}
	EXPECT_EQ(-SIGABRT, reap(child));

	file = open("core", O_RDONLY);
	unlink("core");
	rmdir(folder);
	ASSERT_EQ(0, fstat(file, &core));
	EXPECT_LT(core.st_blocks * 512, count * PAGE / 4);
	contents = mmap(NULL, core.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	ASSERT_NE(MAP_FAILED, contents);
	EXPECT_NE(NULL, memmem(contents, core.st_size, pages + 5, PAGE));
}

TEST_HARNESS_MAIN
