// SPDX-License-Identifier: GPL-2.0
/* Builds, walks and drops trees of many depths beside one that lives on. */
#include "tree.h"

enum { MIN_DEPTH = 4, MAX_DEPTH = 19 };

uint64_t workload_run(void)
{
	int max_depth = scaled_depth(MAX_DEPTH);
	uint64_t nodes =
		tree_check_and_drop(tree_build(max_depth + 1), max_depth + 1);
	struct tree *long_lived = tree_build(max_depth);

	for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
		size_t trees = 1UL << (max_depth - depth + MIN_DEPTH);

		while (trees--)
			nodes += tree_check_and_drop(tree_build(depth), depth);
	}
	return nodes + tree_check_and_drop(long_lived, max_depth);
}
