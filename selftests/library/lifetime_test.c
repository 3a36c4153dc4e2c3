// SPDX-License-Identifier: GPL-2.0
/* A thread's roots hold from its first allocation to its last destructor. */
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "harness.h"
#include "planting.h"

TEST(first_allocation_needs_no_descriptor)
{
	start(GCA_ROOTS_AUTO, NULL);
	set_limit(RLIMIT_NOFILE, 0);
	hold_plants(PLANT_COUNT, require_plants_kept);
}

static NOINLINE void plant_deep_in_the_stack(void)
{
	char frame[MIB(12)];

	__asm__ volatile("" : : "r"(frame) : "memory");
	hold_plants(PLANT_COUNT, require_plants_kept);
	/* No tail call. */
	__asm__ volatile("" : : "r"(frame) : "memory");
}

TEST(stack_limit_is_raised_after_joining)
{
	set_limit(RLIMIT_STACK, MIB(8));
	start(GCA_ROOTS_AUTO, NULL);
	shake(arena);
	set_limit(RLIMIT_STACK, MIB(16));
	plant_deep_in_the_stack();
}

/* glibc keeps the first 32 in the thread's own block, and allocates for others. */
static void plant_in_keys(void)
{
	void **slots = outside(PLANT_COUNT * WORD);
	pthread_key_t key;

	for (size_t i = 0; i < PLANT_COUNT; i++) {
		REQUIRE(!pthread_key_create(&key, NULL));
		REQUIRE(!gca_root_add(arena, &slots[i], 1));
		plant(&slots[i], 1);
		REQUIRE(!pthread_setspecific(key, slots[i]));
		REQUIRE(!gca_root_remove(arena, &slots[i]));
	}
	free(slots);
	scrub_stack();
}

TEST(values_of_all_keys_are_roots)
{
	start(GCA_ROOTS_AUTO, NULL);
	plant_in_keys();
	start_threads(1, check_plants);
	block_during_check();
	finish_threads();
	require_plants_kept();
}

static __thread void *thread_plants[PLANT_COUNT];

static void linger(void *unused)
{
	spin_during_check();
}

static void plant_and_exit(size_t index)
{
	pthread_key_t key;

	plant(thread_plants, PLANT_COUNT);
	/* Made after any key of the library's, so its destructor runs later. */
	REQUIRE(!pthread_key_create(&key, linger));
	REQUIRE(!pthread_setspecific(key, &arena));
}

TEST(thread_locals_are_roots_in_destructors)
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, plant_and_exit);
	check_plants(0);
	finish_threads();
}

static jmp_buf escape;

static void *jump_out(void *unused)
{
	longjmp(escape, 1);
}

TEST_F(modes, longjmp_ends_a_blocking_region)
{
	build_list(arena, &root[0], 100, 0);
	if (!setjmp(escape))
		gca_blocking(jump_out, NULL);
	shake(arena);
	ASSERT_TRUE(list_is(root[0], 100, 0));
}

static void *wait_for_cancellation(void *unused)
{
	advance_stage();
	for (;;)
		pause();
	return unused;
}

/* Sequentially consistent, and orders nothing else. */
static atomic_bool cleanup_began;

static void allocate_in_cleanup(void *unused)
{
	cleanup_began = true;
	new_node(arena, 0);
	advance_stage();
}

static void *be_cancelled(void *blocked)
{
	REQUIRE(!gca_join(arena));
	pthread_cleanup_push(allocate_in_cleanup, NULL);
	if (blocked)
		gca_blocking(wait_for_cancellation, NULL);
	wait_for_cancellation(NULL);
	pthread_cleanup_pop(false);
	return NULL;
}

static pthread_t victim;

static void start_victim(bool blocked)
{
	const size_t stage = current_stage();

	REQUIRE(!pthread_create(&victim, NULL, be_cancelled, (void *)blocked));
	block_until_stage(stage + 1);
}

static void cancel_in_a_blocking_region(void)
{
	start_victim(true);
	REQUIRE(!pthread_cancel(victim));
	join_thread(victim);
	REQUIRE(current_stage() == 2);
}

TEST_F(modes, cancellation_ends_a_blocking_region)
{
	cancel_in_a_blocking_region();
	shake(arena);
}

static bool is_signal_pending(void)
{
	sigset_t pending;

	REQUIRE(!sigpending(&pending));
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&pending, number) == 1)
			return true;
	return false;
}

/* Keeps a stop from ending, by blocking its signal, and cancels meanwhile. */
static void cancel_during_a_stop(size_t index)
{
	/* For the victim to take a signal. Too short only makes the test lenient. */
	enum { PATIENCE_MICROSECONDS = 100000 };
	sigset_t all, usual;

	REQUIRE(!gca_join(arena));
	sigfillset(&all);
	REQUIRE(!pthread_sigmask(SIG_BLOCK, &all, &usual));
	cleanup_began = false;
	advance_stage();
	while (!is_signal_pending())
		nap();
	usleep(PATIENCE_MICROSECONDS);
	REQUIRE(!pthread_cancel(victim));
	usleep(PATIENCE_MICROSECONDS);
	REQUIRE(!cleanup_began);
	REQUIRE(!pthread_sigmask(SIG_SETMASK, &usual, NULL));
}

TEST(cancelled_thread_stays_stopped)
{
	set_deadline(DEADLOCK_SECONDS);
	start(GCA_ROOTS_AUTO, NULL);
	/* The first cancellation loads a library, which a stop would hold up. */
	cancel_in_a_blocking_region();
	start_victim(false);
	start_threads(1, cancel_during_a_stop);
	block_until_stage(4);
	collect(arena, GCA_FULL);
	finish_threads();
	join_thread(victim);
	REQUIRE(cleanup_began);
}

TEST_HARNESS_MAIN
