// SPDX-License-Identifier: GPL-2.0
/* qsort, in a program that finds libc before the library, as a plug-in does. */
#include "harness.h"

/* Large enough that qsort takes its scratch space from malloc. */
enum { SORTED = 2000 };

static int compare_and_collect(const void *left, const void *right)
{
	const struct node *a = *(void *const *)left, *b = *(void *const *)right;
	const int order = (a->key < b->key) - (a->key > b->key);
	static size_t calls;

	if (++calls % 3000 == 0)
		shake(arena);
	return order;
}

TEST(comparison_collects)
{
	void **nodes;

	start(GCA_ROOTS_AUTO, NULL);
	nodes = gca_new_pointers(arena, SORTED);
	for (size_t i = 0; i < SORTED; i++)
		nodes[i] = new_sparse_node(arena, i);
	qsort(nodes, SORTED, WORD, compare_and_collect);
	for (size_t i = 0; i < SORTED; i++)
		ASSERT_TRUE(node_is(nodes[i], SORTED - 1 - i));
}

static pthread_spinlock_t gates[2];

/* Like strcmp, this comparison never leaves libc. It takes as long as we like. */
static void sort_gates(size_t index)
{
	REQUIRE(!gca_join(arena));
	advance_stage();
	qsort((void *)gates, COUNT_OF(gates), sizeof(*gates),
	      (int (*)(const void *, const void *))(
		      void (*)(void))pthread_spin_lock);
}

TEST(collection_does_not_wait_for_a_comparison_in_libc)
{
	set_deadline(DEADLOCK_SECONDS);
	start(GCA_ROOTS_AUTO, NULL);
	for (size_t i = 0; i < COUNT_OF(gates); i++)
		REQUIRE(!pthread_spin_init(&gates[i], 0) &&
			!pthread_spin_lock(&gates[i]));
	start_threads(1, sort_gates);
	block_until_stage(1);
	for (int i = 0; i < 20; i++) {
		nap();
		collect(arena, GCA_MINOR);
	}
	for (size_t i = 0; i < COUNT_OF(gates); i++)
		ASSERT_EQ(0, pthread_spin_unlock(&gates[i]));
	finish_threads();
}

TEST_HARNESS_MAIN
