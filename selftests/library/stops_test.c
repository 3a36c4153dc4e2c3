// SPDX-License-Identifier: GPL-2.0
/* Under automatic roots a collection may find a thread in mid-operation. */
#include <link.h>
#include <malloc.h>

#include "harness.h"

/* Enough stops for many to fall inside each operation. */
static void race_collections_with(size_t threads, void (*work)(size_t index))
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(threads, work);
	block_until_stage(threads);
	collect_beside_threads(150, 4);
}

/* Little but the inline path runs here. A slot handed out twice would show. */
static void allocate_flat_out(size_t index)
{
	struct node *recent[64] = { 0 };

	advance_stage();
	for (uint64_t key = 0; key % COUNT_OF(recent) || keep_running();
	     key++) {
		struct node **slot = &recent[key % COUNT_OF(recent)];
		struct node *node = gca_new(arena, &node_type);

		REQUIRE(node && !node->key && !node->item);
		node->key = key;
		node->item = gca_new_pointers(arena, 1);
		*(void **)node->item = node;
		REQUIRE(!*slot || ((*slot)->key == key - COUNT_OF(recent) &&
				   *(void **)(*slot)->item == *slot));
		*slot = node;
	}
}

TEST(in_the_allocation_fast_path)
{
	race_collections_with(2, allocate_flat_out);
}

static void **new_node_array(size_t count)
{
	void *array = gca_new_pointers(arena, count);

	for (size_t i = 0; i < count; i++)
		store_node(&array, i);
	return array;
}

/* Swaps some nodes for young twins, which the next collection will move. */
static void renew_some(void **nodes, size_t count, uint64_t *random)
{
	for (int i = 0; i < 4; i++) {
		const size_t at = random_below(random, count);

		nodes[at] =
			new_sparse_node(arena, ((struct node *)nodes[at])->key);
	}
}

static void require_sequence(void *const *nodes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		REQUIRE(node_is(nodes[i], i));
}

/* libc copies these by registers, by vector loops and by string instructions. */
static const size_t copy_counts[] = { 31, 250, 6000 };

static void move_pointers(size_t index)
{
	const size_t count = copy_counts[index], size = (count - 1) * WORD;
	void **nodes = new_node_array(count);
	void **spare = gca_new_pointers(arena, count);
	uint64_t random = index;

	advance_stage();
	while (keep_running()) {
		renew_some(nodes, count, &random);
		for (int i = 0; i < 16; i++) {
			void *end = nodes[0];

			memmove(nodes, nodes + 1, size);
			nodes[count - 1] = end;
			memcpy(spare, nodes, size + WORD);
			memset(nodes, 0, size + WORD);
			memmove(spare + 1, spare, size);
			spare[0] = end;
			memcpy(nodes, spare, size + WORD);
			memset(spare, 0, size + WORD);
		}
		require_sequence(nodes, count);
	}
}

TEST(in_memmove_of_pointers)
{
	race_collections_with(COUNT_OF(copy_counts), move_pointers);
}

/* Large enough that qsort takes its scratch space from malloc. */
enum { SORTED = 1500 };

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = *(void *const *)left, *b = *(void *const *)right;

	REQUIRE(node_is(a, a->key) && node_is(b, b->key));
	return (a->key > b->key) - (a->key < b->key);
}

static void shuffle(void **nodes, uint64_t *random)
{
	for (size_t i = SORTED; i > 1; i--) {
		const size_t other = random_below(random, i);
		void *node = nodes[other];

		nodes[other] = nodes[i - 1];
		nodes[i - 1] = node;
	}
}

static int compare_with_context(const void *left, const void *right,
				void *context)
{
	REQUIRE(context == &arena);
	return compare_nodes(left, right);
}

static void sort_pointers(size_t index)
{
	void **nodes = new_node_array(SORTED);
	uint64_t random = index << 32;

	advance_stage();
	while (keep_running()) {
		for (int i = 0; i < 16; i++)
			renew_some(nodes, SORTED, &random);
		shuffle(nodes, &random);
		if (index)
			qsort_r(nodes, SORTED, WORD, compare_with_context,
				&arena);
		else
			qsort(nodes, SORTED, WORD, compare_nodes);
		require_sequence(nodes, SORTED);
	}
}

TEST(in_qsort_on_another_thread)
{
	race_collections_with(2, sort_pointers);
}

static int compare_and_collect(const void *left, const void *right)
{
	static size_t calls;

	/* The first finds a merge under way and every node young. */
	if (++calls % 5000 == 0) {
		collect(arena, GCA_COMPACT);
		churn(arena, KIB(16));
	}
	return compare_nodes(left, right);
}

TEST(in_a_qsort_comparison_that_collects)
{
	uint64_t random = 1;
	void **nodes;

	start(GCA_ROOTS_AUTO, NULL);
	nodes = new_node_array(SORTED);
	for (size_t i = 0; i < SORTED; i++)
		nodes[i] = new_sparse_node(arena, i);
	shuffle(nodes, &random);
	qsort(nodes, SORTED, WORD, compare_and_collect);
	require_sequence(nodes, SORTED);
}

static int dawdle(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (int i = 0; i < 100; i++)
		free(outside(KIB(4)));
	return 0;
}

static void hold_libc_locks(size_t index)
{
	REQUIRE(!gca_join(arena));
	advance_stage();
	while (keep_running()) {
		if (index) {
			dl_iterate_phdr(dawdle, NULL);
			/* The loader's lock is not fair. */
			nap();
		} else {
			dawdle(NULL, 0, NULL);
		}
	}
}

/* With one malloc arena, a collection that called malloc would never end. */
TEST(in_malloc_and_the_loader)
{
	ASSERT_EQ(1, mallopt(M_ARENA_MAX, 1));
	race_collections_with(2, hold_libc_locks);
}

TEST_HARNESS_MAIN
