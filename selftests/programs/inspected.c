// SPDX-License-Identifier: GPL-2.0
/*
 * A correct program for tools to watch. Two threads hold lists in arrays on
 * their stacks, which ASan moves to its fake stacks, while each collects.
 */
#include <stdio.h>

#include "../library/helpers.h"

enum { LISTS = 32, LENGTH = 64 };

/* A debugger stops here. */
static NOINLINE void inspect(const struct node *list)
{
	__asm__ volatile("" : : "r"(list) : "memory");
}

static NOINLINE void hold_lists(size_t index)
{
	/* Half is never written, as much of any stack is not. */
	void *lists[2 * LISTS];

	for (size_t i = 0; i < LISTS; i++)
		build_list(arena, &lists[i], LENGTH, 1000 * i);
	scrub_stack();
	advance_stage();
	if (index) {
		block_until_stage(2);
		shake(arena);
		advance_stage();
		block_until_stage(4);
	} else {
		/* Stopped by a signal, and then collecting beside a blocked thread. */
		spin_until_stage(3);
		shake(arena);
		advance_stage();
	}
	for (size_t i = 0; i < LISTS; i++)
		REQUIRE(list_is(lists[i], LENGTH, 1000 * i));
	if (index)
		inspect(lists[7]);
}

int main(void)
{
	start(GCA_ROOTS_AUTO, NULL);
	check_route(copy_plainly);
	start_threads(1, hold_lists);
	hold_lists(1);
	finish_threads();
	printf("right on %s\n", stats(arena).backend);
	gca_arena_destroy(arena);
	return 0;
}
