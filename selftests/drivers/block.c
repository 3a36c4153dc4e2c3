// SPDX-License-Identifier: GPL-2.0
/* Direct I/O from a block device, which ends on another thread. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/loop.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../module/device.h"
#include "kselftest_harness.h"

#define PAGES 64
#define ROUNDS 200

/* Block n of the disk starts with n + 1. */
FIXTURE(disk)
{
	int disk;
	aio_context_t context;
	struct page *pages;
};

FIXTURE_SETUP(disk)
{
	static struct page blocks[PAGES + ROUNDS];
	struct loop_config config = { .fd = memfd_create("disk", 0),
				      .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR);
	char name[32];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		store(blocks + i, i + 1);
	ASSERT_EQ(sizeof(blocks), write(config.fd, blocks, sizeof(blocks)));
	snprintf(name, sizeof(name), "/dev/loop%d",
		 ioctl(control, LOOP_CTL_GET_FREE));
	self->disk = open(name, O_RDWR | O_DIRECT);
	ASSERT_EQ(0, ioctl(self->disk, LOOP_CONFIGURE, &config));
	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &self->context));
	self->pages = map(CHUNK);
	commit(self->pages, PAGES);
}

FIXTURE_TEARDOWN(disk)
{
	close(self->disk);
}

static void start_read(const FIXTURE_DATA(disk) * self, size_t block)
{
	struct iocb request = { .aio_fildes = self->disk,
				.aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_buf = (uintptr_t)self->pages,
				.aio_nbytes = PAGES * PAGE,
				.aio_offset = (off_t)(block * PAGE) };
	struct iocb *requests = &request;

	REQUIRE(syscall(SYS_io_submit, self->context, 1, &requests) == 1);
}

static bool read_has_ended(const FIXTURE_DATA(disk) * self)
{
	struct timespec no_wait = {};
	struct io_event event = {};
	long count = syscall(SYS_io_getevents, self->context, 0, 1, &event,
			     &no_wait);

	REQUIRE(!count || event.res == PAGES * PAGE);
	return count;
}

TEST_F(disk, read_into_idle_memory)
{
	for (size_t round = 0; round < 2; round++) {
		let_cool(self->pages, CHUNK);
		ASSERT_EQ(2 * PAGE, pread(self->disk, self->pages + PAGES - 1,
					  2 * PAGE, round * PAGE));
		EXPECT_STREQ("63-64", take_written(self->pages, CHUNK));
		EXPECT_EQ(round + 2, load(self->pages + PAGES));
	}
}

static void copy_written(struct page *pages, uint64_t *copy)
{
	uint64_t bitmap;

	harvest(pages, PAGES, 0, &bitmap);
	for (size_t i = 0; i < PAGES; i++)
		if (bit(&bitmap, i))
			copy[i] = load(pages + i);
}

TEST_F(disk, harvests_during_a_read_lose_nothing)
{
	uint64_t copy[PAGES] = {};

	for (size_t round = 0; round < ROUNDS; round++) {
		start_read(self, round);
		while (!read_has_ended(self))
			copy_written(self->pages, copy);
		copy_written(self->pages, copy);
		for (size_t i = 0; i < PAGES; i++)
			ASSERT_EQ(round + i + 1, copy[i]);
	}
}

/* The last page is the last to be read, so these mostly find it in flight. */
TEST_F(disk, meshes_and_forks_during_a_read_lose_nothing)
{
	struct page *last = self->pages + PAGES - 1, *spare = last + 1;

	for (size_t round = 0; round < ROUNDS / 4; round++) {
		int error;

		start_read(self, round);
		if (round % 2)
			ASSERT_EQ(0, store_in_child(last));
		error = try_mesh(spare, last, 1).error;
		ASSERT_TRUE(!error || error == EBUSY);
		release(spare, 1);
		while (!read_has_ended(self))
			sched_yield();
		ASSERT_EQ(round + PAGES, load(last));
	}
}

TEST_HARNESS_MAIN
