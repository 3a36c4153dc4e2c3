// SPDX-License-Identifier: GPL-2.0
/* Aliases stay aliases on both sides of a fork, and the sides stay apart. */
#include <pthread.h>
#include <sys/mman.h>

#include "device.h"
#include "kselftest_harness.h"

/* one[0], one[1] and other[0] are a page that holds 1. Only one[1] is dirty. */
FIXTURE(twins)
{
	struct page *one, *other;
	uint64_t before;
	struct baton to_child;
};

FIXTURE_SETUP(twins)
{
	self->before = info().total_pages;
	self->one = map(4);
	self->other = map(4);
	self->to_child = baton();
	mesh(self->one, self->one + 1, 0);
	mesh(self->one, self->other, 0);
	store(self->one + 1, 1);
}

FIXTURE_TEARDOWN(twins)
{
	unmap(self->one, 4);
	unmap(self->other, 4);
	EXPECT_EQ(self->before, info().total_pages);
}

static bool all_hold(const FIXTURE_DATA(twins) * self, uint64_t value)
{
	return load(self->one) == value && load(self->one + 1) == value &&
	       load(self->other) == value;
}

/* Forks a child that checks, once told to, that its page still holds 1. */
static pid_t spawn_witness(const FIXTURE_DATA(twins) * self)
{
	pid_t child = spawn();

	if (!child) {
		await(self->to_child);
		REQUIRE(all_hold(self, 1));
		store(self->one, 3);
		_exit(!all_hold(self, 3));
	}
	return child;
}

TEST_F(twins, parent_writes_first)
{
	pid_t child = spawn_witness(self);

	EXPECT_EQ(self->before + 1, info().total_pages);
	store(self->other, 2);
	EXPECT_EQ(self->before + 2, info().total_pages);
	EXPECT_STREQ("1", take_written(self->one, 4));
	EXPECT_STREQ("0", take_written(self->other, 4));
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
	EXPECT_TRUE(all_hold(self, 2));
}

TEST_F(twins, child_writes_first)
{
	pid_t child = spawn();

	if (!child) {
		REQUIRE(all_hold(self, 1));
		REQUIRE(!strcmp("1", take_written(self->one, 4)));
		store_remotely(self->other, 0, 2);
		REQUIRE(all_hold(self, 2));
		REQUIRE(!strcmp("0-1", take_written(self->one, 4)));
		REQUIRE(store_in_child(self->one) == 0);
		_exit(!all_hold(self, 2));
	}
	EXPECT_EQ(0, reap(child));
	EXPECT_TRUE(all_hold(self, 1));
	store(self->one, 4);
	EXPECT_TRUE(all_hold(self, 4));
	EXPECT_EQ(self->before + 1, info().total_pages);
}

TEST_F(twins, a_shared_survivor_is_copied)
{
	pid_t child;

	store(self->one + 2, 2);
	child = spawn_witness(self);
	mesh(self->other, self->one + 2, 1);
	EXPECT_TRUE(all_hold(self, 2));
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
}

TEST_F(twins, shared_victims_leave_the_child_alone)
{
	pid_t child = spawn_witness(self);

	mesh(self->one + 2, self->one, 1);
	move(self->one + 3, self->one + 1, 1);
	release(self->other, 1);
	store(self->one, 2);
	store(self->one + 3, 5);
	EXPECT_EQ(2, load(self->one + 2));
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
}

TEST_F(twins, io_stays_with_the_parent)
{
	int pipe = hold(self->other);
	pid_t child = spawn_witness(self);
	uint64_t value;

	EXPECT_EQ(self->before + 2, info().total_pages);
	store(self->one, 2);
	ASSERT_EQ(sizeof(value), read(pipe, &value, sizeof(value)));
	EXPECT_EQ(2, value);
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
}

TEST_F(twins, an_alias_that_is_not_forked_cannot_reach_the_child)
{
	struct page *unforked = map(1);
	pid_t child;

	mesh(self->one, unforked, 0);
	ASSERT_EQ(0, madvise(unforked, 2 * PAGE, MADV_DONTFORK));
	child = spawn_witness(self);
	store(unforked, 2);
	EXPECT_TRUE(all_hold(self, 2));
	post(self->to_child);
	EXPECT_EQ(0, reap(child));
	unmap(unforked, 1);
}

static void *count_in_both(void *argument)
{
	struct page *pages = argument;

	for (uint64_t value = 1;; value++) {
		store(pages, value);
		store(pages + 1, value);
		pthread_testcancel();
	}
	return NULL;
}

/* A fork goes by address, and takes long over the ordinary memory between. */
TEST(the_child_sees_one_moment_in_all_mappings)
{
	const size_t slow = 16 * CHUNK;
	struct page *first = mmap(NULL, (slow + 3) * PAGE,
				  PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct page *last = first + slow;
	pthread_t thread;

	ASSERT_NE(MAP_FAILED, first);
	madvise(first, slow * PAGE, MADV_NOHUGEPAGE);
	ASSERT_EQ(0, madvise(first, slow * PAGE, MADV_POPULATE_WRITE));
	map_at(first, 1);
	map_at(last, 2);
	mesh(first, last, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, count_in_both, last));
	for (int round = 0; round < 20; round++) {
		uint64_t before = load(last);
		pid_t child;

		/* The counter has to be running when the fork starts. */
		while (load(last) - before < 1000)
			;
		child = spawn();
		if (!child)
			_exit(load(last) - load(last + 1) > 1);
		ASSERT_EQ(0, reap(child));
	}
	EXPECT_EQ(0, pthread_cancel(thread));
}

TEST_HARNESS_MAIN
