// SPDX-License-Identifier: GPL-2.0
/* Each way in which the kernel writes to user memory works and is reported. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "device.h"
#include "kselftest_harness.h"

/* Each route writes the first word of this program's file to a page. */
typedef void write_route(struct page *page);

static int open_program(int flags)
{
	int program = open("/proc/self/exe", O_RDONLY | flags);

	REQUIRE(program >= 0);
	return program;
}

static void read_program(void *to, size_t bytes, int flags)
{
	int program = open_program(flags);

	REQUIRE(read(program, to, bytes) == (ssize_t)bytes);
	close(program);
}

static uint64_t first_word(void)
{
	uint64_t word = 0;

	read_program(&word, sizeof(word), 0);
	return word;
}

static void by_read(struct page *page)
{
	read_program(page, PAGE, 0);
}

static void by_direct_read(struct page *page)
{
	read_program(page, PAGE, O_DIRECT);
}

static void by_async_read(struct page *page)
{
	struct iocb request = { .aio_fildes = open_program(O_DIRECT),
				.aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_buf = (uintptr_t)page,
				.aio_nbytes = PAGE };
	struct iocb *requests = &request;
	static aio_context_t context;
	struct io_event event = {};

	REQUIRE(context || !syscall(SYS_io_setup, 1, &context));
	REQUIRE(syscall(SYS_io_submit, context, 1, &requests) == 1);
	REQUIRE(syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1);
	REQUIRE(event.res == PAGE);
	close(request.aio_fildes);
}

static void by_process_vm_writev(struct page *page)
{
	store_remotely(page, 0, first_word());
}

static void by_proc_mem(struct page *page)
{
	int memory = open("/proc/self/mem", O_WRONLY);
	uint64_t word = first_word();

	REQUIRE(pwrite(memory, &word, sizeof(word), (off_t)page) ==
		sizeof(word));
	close(memory);
}

static void by_ptrace(struct page *page)
{
	pid_t tracee = getpid(), tracer = spawn();

	if (!tracer) {
		REQUIRE(!ptrace(PTRACE_SEIZE, tracee, 0, 0));
		REQUIRE(!ptrace(PTRACE_INTERRUPT, tracee, 0, 0));
		REQUIRE(waitpid(tracee, NULL, 0) == tracee);
		REQUIRE(!ptrace(PTRACE_POKEDATA, tracee, page, first_word()));
		REQUIRE(!ptrace(PTRACE_DETACH, tracee, 0, 0));
		_exit(0);
	}
	REQUIRE(reap(tracer) == 0);
}

FIXTURE(route)
{
	struct page *pages;
};

FIXTURE_VARIANT(route)
{
	write_route *write;
};

FIXTURE_VARIANT_ADD(route, read){ by_read };
FIXTURE_VARIANT_ADD(route, direct_read){ by_direct_read };
FIXTURE_VARIANT_ADD(route, async_read){ by_async_read };
FIXTURE_VARIANT_ADD(route, process_vm_writev){ by_process_vm_writev };
FIXTURE_VARIANT_ADD(route, proc_mem){ by_proc_mem };
FIXTURE_VARIANT_ADD(route, ptrace){ by_ptrace };

FIXTURE_SETUP(route)
{
	self->pages = map(CHUNK);
	commit(self->pages, 4);
}

FIXTURE_TEARDOWN(route)
{
	unmap(self->pages, CHUNK);
}

TEST_F(route, hole)
{
	variant->write(self->pages + 9);
	EXPECT_STREQ("9", take_written(self->pages, CHUNK));
	EXPECT_EQ(first_word(), load(self->pages + 9));
}

TEST_F(route, idle_page_again_and_again)
{
	for (int round = 0; round < 2; round++) {
		let_cool(self->pages, CHUNK);
		harvest(self->pages, CHUNK, 0, NULL);
		let_cool(self->pages, CHUNK);
		variant->write(self->pages + 1);
		EXPECT_STREQ("1", take_written(self->pages, CHUNK));
	}
	EXPECT_EQ(first_word(), load(self->pages + 1));
}

TEST_F(route, moved_page)
{
	struct page *other = map(4);

	move(other + 3, self->pages + 1, 1);
	variant->write(other + 3);
	EXPECT_STREQ("", take_written(self->pages, CHUNK));
	EXPECT_STREQ("3", take_written(other, 4));
}

TEST_F(route, meshed_page)
{
	struct page *other = map(4);

	mesh(self->pages + 1, other + 3, 0);
	let_cool(self->pages, CHUNK);
	variant->write(other + 3);
	EXPECT_STREQ("3", take_written(other, 4));
	EXPECT_STREQ(variant->write == by_read ? "" : "1",
		     take_written(self->pages, CHUNK));
	EXPECT_EQ(first_word(), load(self->pages + 1));
}

TEST_F(route, page_shared_with_a_child)
{
	struct baton written = baton();
	pid_t child = spawn();

	if (!child) {
		await(written);
		REQUIRE(!*take_written(self->pages, CHUNK));
		_exit(load(self->pages + 1) != 0);
	}
	variant->write(self->pages + 1);
	EXPECT_STREQ("1", take_written(self->pages, CHUNK));
	post(written);
	EXPECT_EQ(0, reap(child));
}

TEST(dirty_for_as_long_as_io_lasts)
{
	struct page *pages = map_committed(4);
	int pipe = hold(pages + 1);

	by_process_vm_writev(pages + 1);
	EXPECT_STREQ("1", take_written(pages, 4));
	EXPECT_STREQ("1", take_written(pages, 4));
	close(pipe);
	EXPECT_STREQ("1", take_written(pages, 4));
	EXPECT_STREQ("", take_written(pages, 4));
}

TEST_HARNESS_MAIN
