// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads build trees in one heap. Most die at once; some stay for a while
 * on a shared shelf, where either thread may be the one to check and drop them.
 */
#include <stdatomic.h>

#include "tree.h"

enum {
	THREADS = 2,
	STEPS = 400000,
	SHELF_SLOTS = 4096,
	SHELVED_DEPTH = 7,
	SHELVE_EVERY = 8,
	MAX_DEPTH = 10
};

struct worker {
	pthread_t thread;
	uint64_t seed, nodes;
};

static struct tree *_Atomic *shelf;
static size_t shelf_slots;

static size_t swap_on_shelf(size_t slot, struct tree *tree)
{
	/* Publishes the new tree, and acquires the old one from its builder. */
	tree = atomic_exchange(&shelf[slot], tree);
	return tree ? tree_check_and_drop(tree, SHELVED_DEPTH) : 0;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	uint64_t nodes = 0;

	for (size_t step = scaled(STEPS); step; step--) {
		uint64_t random = scramble(worker->seed + step);
		int depth = (int)below(random, MAX_DEPTH);

		if (step % SHELVE_EVERY)
			nodes += tree_check_and_drop(tree_build(depth), depth);
		else
			nodes += swap_on_shelf(below(random, shelf_slots),
					       tree_build(SHELVED_DEPTH));
	}
	worker->nodes = nodes;
	return NULL;
}

uint64_t workload_run(void)
{
	struct worker workers[THREADS];
	uint64_t nodes = 0;

	shelf_slots = scaled(SHELF_SLOTS);
	shelf = NEW_POINTERS(shelf_slots);
	for (int i = 0; i < THREADS; i++) {
		workers[i].seed = scramble(i);
		CHECK(!gca_thread_create(arena, &workers[i].thread, NULL, work,
					 &workers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		CHECK(!pthread_join(workers[i].thread, NULL));
		nodes += workers[i].nodes;
	}
	for (size_t slot = 0; slot < shelf_slots; slot++)
		nodes += swap_on_shelf(slot, NULL);
	return nodes;
}
