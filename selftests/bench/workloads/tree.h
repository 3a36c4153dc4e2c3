/* SPDX-License-Identifier: GPL-2.0 */
/* Complete binary trees of two-word nodes. */
#ifndef WORKLOADS_TREE_H
#define WORKLOADS_TREE_H

#include "../workload.h"

struct tree {
	struct tree *left, *right;
};

GCA_TYPE(tree_type, struct tree, left, right);

static struct tree *tree_build(int depth)
{
	struct tree *tree = NEW(tree_type);

	if (depth) {
		tree->left = tree_build(depth - 1);
		tree->right = tree_build(depth - 1);
	}
	return tree;
}

/* Counts the nodes, as the last use of each. */
static size_t tree_consume(struct tree *tree)
{
	size_t count = 1;

	if (tree->left)
		count += tree_consume(tree->left) + tree_consume(tree->right);
	discard(tree);
	return count;
}

static size_t tree_check_and_drop(struct tree *tree, int depth)
{
	size_t count = tree_consume(tree);

	CHECK(count == (2UL << depth) - 1);
	return count;
}

#endif /* WORKLOADS_TREE_H */
