// SPDX-License-Identifier: GPL-2.0
/*
 * Random operations on two mappings, checked against a shadow copy. Forked
 * children carry on with operations of their own while their parent does.
 *
 * GCARENA_MODEL_SEED and GCARENA_MODEL_STEPS choose another or a longer run.
 */
#include <sys/mman.h>
#include <sys/uio.h>

#include "device.h"
#include "kselftest_harness.h"

#define PAGES (3 * CHUNK + 100)
#define STEPS 8000
#define CHILD_STEPS 150
#define GENERATIONS 3

struct shadow {
	uint64_t value;
	bool backed, dirty;
};

struct run {
	struct page *pages;
	struct shadow *shadow;
	size_t count;
};

static struct page *mappings[2];
static struct shadow shadows[2][PAGES];
static unsigned int seed;
static pid_t child;

static size_t below(size_t limit)
{
	return rand_r(&seed) % limit;
}

static struct run run_of(size_t count)
{
	size_t mapping = below(2), first = below(PAGES - count + 1);

	return (struct run){ mappings[mapping] + first,
			     shadows[mapping] + first, count };
}

/* Mostly short, so that memory stays sparse and chunks come and go. */
static struct run random_run(size_t long_one_in)
{
	return run_of(1 + below(below(long_one_in) ? 12 : PAGES));
}

static void note_write(struct run run, uint64_t value)
{
	*run.shadow = (struct shadow){ value, .backed = true, .dirty = true };
}

static void do_store(void)
{
	struct run run = run_of(1);

	note_write(run, seed);
	store(run.pages, seed);
}

static void do_remote_store(void)
{
	struct run run = run_of(1);
	struct iovec from = { &run.shadow->value, sizeof(uint64_t) };
	struct iovec to = { run.pages, sizeof(uint64_t) };

	note_write(run, seed);
	REQUIRE(process_vm_writev(getpid(), &from, 1, &to, 1, 0) > 0);
}

static void check_values(struct run run)
{
	for (size_t i = 0; i < run.count; i++) {
		REQUIRE(load(run.pages + i) == run.shadow[i].value);
		run.shadow[i].backed = true;
	}
}

static void do_load(void)
{
	check_values(run_of(1 + below(8)));
}

static void do_commit(void)
{
	struct run run = random_run(60);

	commit(run.pages, run.count);
	for (size_t i = 0; i < run.count; i++)
		run.shadow[i].backed = true;
}

static void do_release(void)
{
	struct run run = random_run(40);

	release(run.pages, run.count);
	memset(run.shadow, 0, run.count * sizeof(*run.shadow));
}

static void do_zap(void)
{
	struct run run = random_run(10);

	REQUIRE(!madvise(run.pages, run.count * PAGE, MADV_DONTNEED));
}

static void do_move(void)
{
	struct run from = random_run(15), to = run_of(from.count);
	struct outcome outcome = try_move(to.pages, from.pages, from.count);
	size_t bytes = outcome.done * sizeof(*from.shadow);

	if (from.pages < to.pages + to.count &&
	    to.pages < from.pages + from.count)
		REQUIRE(outcome.error == EINVAL && !outcome.done);
	else
		REQUIRE(!outcome.error && outcome.done == from.count);
	memcpy(to.shadow, from.shadow, bytes);
	memset(from.shadow, 0, bytes);
}

static void check_dirt(struct run run, uint32_t flags)
{
	uint64_t bitmap[PAGES / 64 + 1];

	harvest(run.pages, run.count, flags, bitmap);
	for (size_t i = 0; i < run.count; i++) {
		REQUIRE(bit(bitmap, i) == run.shadow[i].dirty);
		run.shadow[i].dirty &= flags == GCARENA_HARVEST_KEEP;
	}
}

static void do_harvest(void)
{
	check_dirt(random_run(2), below(3) ? GCARENA_HARVEST_KEEP : 0);
}

static void check_everything(void)
{
	for (int i = 0; i < 2; i++) {
		check_dirt((struct run){ mappings[i], shadows[i], PAGES }, 0);
		for (size_t page = 0; page < PAGES; page++)
			if (shadows[i][page].backed)
				REQUIRE(load(mappings[i] + page) ==
					shadows[i][page].value);
	}
}

static void finish_child(void)
{
	REQUIRE(!child || reap(child) == 0);
	child = 0;
}

static void run_model(long steps, int generation)
{
	static void (*const operations[])(void) = {
		do_store,   do_store,	do_remote_store, do_load,
		do_commit,  do_release, do_zap,		 do_move,
		do_harvest, do_harvest, do_harvest,
	};

	for (long step = 0; step < steps; step++) {
		operations[below(ARRAY_SIZE(operations))]();
		if (generation == GENERATIONS || below(400))
			continue;
		finish_child();
		child = spawn();
		if (child)
			continue;
		seed = ~seed;
		generation++;
		step = 0;
		steps = CHILD_STEPS;
	}
	finish_child();
	check_everything();
	if (generation > 1)
		_exit(0);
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
	self->before = info().total_pages;
	seed = setting("GCARENA_MODEL_SEED", 1);
	mappings[0] = map(PAGES);
	mappings[1] = map_skewed(PAGES, 333);
}

FIXTURE_TEARDOWN(model)
{
	unmap(mappings[0], PAGES);
	unmap(mappings[1], PAGES);
	EXPECT_EQ(self->before, info().total_pages);
}

/* The runner has a shorter deadline; this one is for long runs by hand. */
TEST_F_TIMEOUT(model, matches_the_shadow, 3600)
{
	uint64_t backed = 0;

	run_model(setting("GCARENA_MODEL_STEPS", STEPS), 1);
	for (size_t page = 0; page < PAGES; page++)
		backed += shadows[0][page].backed + shadows[1][page].backed;
	EXPECT_EQ(self->before + backed, info().total_pages);
}

TEST_HARNESS_MAIN
