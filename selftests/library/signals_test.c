// SPDX-License-Identifier: GPL-2.0
/* Stopping threads gets along with the program's own use of signals. */
#include <signal.h>

#include "harness.h"
#include "planting.h"

static void hold_and_wait(size_t index)
{
	hold_plants(PLANT_COUNT / 2, spin_during_check);
}

static void start_with_signals_blocked(void)
{
	sigset_t all;

	sigfillset(&all);
	REQUIRE(!sigprocmask(SIG_SETMASK, &all, NULL));
	start(GCA_ROOTS_AUTO, NULL);
}

TEST(main_thread_starts_with_all_blocked)
{
	start_with_signals_blocked();
	start_threads(1, check_plants);
	hold_and_wait(0);
	finish_threads();
}

TEST(new_thread_starts_with_all_blocked)
{
	start_with_signals_blocked();
	start_threads(1, hold_and_wait);
	check_plants(0);
	finish_threads();
}

/* Taken by any other thread, the signal would end the process. */
TEST_F(modes, collector_threads_take_no_signals)
{
	sigset_t wanted;

	build_list(arena, &root[0], MIB(16) / NODE, 0);
	collect(arena, GCA_FULL);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGTERM);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &wanted, NULL));
	ASSERT_EQ(0, kill(getpid(), SIGTERM));
	collect(arena, GCA_FULL);
	ASSERT_EQ(SIGTERM, sigwaitinfo(&wanted, NULL));
}

static int pipe_ends[2];

static void read_while_joined(size_t index)
{
	char byte;

	REQUIRE(!gca_join(arena));
	advance_stage();
	REQUIRE(read(pipe_ends[0], &byte, 1) == 1);
}

static void watch_errno(size_t index)
{
	REQUIRE(!gca_join(arena));
	advance_stage();
	errno = EDOM;
	while (keep_running())
		REQUIRE(errno == EDOM);
}

TEST(interrupted_calls_restart)
{
	start(GCA_ROOTS_AUTO, NULL);
	ASSERT_EQ(0, pipe(pipe_ends));
	start_threads(1, read_while_joined);
	block_until_stage(1);
	for (int i = 0; i < 20; i++) {
		nap();
		collect(arena, GCA_FULL);
	}
	ASSERT_EQ(1, write(pipe_ends[1], "x", 1));
	finish_threads();
}

TEST(stops_keep_errno)
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, watch_errno);
	block_until_stage(1);
	collect_beside_threads(20, 2);
}

static void (*in_handler)(void);

static void hold_in_handler(int number)
{
	hold_plants(PLANT_COUNT / 2, in_handler);
}

static void raise_on_alternate_stack(void)
{
	const stack_t stack = { .ss_sp = outside(KIB(256)),
				.ss_size = KIB(256) };
	const struct sigaction action = { .sa_handler = hold_in_handler,
					  .sa_flags = SA_ONSTACK };

	REQUIRE(!sigaltstack(&stack, NULL));
	REQUIRE(!sigaction(SIGUSR1, &action, NULL));
	REQUIRE(!raise(SIGUSR1));
}

static void hold_on_both_stacks(size_t index)
{
	hold_plants(PLANT_COUNT / 2, raise_on_alternate_stack);
}

static void check_from_another_thread(void (*wait)(void))
{
	start(GCA_ROOTS_AUTO, NULL);
	in_handler = wait;
	start_threads(1, hold_on_both_stacks);
	check_plants(0);
	finish_threads();
}

TEST(handler_on_an_alternate_stack_is_stopped)
{
	check_from_another_thread(spin_during_check);
}

TEST(handler_on_an_alternate_stack_blocks)
{
	check_from_another_thread(block_during_check);
}

TEST(handler_on_an_alternate_stack_collects)
{
	start(GCA_ROOTS_AUTO, NULL);
	in_handler = require_plants_kept;
	hold_on_both_stacks(0);
}

TEST(joining_again_unblocks_the_stop_signal)
{
	sigset_t all, now;
	int unblocked = 0;

	start(GCA_ROOTS_AUTO, NULL);
	ASSERT_EQ(0, gca_join(arena));
	gca_leave(arena);
	sigfillset(&all);
	ASSERT_EQ(0, pthread_sigmask(SIG_SETMASK, &all, NULL));
	ASSERT_EQ(0, gca_join(arena));
	ASSERT_EQ(0, pthread_sigmask(SIG_SETMASK, NULL, &now));
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		unblocked += !sigismember(&now, number);
	ASSERT_EQ(1, unblocked);
}

TEST_HARNESS_MAIN
