// SPDX-License-Identifier: GPL-2.0
/*
 * Updates an immutable search tree by copying the path to each key, and keeps
 * some past versions. They share nodes, so explicit frees have no natural place.
 */
#include "../workload.h"

enum { KEYS = 200000, UPDATES = 2000000, VERSIONS = 16, VERSION_EVERY = 2000 };

struct node {
	const struct node *left, *right;
	uint64_t key, value;
};

GCA_TYPE(node_type, struct node, left, right);

struct version {
	const struct node *root;
	uint64_t updates;
};

/* Keys are hashes, which keeps the tree shallow with no rebalancing. */
static const struct node *add(const struct node *node, uint64_t key,
			      uint64_t amount)
{
	struct node copy = node ? *node : (struct node){ .key = key };
	struct node *fresh;

	if (key < copy.key)
		copy.left = add(copy.left, key, amount);
	else if (key > copy.key)
		copy.right = add(copy.right, key, amount);
	else
		copy.value += amount;
	fresh = NEW(node_type);
	*fresh = copy;
	return fresh;
}

/* Sums the values, and checks that the keys are in order. */
static uint64_t sum(const struct node *node, uint64_t least, uint64_t greatest)
{
	if (!node)
		return 0;
	CHECK(least <= node->key && node->key <= greatest);
	return sum(node->left, least, node->key - 1) + node->value +
	       sum(node->right, node->key + 1, greatest);
}

uint64_t workload_run(void)
{
	struct version versions[VERSIONS] = { 0 };
	size_t keys = scaled(KEYS), updates = scaled(UPDATES);
	const struct node *root = NULL;
	uint64_t checksum = 0;

	for (uint64_t i = 1; i <= updates; i++) {
		root = add(root, scramble(below(scramble(i), keys)), i);
		if (i % VERSION_EVERY == 0 || i == updates)
			versions[i / VERSION_EVERY % VERSIONS] =
				(struct version){ root, i };
	}
	for (int i = 0; i < VERSIONS; i++) {
		uint64_t total = sum(versions[i].root, 0, UINT64_MAX);
		uint64_t last = versions[i].updates;

		CHECK(total == last * (last + 1) / 2);
		checksum = scramble(checksum + total);
	}
	return checksum;
}
