// SPDX-License-Identifier: GPL-2.0
/* Under automatic roots a collection may find a thread in mid-operation. */
#include <dlfcn.h>

#include "harness.h"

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

/* As a compiler may inline it. With so near an overlap it goes byte by byte. */
static void copy_by_string_instruction(void *to, const void *from, size_t size)
{
	__asm__ volatile("rep movsb"
			 : "+D"(to), "+S"(from), "+c"(size)
			 :
			 : "memory");
}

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

			if (i % 2)
				memmove(nodes, nodes + 1, size);
			else
				copy_by_string_instruction(nodes, nodes + 1,
							   size);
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

/* GCARENA_CHECK, so that every node whose pointer is in flight would move. */
TEST(in_memmove_of_pointers)
{
	enable_check();
	race_collections_with(COUNT_OF(copy_counts), move_pointers);
}

/* Has @work stopped at its call to get_stopped(), and compacts. */
static void compact_during(void (*work)(size_t index))
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, work);
	block_until_stage(1);
	shake(arena);
	advance_stage();
	finish_threads();
}

/* Stays in the program's own code, as if between two of its stores. */
static void get_stopped(void)
{
	scrub_stack();
	advance_stage();
	while (current_stage() < 2)
		;
}

struct reader {
	char *buffer, *position;
};

GCA_TYPE(reader_type, struct reader, buffer, GCA_WITHIN(position, buffer));

static void switch_buffers(size_t index)
{
	struct reader *readers = gca_new_array(arena, &reader_type, ROOT_COUNT);

	for (size_t i = 0; i < ROOT_COUNT; i++) {
		readers[i].buffer = (char *)new_sparse_node(arena, 0);
		root[i] = new_sparse_node(arena, i);
		readers[i].position = root[i];
	}
	get_stopped();
	for (size_t i = 0; i < ROOT_COUNT; i++) {
		readers[i].buffer = root[i];
		REQUIRE(readers[i].position == root[i]);
	}
}

TEST(between_a_within_field_and_its_base)
{
	compact_during(switch_buffers);
}

static void push_values(size_t index)
{
	void **stack = outside(ROOT_COUNT * WORD);
	static size_t depth;

	REQUIRE(!gca_root_add_live(arena, stack, ROOT_COUNT, &depth));
	for (size_t i = 0; i < ROOT_COUNT; i++)
		stack[i] = new_sparse_node(arena, i);
	get_stopped();
	depth = ROOT_COUNT;
	require_sequence(stack, depth);
}

TEST(between_a_root_slot_and_its_live_length)
{
	compact_during(push_values);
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
	/* What a library that was built without the header calls. */
	__typeof__(qsort) *sort = dlsym(RTLD_DEFAULT, "qsort");
	uint64_t random = 1;
	void **nodes;

	start(GCA_ROOTS_AUTO, NULL);
	nodes = new_node_array(SORTED);
	for (size_t i = 0; i < SORTED; i++)
		nodes[i] = new_sparse_node(arena, i);
	shuffle(nodes, &random);
	sort(nodes, SORTED, WORD, compare_and_collect);
	require_sequence(nodes, SORTED);
}

TEST_HARNESS_MAIN
