// SPDX-License-Identifier: GPL-2.0
/* A child gets a private copy of contents and dirty state, a page at a time. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "device.h"
#include "kselftest_harness.h"

#define PAGES 8

/* Page n holds n; the last is a hole, and only page 1 is dirty. */
FIXTURE(forked)
{
	struct page *pages;
	uint64_t before;
	struct baton to_child, to_parent;
};

FIXTURE_SETUP(forked)
{
	self->before = info().total_pages;
	self->pages = map(PAGES);
	for (int i = 0; i < PAGES - 1; i++)
		store(self->pages + i, i);
	harvest(self->pages, PAGES, 0, NULL);
	store(self->pages + 1, 1);
	self->to_child = baton();
	self->to_parent = baton();
}

FIXTURE_TEARDOWN(forked)
{
	munmap(self->pages, (PAGES + 1) * PAGE);
	EXPECT_EQ(self->before, info().total_pages);
}

TEST_F(forked, each_side_sees_its_own_writes)
{
	struct page *pages = self->pages;
	pid_t child = spawn();

	if (!child) {
		await(self->to_child);
		REQUIRE(load(pages + 2) == 2 && load(pages + 7) == 0);
		store(pages + 3, 30);
		REQUIRE(!strcmp("1 3", take_written(pages, PAGES)));
		_exit(0);
	}
	EXPECT_EQ(self->before + 7, info().total_pages);
	store(pages + 2, 20);
	store(pages + 7, 70);
	EXPECT_EQ(self->before + 9, info().total_pages);
	EXPECT_STREQ("1-2 7", take_written(pages, PAGES));
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(3, load(pages + 3));
	EXPECT_STREQ("", take_written(pages, PAGES));
}

TEST_F(forked, release_and_move_leave_the_other_side_alone)
{
	struct page *pages = self->pages;
	pid_t child = spawn();

	if (!child) {
		store(pages + 2, 20);
		post(self->to_parent);
		await(self->to_child);
		REQUIRE(load(pages + 1) == 1 && load(pages + 2) == 20);
		REQUIRE(load(pages + 4) == 4 && load(pages + 5) == 5);
		REQUIRE(!strcmp("1-2", take_written(pages, PAGES)));
		_exit(0);
	}
	await(self->to_parent);
	release(pages + 1, 2);
	move(pages + 5, pages + 4, 1);
	EXPECT_EQ(4, load(pages + 5));
	store(pages + 5, 50);
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
}

TEST_F(forked, child_outlives_the_parents_mapping)
{
	pid_t child = spawn();

	if (!child) {
		await(self->to_child);
		REQUIRE(store_in_child(self->pages + 2) == 0);
		REQUIRE(load(self->pages + 2) == 2);
		_exit(0);
	}
	unmap(self->pages, PAGES);
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
}

TEST_F(forked, one_fault_wins_back_a_run_of_pages)
{
	uint64_t faults = info().faults;

	EXPECT_EQ(0, store_in_child(self->pages));
	for (int i = 2; i < PAGES - 1; i++)
		store(self->pages + i, 0);
	EXPECT_EQ(faults + 1, info().faults);
	EXPECT_STREQ("1-6", take_written(self->pages, PAGES));
}

TEST_F(forked, commit_unshares)
{
	pid_t child = spawn();

	if (!child) {
		commit(self->pages, PAGES);
		REQUIRE(load(self->pages + 2) == 2);
		store(self->pages + 2, 20);
		REQUIRE(info().faults == 0);
		REQUIRE(!strcmp("1-2", take_written(self->pages, PAGES)));
		_exit(0);
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(2, load(self->pages + 2));
}

/* The pipe shows which page the I/O has. */
TEST_F(forked, io_stays_with_the_parent)
{
	int pipe = hold(self->pages + 2);
	pid_t child = spawn();
	uint64_t value;

	if (!child) {
		await(self->to_child);
		_exit(load(self->pages + 2));
	}
	store(self->pages + 2, 20);
	ASSERT_EQ(sizeof(value), read(pipe, &value, sizeof(value)));
	EXPECT_EQ(20, value);
	post(self->to_child);
	EXPECT_EQ(2, reap(child));
}

TEST_F(forked, a_childs_pipe_does_not_see_later_writes)
{
	pid_t child = spawn();

	if (!child) {
		int pipe = hold(self->pages + 2);
		uint64_t value = 0;

		unmap(self->pages, PAGES);
		post(self->to_parent);
		await(self->to_child);
		REQUIRE(read(pipe, &value, sizeof(value)) == sizeof(value));
		_exit(value);
	}
	await(self->to_parent);
	store(self->pages + 2, 20);
	post(self->to_child);
	EXPECT_EQ(2, reap(child));
}

/* MADV_KEEPONFORK must not bring back the copying of entries. */
TEST_F(forked, raw_clone_after_keeponfork)
{
	int pipe = hold(self->pages + 2);
	pid_t child;

	ASSERT_EQ(0, madvise(self->pages, (PAGES + 1) * PAGE, MADV_KEEPONFORK));
	child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child) {
		await(self->to_child);
		_exit(load(self->pages + 2));
	}
	store(self->pages + 2, 20);
	post(self->to_child);
	EXPECT_EQ(2, reap(child));
	close(pipe);
}

TEST_F(forked, dontfork)
{
	ASSERT_EQ(0, madvise(self->pages, (PAGES + 1) * PAGE, MADV_DONTFORK));
	EXPECT_EQ(-SIGSEGV, store_in_child(self->pages));
}

TEST_HARNESS_MAIN
