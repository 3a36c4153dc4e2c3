// SPDX-License-Identifier: GPL-2.0
/* The program, its sandbox or its kernel gets in the way of write tracking. */
#include <linux/filter.h>
#include <linux/gcarena.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"

/* PAGEMAP_SCAN, which older headers lack. */
#define SCAN_PAGEMAP _IOWR('f', 16, uint64_t[12])

/* The library's descriptors lie among these. */
enum { FIRST_DESCRIPTOR = 3, LAST_DESCRIPTOR = 63 };

/* Makes this process's harvests fail, as a sandbox might. */
static void forbid_harvests(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ, GCARENA_HARVEST, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SCAN_PAGEMAP, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { COUNT_OF(steps), steps };

	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			 SECCOMP_FILTER_FLAG_TSYNC, &filter));
	REQUIRE(FAILS(ioctl(-1, GCARENA_HARVEST), -1, EPERM));
}

TEST_F(modes, failed_harvest_means_all_written)
{
	forbid_harvests();
	check_route(copy_plainly);
}

static bool kernel_loses_writes;

static void forget_harvest(const struct gcarena_batch *batch)
{
	const struct gcarena_harvest *ranges = (void *)batch->entries;

	for (size_t i = 0; i < batch->count; i++)
		if (ranges[i].bitmap)
			memset((void *)ranges[i].bitmap, 0,
			       (ranges[i].length / PAGE + 7) / 8);
}

/* Takes the place of libc's for the library too. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list rest;
	void *argument;
	int result;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	if (result < 0 || !kernel_loses_writes)
		return result;
	if (request == GCARENA_HARVEST)
		forget_harvest(argument);
	return request == SCAN_PAGEMAP ? 0 : result;
}

TEST(backend_that_loses_writes_is_not_used)
{
	kernel_loses_writes = true;
	ASSERT_EQ(0, unsetenv("GCARENA_BACKEND"));
	start(GCA_ROOTS_EXACT, NULL);
	ASSERT_TRUE(backend_is(arena, "none"));
}

static void close_descriptors(void)
{
	REQUIRE(!close_range(FIRST_DESCRIPTOR, ~0U, 0));
}

/* Between the write and the collection that has to find it. */
static void copy_and_close(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	close_descriptors();
}

/* The new object needs a new mapping. */
static void grow_and_shrink(void)
{
	const size_t size = MIB(80), before = mapped_bytes();

	root[1] = gca_new_bytes(arena, size);
	REQUIRE(root[1] && is_zero(root[1], PAGE));
	REQUIRE(mapped_bytes() >= before + size);
	fill(root[1], PAGE, 1);
	shake(arena);
	REQUIRE(is_filled(root[1], PAGE, 1));
	root[1] = NULL;
	shake(arena);
}

TEST(descriptors_are_closed)
{
	uint64_t minors;

	start(GCA_ROOTS_EXACT, NULL);
	check_route(copy_and_close);
	grow_and_shrink();

	/* Tracking comes back, through descriptors that exec closes. */
	minors = stats(arena).minor_collections;
	check_route(copy_plainly);
	EXPECT_EQ(!backend_is(arena, "none"),
		  stats(arena).minor_collections > minors);
	EXPECT_EQ(FIRST_DESCRIPTOR, count_inheritable_descriptors());
}

TEST_F(modes, descriptors_are_closed_for_good)
{
	shake(arena);
	set_limit(RLIMIT_NOFILE, FIRST_DESCRIPTOR);
	check_route(copy_and_close);
}

static void require_file_untouched(void)
{
	char contents[PAGE];
	struct stat status;

	for (int i = FIRST_DESCRIPTOR; i <= LAST_DESCRIPTOR; i++) {
		REQUIRE(pread(i, contents, PAGE, 0) == PAGE);
		REQUIRE(is_filled(contents, PAGE, 7));
	}
	REQUIRE(!fstat(FIRST_DESCRIPTOR, &status) && status.st_size == PAGE);
}

static void use_heap_beside_file(void)
{
	grow_and_shrink();
	check_route(copy_plainly);
	gca_arena_destroy(arena);
	require_file_untouched();
}

TEST(descriptors_are_reused_for_a_file)
{
	const int file = memfd_create("the program's", 0);
	char contents[PAGE];

	start(GCA_ROOTS_EXACT, NULL);
	fill(contents, PAGE, 7);
	ASSERT_EQ(PAGE, write(file, contents, PAGE));
	check_route(copy_plainly);
	for (int i = FIRST_DESCRIPTOR; i <= LAST_DESCRIPTOR; i++)
		ASSERT_EQ(i, dup2(file, i));
	require_success(start_child(use_heap_beside_file));
	use_heap_beside_file();
}

TEST_HARNESS_MAIN
