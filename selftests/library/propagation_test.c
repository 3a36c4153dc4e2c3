// SPDX-License-Identifier: GPL-2.0
/* Declared pretenuring: which nodes of a graph of stores and merges are old. */
#include <string.h>

#include "harness.h"

static gca_node new_site(void)
{
	const gca_node node =
		gca_site_node(arena, gca_site_create(&node_type, "site"));

	REQUIRE(node);
	return node;
}

static gca_node merge_of(gca_node first, gca_node second)
{
	const gca_node merge = gca_merge_node(arena);

	REQUIRE(!gca_declare_input(arena, merge, first) &&
		!gca_declare_input(arena, merge, second));
	return merge;
}

static bool is_old(gca_node node)
{
	REQUIRE(!gca_propagate(arena));
	return gca_node_is_old(arena, node) == 1;
}

TEST_F(modes, age_passes_to_what_is_stored_and_not_to_holders)
{
	const gca_node holder = new_site(), old = new_site();
	const gca_node left = new_site(), right = new_site();

	ASSERT_EQ(0, gca_declare_old(arena, old));
	ASSERT_EQ(0, gca_declare_store(arena, holder, old));
	ASSERT_EQ(0, gca_declare_store(arena, old, merge_of(left, right)));
	ASSERT_EQ(0, gca_node_is_old(arena, left));
	ASSERT_TRUE(is_old(left) && is_old(right) && !is_old(holder));
}

TEST_F(modes, a_store_into_a_merge_waits_for_all_its_inputs)
{
	const gca_node left = new_site(), right = new_site();
	const gca_node stored = new_site();

	ASSERT_EQ(0, gca_declare_store(arena, merge_of(left, right), stored));
	ASSERT_EQ(0, gca_declare_old(arena, left));
	ASSERT_TRUE(!is_old(stored) && !is_old(right));
	ASSERT_EQ(0, gca_declare_old(arena, right));
	ASSERT_TRUE(is_old(stored));
}

/* A loop that may keep its value makes such a merge. */
TEST_F(modes, a_merge_does_not_wait_for_itself)
{
	const gca_node merge = gca_merge_node(arena), first = new_site();

	ASSERT_EQ(0, gca_declare_input(arena, merge, merge));
	ASSERT_EQ(0, gca_declare_input(arena, merge, first));
	ASSERT_FALSE(is_old(merge));
	ASSERT_EQ(0, gca_declare_old(arena, first));
	ASSERT_TRUE(is_old(merge));
}

TEST_F(modes, each_site_and_each_arena_has_nodes_of_its_own)
{
	gca_arena *other = create_arena(variant->roots, NULL);
	const gca_node node = gca_site_node(arena, &node_type);

	ASSERT_EQ(node, gca_site_node(arena, &node_type));
	ASSERT_EQ(0, gca_declare_old(arena, node));
	ASSERT_TRUE(is_old(node) && !is_old(new_site()));
	ASSERT_EQ(0, gca_propagate(other));
	ASSERT_EQ(0, gca_node_is_old(other, gca_site_node(other, &node_type)));
}

TEST_F(modes, bad_nodes_are_refused)
{
	const gca_node site = new_site(), none = site + 1;

	ASSERT_TRUE(FAILS(gca_site_create(NULL, "none"), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_site_node(arena, NULL), 0, EINVAL));
	ASSERT_TRUE(FAILS(gca_merge_node(NULL), 0, EINVAL));
	ASSERT_TRUE(FAILS(gca_declare_old(arena, 0), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_declare_store(arena, site, none), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_declare_store(arena, none, site), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_declare_input(arena, site, site), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_node_is_old(arena, none), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_propagate(NULL), -1, EINVAL));
	ASSERT_FALSE(is_old(site));
}

enum { NODES = 40, GRAPHS = 300, DECLARATIONS = 80 };

struct graph {
	gca_node nodes[NODES];
	bool is_merge[NODES], declared[NODES], old[NODES];
	bool stores[NODES][NODES], inputs[NODES][NODES];
};

static bool must_be_old(const struct graph *graph, size_t node)
{
	size_t inputs = 0, old_inputs = 0;

	for (size_t other = 0; other < NODES; other++) {
		if (graph->old[other] &&
		    (graph->stores[other][node] || graph->inputs[other][node]))
			return true;
		if (other != node && graph->inputs[node][other]) {
			inputs++;
			old_inputs += graph->old[other];
		}
	}
	return inputs && inputs == old_inputs;
}

static void propagate_by_brute_force(struct graph *graph)
{
	memcpy(graph->old, graph->declared, sizeof(graph->old));
	for (size_t round = 0; round < NODES; round++)
		for (size_t node = 0; node < NODES; node++)
			graph->old[node] |= must_be_old(graph, node);
}

static void declare_at_random(struct graph *graph, uint64_t *random)
{
	const size_t from = random_below(random, NODES);
	const size_t to = random_below(random, NODES);
	const gca_node *nodes = graph->nodes;

	if (random_below(random, 12) == 0) {
		graph->declared[from] = true;
		REQUIRE(!gca_declare_old(arena, nodes[from]));
	} else if (graph->is_merge[from] && random_below(random, 3)) {
		graph->inputs[from][to] = true;
		REQUIRE(!gca_declare_input(arena, nodes[from], nodes[to]));
	} else {
		graph->stores[from][to] = true;
		REQUIRE(!gca_declare_store(arena, nodes[from], nodes[to]));
	}
}

/* Returns how many of its nodes were found old, over all comparisons. */
static size_t check_random_graph(uint64_t random)
{
	struct graph graph = { 0 };
	size_t old = 0;

	for (size_t i = 0; i < NODES; i++) {
		graph.is_merge[i] = random_below(&random, 2);
		graph.nodes[i] = graph.is_merge[i] ? gca_merge_node(arena) :
						     new_site();
	}
	for (size_t i = 1; i <= DECLARATIONS; i++) {
		declare_at_random(&graph, &random);
		if (i % (DECLARATIONS / 4))
			continue;
		propagate_by_brute_force(&graph);
		REQUIRE(!gca_propagate(arena));
		for (size_t node = 0; node < NODES; node++) {
			REQUIRE(gca_node_is_old(arena, graph.nodes[node]) ==
				graph.old[node]);
			old += graph.old[node];
		}
	}
	return old;
}

TEST(random_graphs_agree_with_brute_force)
{
	const uint64_t seed = scramble(setting("KSELFTEST_SEED", 1));
	const size_t graphs = scaled(GRAPHS);
	size_t old = 0;

	for (size_t i = 0; i < graphs; i++) {
		arena = create_arena(GCA_ROOTS_EXACT, NULL);
		old += check_random_graph(scramble(seed + i));
		gca_arena_destroy(arena);
	}
	/* Both answers are common. */
	ASSERT_TRUE(old > graphs * NODES && old < 3 * graphs * NODES);
}

TEST_F(modes, a_long_chain_needs_no_deep_stack)
{
	gca_node last = new_site();

	ASSERT_EQ(0, gca_declare_old(arena, last));
	for (size_t i = 0; i < scaled(200000); i++)
		last = merge_of(last, last);
	ASSERT_TRUE(is_old(last));
}

TEST_HARNESS_MAIN
