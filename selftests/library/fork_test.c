// SPDX-License-Identifier: GPL-2.0
/* After fork both sides go on, and neither sees the other's writes. */
#include "harness.h"

enum { TABLE = 4096, STRIDE = 100, LENGTH = 20000 };

/* Stores young nodes in the old table. */
static void write_table(uint64_t key)
{
	for (size_t i = 0; i < TABLE; i += STRIDE) {
		struct node *node = new_node(arena, key);

		((void **)root[0])[i] = node;
	}
}

static void require_heap(uint64_t key)
{
	for (size_t i = 0; i < TABLE; i += STRIDE)
		REQUIRE(node_is(((void **)root[0])[i], key));
	REQUIRE(list_is(root[1], LENGTH, 0));
}

static void build_heap(void)
{
	root[0] = gca_new_pointers(arena, TABLE);
	build_list(arena, &root[1], LENGTH, 0);
	collect(arena, GCA_FULL);
}

static void shake_thread(size_t index)
{
	shake(arena);
}

/* Writes made before the fork, and after it, must both be seen. */
static void go_on_from(uint64_t key, uint64_t own_key)
{
	collect(arena, GCA_MINOR);
	churn(arena, KIB(128));
	require_heap(key);
	write_table(own_key);
	shake(arena);
	require_heap(own_key);
}

static void fork_and_go_on(uint64_t key)
{
	pid_t child;

	write_table(key);
	child = fork();
	REQUIRE(child >= 0);
	if (!child) {
		go_on_from(key, ~key);
		start_threads(1, shake_thread);
		finish_threads();
		require_heap(~key);
		gca_arena_destroy(arena);
		_exit(EXIT_SUCCESS);
	}
	/* By turns the parent goes on beside the child, and after it. */
	if (key % 2)
		require_success(child);
	go_on_from(key, key + 1);
	if (key % 2 == 0)
		require_success(child);
	require_heap(key + 1);
}

TEST_F(modes, single_thread)
{
	build_heap();
	fork_and_go_on(0);
	fork_and_go_on(1);
}

static void stay_busy(size_t index)
{
	void **list = gca_handle(arena, NULL);

	advance_stage();
	for (uint64_t round = 0; keep_running(); round++) {
		build_list(arena, list, 2000, round);
		if (index == 0 && round % 8 == 0)
			collect(arena, GCA_MINOR + round % 3);
		REQUIRE(!gca_pin(arena, *list) && !gca_unpin(arena, *list));
		REQUIRE(list_is(*list, 2000, round));
	}
}

TEST_F(modes, beside_threads_that_allocate_and_collect)
{
	build_heap();
	start_threads(2, stay_busy);
	block_until_stage(2);
	for (uint64_t key = 0; key < 2 + scaled(10); key++)
		fork_and_go_on(key);
	finish_threads();
}

static void fork_from_thread(size_t index)
{
	REQUIRE(!gca_join(arena));
	fork_and_go_on(0);
}

/* The child has no main thread, though that one had joined. */
TEST_F(modes, from_another_thread)
{
	build_heap();
	start_threads(1, fork_from_thread);
	finish_threads();
}

static size_t inheritable;

static void require_no_more_inheritable(void)
{
	shake(arena);
	REQUIRE(count_inheritable_descriptors() == inheritable);
}

TEST(no_descriptor_survives_exec)
{
	inheritable = count_inheritable_descriptors();
	start(GCA_ROOTS_AUTO, NULL);
	build_heap();
	require_no_more_inheritable();
	/* A child may open descriptors of its own. */
	require_success(start_child(require_no_more_inheritable));
}

#define SHARED_HEAP MIB(32)

/* Reads all of the heap first, as a page counts only once it is mapped. */
static void require_heap_shared(void)
{
	collect(arena, GCA_MINOR);
	REQUIRE(count_chained() == SHARED_HEAP / KIB(1));
	REQUIRE(KIB(read_figure("/proc/self/smaps_rollup", "Private_Dirty:")) <
		SHARED_HEAP / 4);
	REQUIRE(proportional_bytes() < SHARED_HEAP / 4 * 3);
}

TEST_F(modes, heap_is_not_copied)
{
	hoard(KIB(1), SHARED_HEAP);
	collect(arena, GCA_COMPACT);
	ASSERT_GE(proportional_bytes(), SHARED_HEAP);
	require_success(start_child(require_heap_shared));
}

static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_for_fork(void)
{
	advance_stage();
	REQUIRE(!pthread_mutex_lock(&program_lock));
}

static void allocate_and_unlock(void)
{
	REQUIRE(gca_new_bytes(arena, KIB(100)));
	REQUIRE(!pthread_mutex_unlock(&program_lock));
}

static void allocate_under_lock(size_t index)
{
	REQUIRE(!pthread_mutex_lock(&program_lock));
	advance_stage();
	spin_until_stage(2);
	allocate_and_unlock();
}

TEST(handlers_older_than_the_arena_may_lock_and_allocate)
{
	set_deadline(DEADLOCK_SECONDS);
	ASSERT_EQ(0, pthread_atfork(lock_for_fork, allocate_and_unlock,
				    allocate_and_unlock));
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, allocate_under_lock);
	block_until_stage(1);
	require_success(start_child(build_heap));
	finish_threads();
}

/* Several of the segments that a thread's handles are kept in. */
enum { HANDLES = 1600 };

static void open_and_close_scopes(size_t index)
{
	advance_stage();
	while (keep_running()) {
		const gca_scope scope = gca_scope_open(arena);

		for (int i = 0; i < HANDLES; i++)
			REQUIRE(gca_handle(arena, NULL));
		gca_scope_close(arena, scope);
		gca_poll();
	}
}

static void require_separate_handles(void)
{
	void **handles[5 * HANDLES];

	for (size_t i = 0; i < COUNT_OF(handles); i++)
		handles[i] = gca_handle(arena, (void *)i);
	for (size_t i = 0; i < COUNT_OF(handles); i++)
		REQUIRE(*handles[i] == (void *)i);
}

/* The child sees the other threads' handles in whatever state they were. */
TEST(beside_threads_that_close_scopes)
{
	start(GCA_ROOTS_EXACT, NULL);
	start_threads(2, open_and_close_scopes);
	block_until_stage(2);
	for (size_t i = 0; i < scaled(200); i++)
		require_success(start_child(require_separate_handles));
	finish_threads();
}

TEST_HARNESS_MAIN
