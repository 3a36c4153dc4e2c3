// SPDX-License-Identifier: GPL-2.0
/*
 * The scheme of Ellis, Kovac and Boehm's GCBench, on larger trees: they are
 * built top down and bottom up, beside a long-lived tree and an array of
 * doubles. Short-lived trees are dropped after one path has been read.
 */
#include "../workload.h"

enum { MIN_DEPTH = 4, MAX_DEPTH = 19, STRETCH = 2, DOUBLES = 4000000 };

struct node {
	struct node *left, *right;
	long depth;
};

GCA_TYPE(node_type, struct node, left, right);

static size_t nodes_at(int depth)
{
	return (2UL << depth) - 1;
}

/* Stores newer objects in older ones. */
static struct node *populate(struct node *node, int depth)
{
	node->depth = depth;
	if (depth) {
		node->left = NEW(node_type);
		node->right = NEW(node_type);
		populate(node->left, depth - 1);
		populate(node->right, depth - 1);
	}
	return node;
}

/* Stores older objects in newer ones. */
static struct node *assemble(int depth)
{
	struct node *left = depth ? assemble(depth - 1) : NULL;
	struct node *right = depth ? assemble(depth - 1) : NULL;
	struct node *node = NEW(node_type);

	*node = (struct node){ .left = left, .right = right, .depth = depth };
	return node;
}

static size_t count_nodes(const struct node *node)
{
	return node ? 1 + count_nodes(node->left) + count_nodes(node->right) :
		      0;
}

static void discard_tree(struct node *node)
{
	if (EXPLICIT_FREES && node) {
		discard_tree(node->left);
		discard_tree(node->right);
		discard(node);
	}
}

static uint64_t probe_and_drop(struct node *tree, int depth, uint64_t path)
{
	uint64_t sum = 0;

	for (const struct node *node = tree; node; path >>= 1) {
		CHECK(node->depth == depth--);
		sum += node->depth;
		node = path & 1 ? node->left : node->right;
	}
	CHECK(depth == -1);
	discard_tree(tree);
	return sum;
}

uint64_t workload_run(void)
{
	int max_depth = scaled_depth(MAX_DEPTH);
	int stretch_depth = max_depth + STRETCH;
	uint64_t sum =
		probe_and_drop(assemble(stretch_depth), stretch_depth, 0);
	struct node *long_lived = populate(NEW(node_type), max_depth);
	size_t count = scaled(DOUBLES);
	double *doubles = NEW_BYTES(count * sizeof(*doubles));

	for (size_t i = 0; i < count; i++)
		doubles[i] = (double)i / 2;

	for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
		size_t trees = 2 * nodes_at(stretch_depth) / nodes_at(depth);

		for (size_t i = 0; i < trees; i++)
			sum += probe_and_drop(populate(NEW(node_type), depth),
					      depth, i);
		for (size_t i = 0; i < trees; i++)
			sum += probe_and_drop(assemble(depth), depth, i);
	}

	CHECK(count_nodes(long_lived) == nodes_at(max_depth));
	for (size_t i = 0; i < count; i++)
		CHECK(doubles[i] == (double)i / 2);
	return sum;
}
