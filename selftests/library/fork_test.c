// SPDX-License-Identifier: GPL-2.0
/* After fork both sides go on, and neither sees the other's writes. */
#include <fcntl.h>

#include "harness.h"

enum { TABLE = 4096, STRIDE = 100, LENGTH = 20000 };

static void *wait_for_child(void *child)
{
	int status;

	REQUIRE(waitpid(*(pid_t *)child, &status, 0) == *(pid_t *)child);
	REQUIRE(status == 0);
	return NULL;
}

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
		gca_blocking(wait_for_child, &child);
	go_on_from(key, key + 1);
	if (key % 2 == 0)
		gca_blocking(wait_for_child, &child);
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

static size_t count_inheritable_descriptors(void)
{
	size_t count = 0;

	for (int descriptor = 0; descriptor < 1024; descriptor++)
		count += fcntl(descriptor, F_GETFD) == 0;
	return count;
}

TEST(no_descriptor_survives_exec)
{
	const size_t before = count_inheritable_descriptors();

	start(GCA_ROOTS_AUTO, NULL);
	build_heap();
	ASSERT_EQ(before, count_inheritable_descriptors());
}

TEST_HARNESS_MAIN
