// SPDX-License-Identifier: GPL-2.0
/* The caps, the memory cgroup, and batches that stop at them. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "device.h"
#include "kselftest_harness.h"

#define PARAMETERS "/sys/module/gcarena/parameters/"
#define USER_CAP PARAMETERS "max_user_pages"
#define TOTAL_CAP PARAMETERS "max_total_pages"
#define CGROUPS "/sys/fs/cgroup/"
#define GROUP CGROUPS "gcarena-test/"
#define OTHER_USER 54321

static void write_text(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);

	REQUIRE(write(file, text, strlen(text)) == (ssize_t)strlen(text));
	close(file);
}

static void write_number(const char *path, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%ju", (uintmax_t)number);
	write_text(path, text);
}

/* Changes only the real ID, which is the one that pays. */
static void become(uid_t user)
{
	REQUIRE(!setresuid(user, -1, -1));
}

FIXTURE(capped)
{
	struct gcarena_info before;
};

FIXTURE_VARIANT(capped)
{
	const char *cap;
	bool per_user;
};

FIXTURE_VARIANT_ADD(capped, user){ USER_CAP, true };
FIXTURE_VARIANT_ADD(capped, total){ TOTAL_CAP, false };

/* Leaves room for ten pages. */
FIXTURE_SETUP(capped)
{
	self->before = info();
	write_number(variant->cap,
		     10 + (variant->per_user ? self->before.user_pages :
					       self->before.total_pages));
}

FIXTURE_TEARDOWN_PARENT(capped)
{
	write_number(USER_CAP, self->before.max_user_pages);
	write_number(TOTAL_CAP, self->before.max_total_pages);
	EXPECT_EQ(self->before.total_pages, info().total_pages);
	EXPECT_EQ(self->before.user_pages, info().user_pages);
}

TEST_F(capped, commit_stops_and_recovers)
{
	struct page *pages = map(20);
	const struct gcarena_range entries[] = { range_of(pages, 6),
						 range_of(pages + 10, 5),
						 range_of(pages + 19, 1) };
	struct outcome outcome = batch(GCARENA_COMMIT, 0, entries, 3);

	EXPECT_EQ(ENOSPC, outcome.error);
	EXPECT_EQ(6, outcome.done);
	EXPECT_EQ(self->before.total_pages + 6, info().total_pages);
	commit(pages, 10);
	commit(pages, 10);
	release(pages, 5);
	commit(pages + 10, 5);
}

TEST_F(capped, faults_get_sigbus)
{
	struct page *pages = map(20);

	commit(pages, 10);
	EXPECT_EQ(-SIGBUS, store_in_child(pages + 10));
	EXPECT_EQ(-SIGBUS, store_in_child(pages));
	/* Neither taking a page back nor moving it needs a new one. */
	store(pages, 1);
	move(pages + 10, pages, 10);
}

TEST_F(capped, child_that_cannot_be_copied_gets_nothing)
{
	struct page *pages = map_committed(10);
	pid_t child;

	hold(pages + 5);
	child = spawn();
	if (!child) {
		REQUIRE(try_commit(pages, 1).error == ENXIO);
		_exit(load(pages));
	}
	EXPECT_EQ(-SIGBUS, reap(child));
	store(pages, 1);
}

TEST_F(capped, other_user)
{
	map_committed(10);
	become(OTHER_USER);
	EXPECT_EQ(0, info().user_pages);
	EXPECT_EQ(variant->per_user ? 0 : ENOSPC, try_commit(map(1), 1).error);
}

TEST_F(capped, move_to_another_users_mapping)
{
	struct page *ours = map_committed(6), *theirs;

	EXPECT_EQ(0, store_in_child(ours));
	become(OTHER_USER);
	theirs = map(6);
	move(theirs, ours, 4);
	EXPECT_EQ(4, info().user_pages);
	write_number(USER_CAP, 5);
	EXPECT_EQ(ENOSPC, try_move(theirs + 4, ours + 4, 2).error);
	become(0);
	EXPECT_EQ(self->before.user_pages + 2, info().user_pages);
}

TEST_F(capped, meshes_make_room)
{
	struct page *pages = map(20);

	commit(pages, 10);
	EXPECT_EQ(ENOSPC, try_mesh(pages + 10, pages, 0).error);
	mesh(pages, pages + 10, 0);
	mesh(pages, pages + 1, 0);
	commit(pages + 10, 2);
}

/* The survivor's user pays for as long as any alias lasts. */
TEST_F(capped, mesh_with_another_users_mapping)
{
	struct page *ours = map_committed(2), *theirs;

	become(OTHER_USER);
	theirs = map_committed(2);
	mesh(ours, theirs, 0);
	move(theirs + 1, ours, 1);
	unmap(ours, 2);
	EXPECT_EQ(0, store_in_child(theirs));
	EXPECT_EQ(0, info().user_pages);
	become(0);
	EXPECT_EQ(self->before.user_pages + 1, info().user_pages);
}

TEST(absurd_commit_is_refused_at_once)
{
	const size_t count = info().max_total_pages + 1;
	struct outcome outcome = try_commit(map(count), count);

	EXPECT_EQ(ENOSPC, outcome.error);
	EXPECT_EQ(0, outcome.done);
}

/* The argument is in shared memory, so that @done outlives its caller. */
TEST(fatal_signal_stops_a_batch)
{
	const size_t count = 512 * CHUNK;
	const uint64_t before = info().total_pages;
	struct page *pages = map(count);
	struct gcarena_range range = range_of(pages, count);
	struct gcarena_batch *argument =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	ASSERT_NE(MAP_FAILED, argument);
	child = spawn();
	if (!child) {
		*argument =
			(struct gcarena_batch){ .size = sizeof(*argument),
						.entries = (uintptr_t)&range,
						.count = 1 };
		_exit(ioctl(device(), GCARENA_COMMIT, argument));
	}
	while (info().total_pages < before + 2 * CHUNK)
		usleep(100);
	kill(child, SIGKILL);
	EXPECT_EQ(-SIGKILL, reap(child));
	EXPECT_GT(argument->done, 0);
	EXPECT_LT(argument->done, count);
	EXPECT_EQ(before, info().total_pages);
}

FIXTURE(cgroup)
{
	size_t limit;
};

FIXTURE_SETUP(cgroup)
{
	self->limit = 8 * CHUNK;
	device();
	write_text(CGROUPS "cgroup.subtree_control", "+memory");
	ASSERT_EQ(0, mkdir(GROUP, 0755));
	write_number(GROUP "memory.max", self->limit * PAGE);
}

FIXTURE_TEARDOWN_PARENT(cgroup)
{
	EXPECT_EQ(0, rmdir(GROUP));
}

TEST_F(cgroup, commit_fails_at_the_limit)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(2 * self->limit);
	struct outcome outcome;

	write_text(GROUP "cgroup.procs", "0");
	outcome = try_commit(pages, 2 * self->limit);
	EXPECT_EQ(ENOMEM, outcome.error);
	EXPECT_GT(outcome.done, self->limit / 2);
	EXPECT_LE(outcome.done, self->limit);
	EXPECT_EQ(before + outcome.done, info().total_pages);
	release(pages, self->limit);
	commit(pages + self->limit, self->limit / 2);
}

/*
 * With one page to a chunk, tables are much of what is allocated. Each round
 * shifts by a page which allocation meets the limit.
 */
TEST_F(cgroup, no_page_table_calls_the_oom_killer)
{
	const size_t chunks = 512, spare = 8;
	struct page *pages = map(chunks * CHUNK);

	write_number(GROUP "memory.max", 2 * chunks * PAGE);
	for (size_t round = 0; round < spare; round++) {
		pid_t child = spawn();
		size_t chunk = 0;

		if (child) {
			ASSERT_EQ(0, reap(child));
			continue;
		}
		/* Nothing else may fault at the limit. */
		REQUIRE(!mlockall(MCL_CURRENT));
		write_text(GROUP "cgroup.procs", "0");
		commit(pages, 1 + round);
		while (!try_commit(pages + chunk * CHUNK, 1).error)
			chunk++;
		_exit(errno != ENOMEM);
	}
}

TEST_HARNESS_MAIN
