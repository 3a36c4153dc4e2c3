// SPDX-License-Identifier: GPL-2.0
/* Joining, leaving, polling and blocking, in one arena and in several. */
#include <poll.h>

#include "harness.h"

enum { LENGTH = 200 };

static void build_and_check_lists(gca_arena *heap, size_t index, size_t rounds)
{
	const gca_scope scope = gca_scope_open(heap);
	void **list = gca_handle(heap, NULL);

	for (size_t round = 0; round < rounds; round++) {
		build_list(heap, list, LENGTH, index + round);
		churn(heap, KIB(16));
		if ((index + round) % 16 == 0)
			collect(heap, GCA_MINOR + round % 3);
		REQUIRE(list_is(*list, LENGTH, index + round));
	}
	gca_scope_close(heap, scope);
}

enum { CROWD = 64 };

static void crowd_member(size_t index)
{
	build_list(arena, &root[index], LENGTH, index);
	advance_stage();
	block_until_stage(CROWD);
	build_and_check_lists(arena, index, 1 + scaled(8));
}

TEST_F(modes, many_threads)
{
	start_threads(CROWD, crowd_member);
	finish_threads();
	shake(arena);
	for (size_t i = 0; i < CROWD; i++)
		ASSERT_TRUE(list_is(root[i], LENGTH, i));
}

static void exit_holding_a_handle(size_t index)
{
	build_list(arena, gca_handle(arena, NULL), LENGTH, index);
	if (index == 0)
		collect(arena, GCA_MINOR);
	if (index % 2)
		pthread_exit(NULL);
}

TEST_F(modes, exiting_leaves)
{
	for (size_t round = 0; round < scaled(200); round++) {
		start_threads(4, exit_holding_a_handle);
		finish_threads();
	}
	collect(arena, GCA_COMPACT);
	EXPECT_LE(stats(arena).live_bytes, LENGTH * NODE);
	EXPECT_LE(stats(arena).heap_bytes, MIB(2));
}

static void allocate_in_destructor(void *unused)
{
	build_list(arena, &root[0], LENGTH, 0);
}

static void exit_through_destructor(size_t index)
{
	pthread_key_t key;

	churn(arena, NODE);
	REQUIRE(!pthread_key_create(&key, allocate_in_destructor));
	REQUIRE(!pthread_setspecific(key, &arena));
}

/* It may run after the library's own, and so join the thread again. */
TEST_F(modes, thread_destructors_may_allocate)
{
	start_threads(1, exit_through_destructor);
	finish_threads();
	shake(arena);
	ASSERT_TRUE(list_is(root[0], LENGTH, 0));
}

/* Sleeps outside the library, and requires that no signal cuts it short. */
static void *sleep_undisturbed(void *stage)
{
	advance_stage();
	while (current_stage() < *(size_t *)stage)
		REQUIRE(poll(NULL, 0, 5) == 0);
	return stage;
}

static void disturb_sleeper(void)
{
	block_until_stage(1);
	for (int i = 0; i < 5; i++)
		shake(arena);
}

static void leave_and_return(size_t index)
{
	REQUIRE(!gca_join(arena) && !gca_join(arena));
	build_list(arena, gca_handle(arena, NULL), LENGTH, 0);
	gca_leave(arena);
	gca_leave(arena);
	sleep_undisturbed(&(size_t){ 2 });
	build_and_check_lists(arena, 0, 3);
}

TEST_F(modes, thread_that_left_is_neither_awaited_nor_signalled)
{
	start_threads(1, leave_and_return);
	disturb_sleeper();
	ASSERT_EQ(0, live_bytes(arena) / (LENGTH * NODE));
	advance_stage();
	finish_threads();
}

static void block_holding_a_handle(size_t index)
{
	void **list = gca_handle(arena, NULL);
	size_t stage = 2;

	build_list(arena, list, LENGTH, 0);
	REQUIRE(gca_blocking(sleep_undisturbed, &stage) == &stage);
	REQUIRE(list_is(*list, LENGTH, 0));
}

TEST_F(modes, blocked_thread_is_neither_awaited_nor_signalled)
{
	start_threads(1, block_holding_a_handle);
	disturb_sleeper();
	advance_stage();
	finish_threads();
}

static void sleep_in_another_arena(size_t index)
{
	churn(create_arena(GCA_ROOTS_AUTO, NULL), NODE);
	sleep_undisturbed(&(size_t){ 2 });
}

TEST_F(modes, threads_of_other_arenas_are_left_alone)
{
	start_threads(1, sleep_in_another_arena);
	disturb_sleeper();
	advance_stage();
	finish_threads();
}

static void *require_no_allocation(void *nested)
{
	if (nested)
		gca_blocking(require_no_allocation, NULL);
	REQUIRE(FAILS(gca_new(arena, &node_type), NULL, EPERM));
	REQUIRE(FAILS(gca_new_array(arena, &node_type, 2), NULL, EPERM));
	REQUIRE(FAILS(gca_new_pointers(arena, 2), NULL, EPERM));
	REQUIRE(FAILS(gca_new_bytes(arena, MIB(1)), NULL, EPERM));
	REQUIRE(FAILS(gca_resize(arena, NULL, &gca_bytes, 1), NULL, EPERM));
	errno = EDOM;
	return NULL;
}

TEST_F(modes, blocking_region_cannot_allocate)
{
	/* Before the thread has joined, and when it has slots at hand. */
	for (int round = 0; round < 2; round++) {
		gca_blocking(require_no_allocation, &round);
		ASSERT_EQ(EDOM, errno);
		churn(arena, NODE);
		ASSERT_NE(NULL, gca_new_pointers(arena, 2));
	}
}

static void *do_nothing(void *unused)
{
	return NULL;
}

/* Between two collection points under exact roots, nothing moves. */
static void pass_collection_points(size_t index)
{
	void **list = gca_handle(arena, NULL);

	advance_stage();
	for (size_t round = 0; keep_running(); round++) {
		const struct node *head;

		if (round % 64 == 0)
			build_list(arena, list, 8, round / 64);
		head = *list;
		for (int i = 0; i < 20; i++)
			REQUIRE(list_is(head, 8, round / 64));
		if (index)
			gca_blocking(do_nothing, NULL);
		else
			gca_poll();
	}
}

TEST_F(modes, polling_and_blocking_race_with_collections)
{
	start_threads(2, pass_collection_points);
	block_until_stage(2);
	collect_beside_threads(scaled(200), 2);
}

static void dawdle_then_poll(size_t index)
{
	const struct node *node = new_sparse_node(arena, 1);

	advance_stage();
	usleep(50000);
	REQUIRE(current_stage() == 1 && node_is(node, 1));
	while (keep_running())
		gca_poll();
}

TEST(exact_collection_waits_for_a_poll)
{
	start(GCA_ROOTS_EXACT, NULL);
	gca_poll();
	start_threads(1, dawdle_then_poll);
	block_until_stage(1);
	ASSERT_EQ(0, live_bytes(arena));
	advance_stage();
	finish_threads();
}

static void *check_argument(void *list)
{
	block_until_stage(1);
	REQUIRE(list_is(list, LENGTH, 0));
	return &arena;
}

TEST_F(exact, created_thread_keeps_its_argument)
{
	pthread_t threads[8];

	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		build_list(arena, &root[0], LENGTH, 0);
		ASSERT_EQ(0, gca_thread_create(arena, &threads[i], NULL,
					       check_argument, root[0]));
		root[0] = NULL;
		collect(arena, GCA_COMPACT);
	}
	shake(arena);
	advance_stage();
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
	ASSERT_EQ(0, live_bytes(arena));
}

TEST(thread_creation_reports_as_pthread_create_does)
{
	pthread_attr_t impossible;
	pthread_t thread;
	void *result;

	start(GCA_ROOTS_EXACT, NULL);
	ASSERT_EQ(0, gca_thread_create(arena, &thread, NULL, sleep_undisturbed,
				       &(size_t){ 0 }));
	ASSERT_EQ(0, pthread_join(thread, &result));
	ASSERT_NE(NULL, result);

	pthread_attr_init(&impossible);
	ASSERT_EQ(0, pthread_attr_setstacksize(&impossible, 1UL << 47));
	ASSERT_EQ(EAGAIN, gca_thread_create(arena, &thread, &impossible,
					    do_nothing, new_node(arena, 0)));
	ASSERT_EQ(0, live_bytes(arena));
}

static gca_arena *heaps[4];

/* Each thread uses all arenas but one, in an order of its own. */
static void use_several_arenas(size_t index)
{
	uint64_t random = index << 32;

	for (size_t round = 0; round < scaled(400); round++) {
		size_t which = index + 1 + random_below(&random, 3);
		gca_arena *heap = heaps[which % COUNT_OF(heaps)];

		build_and_check_lists(heap, index + round, 2);
		if (round % 8 == 7)
			gca_leave(heap);
	}
}

TEST(arenas_of_both_modes_share_threads)
{
	for (size_t i = 0; i < COUNT_OF(heaps); i++)
		heaps[i] = create_arena(
			i % 2 ? GCA_ROOTS_AUTO : GCA_ROOTS_EXACT, NULL);
	start_threads(6, use_several_arenas);
	finish_threads();
	for (size_t i = 0; i < COUNT_OF(heaps); i++)
		ASSERT_GT(collections(heaps[i]), 0);
}

static void outlive_the_arena(size_t index)
{
	churn(arena, NODE);
	advance_stage();
	block_until_stage(3);
	if (index)
		build_and_check_lists(arena, 0, 3);
}

/* The new arena may well have the old one's address. */
TEST_F(modes, arena_is_destroyed_before_its_threads_exit)
{
	start_threads(2, outlive_the_arena);
	block_until_stage(2);
	gca_arena_destroy(arena);
	start(variant->roots, NULL);
	advance_stage();
	finish_threads();
	ASSERT_GT(collections(arena), 0);
}

TEST_HARNESS_MAIN
