// SPDX-License-Identifier: GPL-2.0
/*
 * No write is lost while other threads write. The tests keep a copy of memory
 * that they update only from reported pages; it must end up equal.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#include "device.h"
#include "kselftest_harness.h"

#define RACE_MS 600
#define LEAST_ROUNDS 10
#define WRITERS 2
#define PAGES 64
/* Spreads the pages over several chunks. */
#define STRIDE 32
#define SPAN ((size_t)PAGES * STRIDE)

typedef void store_route(struct page *page, uint64_t value);

struct race {
	struct page *pages;
	store_route *write;
	pthread_t threads[WRITERS];
	unsigned int started;
	bool stop;
	/* The last value whose write has finished, and the last one seen. */
	uint64_t written[PAGES];
	uint64_t copy[PAGES];
};

static void store_through_gup(struct page *page, uint64_t value)
{
	store_remotely(page, 0, value);
}

static void store_and_zap(struct page *page, uint64_t value)
{
	store(page, value);
	if (value % 4 == 0)
		REQUIRE(!madvise(page, PAGE, MADV_DONTNEED));
}

/* Each writer has its own pages, and gives them ever larger values. */
static void *keep_writing(void *argument)
{
	struct race *race = argument;
	/* Only hands out numbers; the flag below only ends the loop. */
	unsigned int writer =
		__atomic_fetch_add(&race->started, 1, __ATOMIC_RELAXED);
	unsigned int seed = writer;

	for (uint64_t value = 1;
	     !__atomic_load_n(&race->stop, __ATOMIC_RELAXED); value++) {
		size_t i = rand_r(&seed) % (PAGES / WRITERS) * WRITERS + writer;

		race->write(race->pages + i * STRIDE, value);
		/* Publishes that the write has finished. */
		__atomic_store_n(&race->written[i], value, __ATOMIC_RELEASE);
		if (value % 256 == 0)
			sched_yield();
	}
	return NULL;
}

/* Counts the pages with a write that had finished and is still not reported. */
static unsigned int count_lost(struct race *race, uint32_t flags)
{
	uint64_t finished[PAGES], bitmap[SPAN / 64];
	unsigned int lost = 0;

	/* Pairs with the writers' release. */
	for (size_t i = 0; i < PAGES; i++)
		finished[i] =
			__atomic_load_n(&race->written[i], __ATOMIC_ACQUIRE);
	harvest(race->pages, SPAN, flags, bitmap);
	for (size_t i = 0; i < PAGES; i++) {
		if (bit(bitmap, i * STRIDE))
			race->copy[i] = load(race->pages + i * STRIDE);
		lost += race->copy[i] < finished[i];
	}
	return lost;
}

/* On a busy host each flush is slow, so time ends a test and not a count. */
static bool another_round(int round)
{
	static struct timespec start;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!round)
		start = now;
	return round < LEAST_ROUNDS ||
	       (now.tv_sec - start.tv_sec) * 1000 +
			       (now.tv_nsec - start.tv_nsec) / 1000000 <
		       RACE_MS;
}

FIXTURE(racing)
{
	struct race race;
};

FIXTURE_VARIANT(racing)
{
	store_route *write;
};

FIXTURE_VARIANT_ADD(racing, stores){ store };
FIXTURE_VARIANT_ADD(racing, gup){ store_through_gup };
FIXTURE_VARIANT_ADD(racing, zaps){ store_and_zap };

FIXTURE_SETUP(racing)
{
	ASSERT_GT(sysconf(_SC_NPROCESSORS_ONLN), 1);
	self->race.pages = map(SPAN);
	self->race.write = variant->write;
	for (int i = 0; i < WRITERS; i++)
		ASSERT_EQ(0, pthread_create(&self->race.threads[i], NULL,
					    keep_writing, &self->race));
}

FIXTURE_TEARDOWN(racing)
{
	/* The joins do the ordering. */
	__atomic_store_n(&self->race.stop, true, __ATOMIC_RELAXED);
	for (int i = 0; i < WRITERS; i++)
		pthread_join(self->race.threads[i], NULL);
	EXPECT_EQ(0, count_lost(&self->race, 0));
	for (size_t i = 0; i < PAGES; i++)
		EXPECT_EQ(self->race.written[i],
			  load(self->race.pages + i * STRIDE));
}

TEST_F(racing, harvests)
{
	for (int round = 0; another_round(round); round++)
		ASSERT_EQ(0, count_lost(&self->race,
					round % 3 ? 0 : GCARENA_HARVEST_KEEP));
}

TEST_F(racing, commits_and_releases_nearby)
{
	for (int round = 0; another_round(round); round++) {
		struct page *page = self->race.pages + round % PAGES * STRIDE;

		commit(page, 3);
		move(page + 3, page + 1, 2);
		release(page + 1, STRIDE - 1);
		ASSERT_EQ(0, count_lost(&self->race, 0));
	}
}

/* Each written page is meshed into a fresh one again and again. */
TEST_F(racing, meshes)
{
	static const uint64_t first_word[GCARENA_MESH_MASK_WORDS] = { 1 };
	static const uint64_t nothing_live[GCARENA_MESH_MASK_WORDS];
	struct page *spare = map(1);

	for (int round = 0; another_round(round); round++) {
		struct page *page = self->race.pages + round % PAGES * STRIDE;
		const struct gcarena_compact entries[] = {
			mesh_of(spare, page, first_word),
			/* These leave it a survivor, and then a bystander. */
			mesh_of(page, page + 1, nothing_live),
			mesh_of(page, page + (round % PAGES ? -1 : 2),
				nothing_live),
		};
		int error = batch(GCARENA_COMPACT, 0, entries, 3).error;

		ASSERT_TRUE(!error || error == EBUSY);
		release(spare, 1);
		ASSERT_EQ(0, count_lost(&self->race, 0));
	}
	EXPECT_GT(info().meshed, 0);
}

/* The child's memory must hold still, and be dirty wherever it has changed. */
static void check_snapshot(struct race *race)
{
	REQUIRE(count_lost(race, 0) == 0);
	sched_yield();
	for (size_t i = 0; i < PAGES; i++)
		REQUIRE(race->copy[i] == load(race->pages + i * STRIDE));
	release(race->pages, SPAN);
}

TEST_F(racing, forks)
{
	/* Mapped later, so it lies lower and is forked first. */
	struct page *aliases = map(PAGES);

	for (size_t i = 0; i < PAGES; i += 4)
		while (try_mesh(self->race.pages + i * STRIDE, aliases + i, 0)
			       .error)
			ASSERT_EQ(EBUSY, errno);
	for (int round = 0; another_round(round); round++) {
		/* The fixture is shared memory, which the writers go on changing. */
		struct race snapshot = self->race;
		pid_t child = spawn();

		if (!child) {
			check_snapshot(&snapshot);
			_exit(0);
		}
		for (int i = 0; i < 10; i++)
			ASSERT_EQ(0, count_lost(&self->race, 0));
		ASSERT_EQ(0, reap(child));
	}
}

static void keep_releasing(struct page *pages, size_t count)
{
	for (;;) {
		commit(pages, count);
		release(pages, count);
	}
}

/* A release in the child unmaps the parent's pages at the same addresses. */
TEST(relatives_make_no_page_busy)
{
	struct page *pages = map(4);
	pid_t child = spawn();

	if (!child)
		keep_releasing(pages, 4);
	store(pages, 1);
	for (int round = 0; another_round(round); round++) {
		move(pages + 1, pages, 1);
		move(pages, pages + 1, 1);
	}
	kill(child, SIGKILL);
	EXPECT_EQ(-SIGKILL, reap(child));
	EXPECT_EQ(1, load(pages));
	EXPECT_STREQ("0", take_written(pages, 4));
}

/* Counts in a page, and in private, until the next page but one says stop. */
static void *keep_counting(void *argument)
{
	struct page *counter = argument;
	uint64_t count = 0;

	/* Sequentially consistent, as store() is. */
	for (; !load(counter + 2); count++)
		__atomic_fetch_add(counter->word, 1, __ATOMIC_SEQ_CST);
	return (void *)count;
}

TEST(a_victim_loses_no_increment)
{
	struct page *counter = map(3);
	pthread_t thread;
	void *count;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_counting, counter));
	for (int round = 0; another_round(round) || !load(counter); round++) {
		int error = try_mesh(counter + 1, counter, 1).error;

		ASSERT_TRUE(!error || error == EBUSY);
		release(counter + 1, 1);
	}
	store(counter + 2, 1);
	ASSERT_EQ(0, pthread_join(thread, &count));
	EXPECT_EQ((uint64_t)count, load(counter));
}

static void *keep_clearing_refs(void *unused)
{
	int control = open("/proc/self/clear_refs", O_WRONLY);

	while (write(control, "4", 1) == 1)
		;
	return unused;
}

/* It empties each entry for a moment, which a fault must not take for a gap. */
TEST(faults_during_clear_refs)
{
	const size_t count = 8 * CHUNK;
	struct page *pages = map_committed(count);
	unsigned int seed = 1;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_clearing_refs, NULL));
	for (int round = 0; another_round(round); round++)
		for (int i = 0; i < 100; i++)
			store(pages + rand_r(&seed) % count, 1);
	EXPECT_GT(info().faults, 0);
	EXPECT_EQ(0, pthread_cancel(thread));
}

static void *commit_all(void *pages)
{
	return (void *)(intptr_t)try_commit(pages, 256 * CHUNK).error;
}

TEST(unmap_during_a_batch)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(256 * CHUNK);
	pthread_t thread;
	void *error;

	ASSERT_EQ(0, pthread_create(&thread, NULL, commit_all, pages));
	while (info().total_pages == before)
		usleep(100);
	unmap(pages, 256 * CHUNK);
	ASSERT_EQ(0, pthread_join(thread, &error));
	EXPECT_EQ(ENXIO, (intptr_t)error);
	EXPECT_EQ(before, info().total_pages);
}

TEST_HARNESS_MAIN
