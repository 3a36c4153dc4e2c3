// SPDX-License-Identifier: GPL-2.0
/*
 * Threads make random calls on neighbouring slices of the same mappings. Each
 * also forks children, which carry on with threads of their own.
 *
 * GCARENA_MODEL_SEED and GCARENA_MODEL_STEPS choose another or a longer run. The
 * steps are those of the first process; its descendants take more.
 */
#include <pthread.h>
#include <sys/param.h>

#include "kselftest_harness.h"
#include "shadow.h"

#define THREADS 3
#define PAGES (THREADS * SLICE_PAGES)
#define STEPS 6000
#define CHILD_STEPS 300
#define FORK_ONE_IN 500
/* A fork costs as much as a thousand steps, so long runs have them further apart. */
#define MOST_FORKS 200
#define GENERATIONS 3

static struct slice slices[THREADS];
static long steps_of_process;
static int generation = 1;

static void run_threads(void);

static void finish_child(pid_t child)
{
	REQUIRE(!child || reap(child) == 0);
}

/* Only the forking thread's shadow is sure to match. */
static void be_child(const struct slice *inherited)
{
	unsigned int seed = inherited->seed;

	for (int i = 0; i < THREADS; i++) {
		if (slices + i != inherited)
			slice_reset(slices + i);
		slices[i].seed = ~seed + i;
	}
	generation++;
	steps_of_process = CHILD_STEPS;
	run_threads();
	_exit(0);
}

static void *run_slice(void *argument)
{
	struct slice *slice = argument;
	const long fork_one_in =
		MAX(FORK_ONE_IN, steps_of_process / MOST_FORKS);
	pid_t child = 0;

	for (long step = 0; step < steps_of_process; step += THREADS) {
		slice_step(slice);
		if (generation == GENERATIONS || below(slice, fork_one_in))
			continue;
		finish_child(child);
		child = spawn();
		if (!child)
			be_child(slice);
	}
	finish_child(child);
	slice_check(slice);
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_create(threads + i, NULL, run_slice,
					slices + i));
	for (int i = 0; i < THREADS; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

static long setting(const char *name, long otherwise)
{
	const char *text = getenv(name);

	return text ? atol(text) : otherwise;
}

FIXTURE(model)
{
	uint64_t before;
};

FIXTURE_SETUP(model)
{
	struct page *aligned = map(PAGES), *skewed = map_skewed(PAGES, 333);

	self->before = info().total_pages;
	steps_of_process = setting("GCARENA_MODEL_STEPS", STEPS);
	for (int i = 0; i < THREADS; i++) {
		slices[i].pages[0] = aligned + i * SLICE_PAGES;
		slices[i].pages[1] = skewed + i * SLICE_PAGES;
		slices[i].seed = setting("GCARENA_MODEL_SEED", 1) * THREADS + i;
	}
}

FIXTURE_TEARDOWN(model)
{
	for (int i = 0; i < MAPPINGS; i++)
		unmap(slices[0].pages[i], PAGES);
	EXPECT_EQ(self->before, info().total_pages);
}

/* The runner has a shorter deadline; this one is for long runs. */
TEST_F_TIMEOUT(model, matches_the_shadow, 6 * 3600)
{
	uint64_t frames = 0;

	run_threads();
	for (int i = 0; i < THREADS; i++)
		frames += slices[i].frames;
	EXPECT_EQ(self->before + frames, info().total_pages);
	EXPECT_GT(info().meshed, 0);
}

TEST_HARNESS_MAIN
