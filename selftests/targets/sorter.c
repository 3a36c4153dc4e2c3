// SPDX-License-Identifier: GPL-2.0
/* Sorts in each way that a program may, however it was linked. */
#include <assert.h>
#include <dirent.h>
#include <gcarena.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Enough that glibc takes its scratch from malloc. STRIDE is prime to it. */
enum { COUNT = 1500, STRIDE = 7, CALLS_PER_COLLECTION = 2000 };
enum {
	ROUNDS = 2000,
	MOST_RECORDS = 256,
	LARGEST_RECORD = 21,
	OTHER_SORTS = 20
};

static gca_arena *arena;

static int compare_numbers(const void *left, const void *right)
{
	return **(int *const *)left - **(int *const *)right;
}

static int compare_and_collect(const void *left, const void *right)
{
	static int calls;

	if (++calls % CALLS_PER_COLLECTION == 0)
		gca_collect(arena, GCA_COMPACT);
	return compare_numbers(left, right);
}

/* Some pointers are only in qsort()'s scratch, or in its registers. */
static void sort_pointers(int (*compare)(const void *, const void *))
{
	int **numbers = (int **)gca_new_pointers(arena, COUNT);

	for (int i = 0; i < COUNT; i++) {
		/* Garbage between them makes their pages worth compacting. */
		for (int j = 0; j < 16; j++)
			numbers[i] = gca_new_bytes(arena, sizeof(int));
		*numbers[i] = i * STRIDE % COUNT;
	}
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	for (int i = 0; i < COUNT; i++)
		assert(*numbers[i] == i);
}

static void *keep_sorting(void *unused)
{
	for (int i = 0; i < OTHER_SORTS; i++)
		sort_pointers(compare_numbers);
	return unused;
}

static void collect_while_another_sorts(void)
{
	pthread_t thread;

	assert(!pthread_create(&thread, NULL, keep_sorting, NULL));
	while (pthread_tryjoin_np(thread, NULL))
		gca_collect(arena, GCA_COMPACT);
}

static int compare_first_bytes(const void *left, const void *right)
{
	return *(const unsigned char *)left - *(const unsigned char *)right;
}

/* Random records of any size, with many equal keys, against a counting sort. */
static void sort_records(unsigned int seed)
{
	unsigned char records[MOST_RECORDS * LARGEST_RECORD],
		expected[sizeof(records)], *next = expected;
	const size_t count = rand_r(&seed) % MOST_RECORDS,
		     size = 1 + rand_r(&seed) % LARGEST_RECORD;
	const int keys = 1 + rand_r(&seed) % MOST_RECORDS;

	for (size_t at = 0; at < count * size; at++)
		records[at] = at % size ? rand_r(&seed) : rand_r(&seed) % keys;
	for (int key = 0; key < keys; key++)
		for (size_t at = 0; at < count * size; at += size)
			if (records[at] == key)
				next = mempcpy(next, records + at, size);
	qsort(records, count, size, compare_first_bytes);
	assert(!memcmp(records, expected, count * size));
}

static void let_libc_sort(void)
{
	struct dirent **entries;
	const int count = scandir("/proc/self", &entries, NULL, alphasort);

	assert(count > 2);
	for (int i = 1; i < count; i++)
		assert(strcmp(entries[i - 1]->d_name, entries[i]->d_name) < 0);
}

int main(void)
{
	let_libc_sort();
	for (unsigned int seed = 0; seed < ROUNDS; seed++)
		sort_records(seed);
	arena = gca_arena_create(GCA_ROOTS_AUTO, NULL);
	sort_pointers(compare_and_collect);
	collect_while_another_sorts();
}
