// SPDX-License-Identifier: GPL-2.0
/* Memory goes back with no call from the program. The cases wait side by side. */
#include <signal.h>

#include "harness.h"

#define SPIKE MIB(64)
/* The room that an empty heap keeps, with the program around it. */
#define SETTLED MIB(28)

/* Time is counted in ticks slept, so that a stalled machine fails nothing. */
enum { TICK_MICROSECONDS = 100000, TICKS_IN_10_SECONDS = 100 };

enum { KEPT_LENGTH = 1000 };

static enum gca_roots roots;
static void *kept;

static void spike_and_drop(void)
{
	REQUIRE(hoard(KIB(1), SPIKE) == SPIKE);
	REQUIRE(resident_bytes() >= SPIKE);
	drop_roots();
}

static void begin(void)
{
	start(roots, NULL);
	REQUIRE(!gca_root_add(arena, &kept, 1));
	build_list(arena, &kept, KEPT_LENGTH, 0);
	spike_and_drop();
}

/* A signal would cut a sleep short. */
static void await_return(size_t ticks, size_t garbage_per_tick)
{
	while (resident_bytes() > SETTLED) {
		REQUIRE(ticks--);
		REQUIRE(!usleep(TICK_MICROSECONDS));
		churn(arena, garbage_per_tick);
	}
}

static void require_heap_usable(void)
{
	REQUIRE(stats(arena).bytes_released >= SPIKE - SETTLED);
	check_route(copy_plainly);
	churn(arena, MIB(8));
	REQUIRE(list_is(kept, KEPT_LENGTH, 0));
}

/* gca_collect() would return the pages itself, so allocation has to find them. */
static void allocate_until_found_free(void)
{
	while (stats(arena).live_bytes > SPIKE / 4) {
		/* Garbage that dies old is what brings a full collection. */
		hoard(KIB(1), MIB(8));
		drop_roots();
	}
}

static void sleep_after_a_collection(void)
{
	sigset_t wanted;

	allocate_until_found_free();
	/* Taken by a thread of the library's, this would end the process. */
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGTERM);
	REQUIRE(!sigprocmask(SIG_BLOCK, &wanted, NULL));
	REQUIRE(!kill(getpid(), SIGTERM));

	await_return(TICKS_IN_10_SECONDS, 0);
	require_heap_usable();
}

static void asleep(void)
{
	begin();
	sleep_after_a_collection();
}

static void allocating_slowly(void)
{
	begin();
	allocate_until_found_free();
	await_return(TICKS_IN_10_SECONDS, KIB(64));
	require_heap_usable();
}

static void spike_and_sleep(void)
{
	spike_and_drop();
	sleep_after_a_collection();
}

/* The child has none of the threads that the library started in its parent. */
static void asleep_in_a_child(void)
{
	begin();
	allocate_until_found_free();
	require_success(start_child(spike_and_sleep));
}

/* Ten seconds to find the garbage, and ten to return it. */
static void *await_collection(void *unused)
{
	await_return((size_t)2 * TICKS_IN_10_SECONDS, 0);
	return unused;
}

static void block_holding_a_list(size_t index)
{
	void **list = gca_handle(arena, NULL);

	build_list(arena, list, KEPT_LENGTH, 1);
	advance_stage();
	gca_blocking(await_collection, NULL);
	REQUIRE(list_is(*list, KEPT_LENGTH, 1));
}

static void blocked(void)
{
	begin();
	start_threads(1, block_holding_a_list);
	block_until_stage(1);
	gca_blocking(await_collection, NULL);
	finish_threads();
	require_heap_usable();
}

static const struct {
	const char *name;
	void (*body)(void);
	enum gca_roots roots;
} cases[] = {
	{ "blocked, automatic roots", blocked, GCA_ROOTS_AUTO },
	{ "blocked, exact roots", blocked, GCA_ROOTS_EXACT },
	{ "asleep, automatic roots", asleep, GCA_ROOTS_AUTO },
	{ "asleep in a child, exact roots", asleep_in_a_child,
	  GCA_ROOTS_EXACT },
	{ "allocating slowly", allocating_slowly, GCA_ROOTS_AUTO },
};

TEST(memory_is_returned_unasked)
{
	pid_t children[COUNT_OF(cases)];
	int status;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		roots = cases[i].roots;
		children[i] = start_child(cases[i].body);
	}
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		ASSERT_EQ(children[i], waitpid(children[i], &status, 0));
		EXPECT_EQ(0, status)
		TH_LOG("%s", cases[i].name);
	}
}

TEST_HARNESS_MAIN
