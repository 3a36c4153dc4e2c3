// SPDX-License-Identifier: GPL-2.0
/* Registering, stopping and joining threads. */
#include <semaphore.h>

#include "harness.h"

static sem_t ready, go;
static bool finished;
static uint64_t progress;

static pthread_t spawn(void *(*start)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(!GC_pthread_create(&thread, NULL, start, argument));
	return thread;
}

static void *join(pthread_t thread)
{
	void *result;

	REQUIRE(!GC_pthread_join(thread, &result));
	return result;
}

static void *await(void *semaphore)
{
	while (sem_wait(semaphore))
		REQUIRE(errno == EINTR);
	return NULL;
}

static void *check_argument(void *argument)
{
	GC_hidden_pointer volatile hidden = GC_HIDE_POINTER(argument);

	await(&go);
	REQUIRE(count_intact(GC_REVEAL_POINTER(hidden)) == MANY);
	return NULL;
}

static void *new_table(void *unused)
{
	void **table = GC_malloc(MANY * WORD);

	plant(table);
	return table;
}

static NOINLINE pthread_t spawn_with_table(void)
{
	return spawn(check_argument, new_table(NULL));
}

TEST_F(gc, an_argument_is_a_root)
{
	pthread_t thread = spawn_with_table();

	churn_through_minors();
	collect_full();
	sem_post(&go);
	join(thread);
}

static void await_lone_thread(pid_t *id)
{
	await(&ready);
	while (!tgkill(getpid(), *id, 0))
		usleep(1000);
}

static void *return_table(void *id)
{
	*(pid_t *)id = gettid();
	sem_post(&ready);
	return new_table(NULL);
}

static void *exit_with_table(void *id)
{
	GC_pthread_exit(return_table(id));
}

static NOINLINE void **join_and_watch(pthread_t thread)
{
	void **table = join(thread);

	REQUIRE(count_intact(table) == MANY);
	return watch(table);
}

TEST_F(gc, a_result_is_a_root_until_the_join)
{
	void *(*const starts[])(void *) = { return_table, exit_with_table };

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		pid_t id;
		pthread_t thread = spawn(starts[i], &id);
		void **links;

		await_lone_thread(&id);
		churn_through_minors();
		collect_full();
		links = join_and_watch(thread);
		collect_full();
		ASSERT_GE(count_cleared(links), MANY - STALE);
	}
}

static void **watched_result;

static void *return_watched(void *id)
{
	void **table = return_table(id);

	watched_result = watch(table);
	return table;
}

TEST_F(gc, or_until_the_thread_is_detached)
{
	pid_t id;
	pthread_t thread = spawn(return_watched, &id);

	await_lone_thread(&id);
	ASSERT_EQ(0, GC_pthread_detach(thread));
	collect_full();
	ASSERT_GE(count_cleared(watched_result), MANY - STALE);
}

static void *hold_cells(void *unused)
{
	void *local[MANY];

	plant(local);
	sem_post(&ready);
	/* Relaxed: each is the only thing that its reader looks at. */
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED))
		__atomic_add_fetch(&progress, 1, __ATOMIC_RELAXED);
	REQUIRE(count_intact(local) == MANY);
	return NULL;
}

static void collect_beside(pthread_t thread)
{
	await(&ready);
	churn_through_minors();
	collect_full();
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	sem_post(&go);
	join(thread);
}

static void *register_and_hold(struct GC_stack_base *base, void *unused)
{
	struct GC_stack_base whole;

	REQUIRE(GC_get_stack_base(&whole) == GC_SUCCESS);
	REQUIRE(whole.mem_base > base->mem_base);
	REQUIRE(!GC_thread_is_registered());
	REQUIRE(GC_register_my_thread(base) == GC_SUCCESS);
	REQUIRE(GC_register_my_thread(base) == GC_DUPLICATE);
	hold_cells(NULL);
	REQUIRE(GC_unregister_my_thread() == GC_SUCCESS);
	REQUIRE(!GC_thread_is_registered());
	return NULL;
}

static void *start_foreign(void *unused)
{
	return GC_call_with_stack_base(register_and_hold, NULL);
}

TEST_F(gc, a_foreign_thread_registers_itself)
{
	pthread_t thread;

	GC_allow_register_threads();
	ASSERT_EQ(0, pthread_create(&thread, NULL, start_foreign, NULL));
	collect_beside(thread);
}

static void *block_all_and_hold(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	sigdelset(&all, GC_get_suspend_signal());
	sigdelset(&all, GC_get_thr_restart_signal());
	REQUIRE(!pthread_sigmask(SIG_SETMASK, &all, NULL));
	sigfillset(&all);
	REQUIRE(!GC_pthread_sigmask(SIG_BLOCK, &all, NULL));
	return hold_cells(NULL);
}

TEST_F(gc, the_reported_signals_are_enough_to_stop_a_thread)
{
	set_deadline(DEADLOCK_SECONDS);
	ASSERT_EQ(SIGPWR, GC_get_suspend_signal());
	ASSERT_GT(GC_get_thr_restart_signal(), 0);
	collect_beside(spawn(block_all_and_hold, NULL));
}

TEST(the_client_may_choose_the_signal)
{
	set_deadline(DEADLOCK_SECONDS);
	GC_set_suspend_signal(SIGUSR2);
	start_logged();
	GC_set_suspend_signal(SIGUSR1);
	ASSERT_EQ(SIGUSR2, GC_get_suspend_signal());
	ASSERT_EQ(SIG_DFL, signal(SIGPWR, SIG_DFL));
	collect_beside(spawn(block_all_and_hold, NULL));
}

/* No signal may interrupt the wait. */
static void *wait_undisturbed(void *unused)
{
	const struct timespec far = { time(NULL) + TEST_TIMEOUT_DEFAULT, 0 };

	sem_post(&ready);
	REQUIRE(!sem_timedwait(&go, &far));
	return NULL;
}

static void *hold_and_block(void *call)
{
	void *local[MANY];

	plant(local);
	GC_do_blocking((GC_fn_type)call, NULL);
	REQUIRE(count_intact(local) == MANY);
	return NULL;
}

static void *reenter(void *unused)
{
	GC_free(GC_malloc_uncollectable(1));
	REQUIRE(!GC_get_non_gc_bytes());
	return GC_call_with_gc_active(hold_and_block, wait_undisturbed);
}

TEST_F(gc, blocking_regions_nest_with_active_ones)
{
	collect_beside(spawn(hold_and_block, reenter));
}

TEST_F(gc, a_waiting_thread_can_be_cancelled)
{
	pthread_t thread = spawn(hold_and_block, wait_undisturbed);

	await(&ready);
	ASSERT_EQ(0, GC_pthread_cancel(thread));
	ASSERT_EQ(PTHREAD_CANCELED, join(thread));
	collect_full();
}

static bool others_stand_still(void)
{
	uint64_t before = __atomic_load_n(&progress, __ATOMIC_RELAXED);

	usleep(2000);
	return __atomic_load_n(&progress, __ATOMIC_RELAXED) == before;
}

static size_t calls;

static struct GC_ms_entry *mark_if_still(GC_word *object,
					 struct GC_ms_entry *top,
					 struct GC_ms_entry *limit,
					 GC_word unused)
{
	REQUIRE(others_stand_still());
	calls++;
	return top;
}

TEST_F(gc, the_world_stops_for_mark_procedures_and_on_request)
{
	void *marked = GC_generic_malloc(1, new_marked_kind(mark_if_still));
	pthread_t thread = spawn(hold_cells, NULL);

	await(&ready);
	GC_stop_world_external();
	ASSERT_TRUE(others_stand_still());
	GC_start_world_external();
	sem_post(&ready);
	collect_beside(thread);
	ASSERT_GE(calls, collection_count());
	GC_reachable_here(marked);
}

static struct GC_ms_entry *mark_on_first_thread(GC_word *object,
						struct GC_ms_entry *top,
						struct GC_ms_entry *limit,
						GC_word unused)
{
	REQUIRE(gettid() == getpid());
	calls++;
	return top;
}

TEST_F(gc, without_threads_mark_procedures_run_one_at_a_time)
{
	const size_t count = scaled(100000);
	int kind = new_marked_kind(mark_on_first_thread);
	void **table = GC_malloc(count * WORD);

	for (size_t i = 0; i < count; i++)
		table[i] = GC_generic_malloc(100, kind);
	for (size_t round = 0; round < 3; round++)
		collect_full();
	ASSERT_GE(calls, 3 * count);
	ASSERT_EQ(0, GC_get_parallel());
	GC_reachable_here(table);
}

TEST(with_them_there_are_as_many_markers_as_allowed)
{
	cpu_set_t cpus;

	ASSERT_EQ(0, sched_getaffinity(0, sizeof(cpus), &cpus));
	GC_set_markers_count(2);
	new_marked_kind(mark_on_first_thread);
	GC_start_mark_threads();
	ASSERT_EQ(CPU_COUNT(&cpus) > 1, GC_get_parallel());
}

static void *collect_until_finished(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED))
		GC_gcollect();
	return NULL;
}

static void *require_no_collection(void *unused)
{
	GC_word before = GC_get_gc_no();

	usleep(500);
	REQUIRE(GC_get_gc_no() == before && GC_get_total_bytes());
	return NULL;
}

TEST_F(gc, the_lock_and_disabling_hold_off_other_threads_collections)
{
	pthread_t thread = spawn(collect_until_finished, NULL);

	while (GC_get_gc_no() < 50) {
		GC_call_with_alloc_lock(require_no_collection, NULL);
		GC_disable();
		require_no_collection(NULL);
		GC_enable();
		usleep(500);
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	join(thread);
}

TEST_HARNESS_MAIN
