// SPDX-License-Identifier: GPL-2.0
/* Sorts pointers while compaction runs. Some are only in qsort()'s scratch. */
#include <gcarena.h>
#include <stdlib.h>

/* Enough that glibc takes its scratch from malloc. STRIDE is prime to it. */
enum { COUNT = 1500, STRIDE = 7, CALLS_PER_COLLECTION = 2000 };

static gca_arena *arena;

static int compare_and_collect(const void *left, const void *right)
{
	static int calls;

	if (++calls % CALLS_PER_COLLECTION == 0)
		gca_collect(arena, GCA_COMPACT);
	return **(int *const *)left - **(int *const *)right;
}

int main(void)
{
	int **numbers;

	arena = gca_arena_create(GCA_ROOTS_AUTO, NULL);
	numbers = (int **)gca_new_pointers(arena, COUNT);
	for (int i = 0; i < COUNT; i++) {
		/* Garbage between them makes their pages worth compacting. */
		for (int j = 0; j < 16; j++)
			numbers[i] = gca_new_bytes(arena, sizeof(int));
		*numbers[i] = i * STRIDE % COUNT;
	}
	qsort(numbers, COUNT, sizeof(*numbers), compare_and_collect);
	for (int i = 0; i < COUNT; i++)
		if (*numbers[i] != i)
			return EXIT_FAILURE;
}
