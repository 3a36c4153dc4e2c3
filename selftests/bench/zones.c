// SPDX-License-Identifier: GPL-2.0
/*
 * What arenas and compartments cost, beside their targets. Times are the thread's
 * CPU time, the kernel's part included, and the least of a few rounds. Each part
 * runs in a process of its own. The argument scales the sizes.
 */
#include <err.h>
#include <gcarena.h>
#include <math.h>
#include <mimalloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define ROUNDS 9
#define SMALL_OBJECTS 1000
/* Ten times the work also leaves the CPU's caches, which costs up to this factor. */
#define LINEAR_SLACK 3

#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

struct node {
	struct node *next;
	uint64_t data[3];
};

GCA_TYPE(node_type, struct node, next);

static double scale = 1;
static enum gca_roots roots;

static size_t scaled(size_t count)
{
	return (size_t)((double)count * scale) + 1;
}

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void keep_least(double *least, double value)
{
	if (value < *least)
		*least = value;
}

static void report(const char *what, double value, const char *unit,
		   double most)
{
	printf("%-6s %-48s %9.2f %-4s",
	       roots == GCA_ROOTS_AUTO ? "auto" : "exact", what, value, unit);
	if (most)
		printf(" at most %g: %s", most,
		       value <= most ? "met" : "MISSED");
	putchar('\n');
}

static gca_arena *new_arena(void)
{
	gca_arena *arena = gca_arena_create(roots, NULL);

	CHECK(arena);
	return arena;
}

/* Returns a handle for a list of @length. */
static void **new_list(gca_arena *arena, size_t length)
{
	void **list = gca_handle(arena, NULL);

	CHECK(list);
	while (length--) {
		struct node *node = gca_new(arena, &node_type);

		CHECK(node);
		node->next = *list;
		*list = node;
	}
	return list;
}

static double time_collections(gca_arena *arena, enum gca_collection kind)
{
	enum { COLLECTIONS = 50 };
	double least = INFINITY;

	for (int round = 0; round < ROUNDS; round++) {
		double started = now_ns();

		for (int i = 0; i < COLLECTIONS; i++) {
			gca_scope scope = gca_scope_open(arena);

			new_list(arena, SMALL_OBJECTS);
			CHECK(!gca_collect(arena, kind));
			gca_scope_close(arena, scope);
		}
		keep_least(&least, (now_ns() - started) / COLLECTIONS);
	}
	return least;
}

static void independence(void)
{
	gca_arena *small = new_arena();
	double minor, full;

	new_list(small, 10 * (size_t)SMALL_OBJECTS);
	minor = time_collections(small, GCA_MINOR);
	full = time_collections(small, GCA_FULL);
	new_list(new_arena(), scaled(512 * MIB / sizeof(struct node)));
	report("minor collection of a small arena", minor / 1e3, "us", 0);
	report("  beside a large one",
	       time_collections(small, GCA_MINOR) / minor, "x", 1.2);
	report("full collection of a small arena", full / 1e3, "us", 0);
	report("  beside a large one", time_collections(small, GCA_FULL) / full,
	       "x", 1.2);
}

static double read_kib(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	char line[256];

	CHECK(file);
	do
		CHECK(fgets(line, sizeof(line), file));
	while (strncmp(line, label, strlen(label)) != 0);
	fclose(file);
	return strtod(line + strlen(label), NULL);
}

static double footprint_kib(void)
{
	return read_kib("/proc/self/smaps_rollup", "Rss:") +
	       read_kib("/proc/self/status", "VmPTE:");
}

static void weigh(const char *what, size_t objects)
{
	size_t count = scaled(10000);
	double before;

	gca_arena_destroy(new_arena());
	before = footprint_kib();
	for (size_t i = 0; i < count; i++) {
		gca_arena *arena = new_arena();

		for (size_t made = 0; made < objects; made++)
			CHECK(gca_new(arena, &node_type));
	}
	report(what, (footprint_kib() - before) / (double)count, "KiB", 64);
}

static void weigh_empty(void)
{
	weigh("each of many arenas, with page tables: empty", 0);
}

static void weigh_one(void)
{
	weigh("  with one object", 1);
}

static void weigh_many(void)
{
	weigh("  with 1,000 of 32 bytes", SMALL_OBJECTS);
}

/* Too little is allocated for a collection, so the list needs no root. */
static void live_briefly(void)
{
	gca_arena *arena = new_arena();
	struct node *list = NULL;

	for (int i = 0; i < SMALL_OBJECTS; i++) {
		struct node *node = gca_new(arena, &node_type);

		CHECK(node);
		node->next = list;
		list = node;
	}
	gca_arena_destroy(arena);
}

static void live_briefly_in_mimalloc(void)
{
	mi_heap_t *heap = mi_heap_new();
	struct node *list = NULL;

	CHECK(heap);
	for (int i = 0; i < SMALL_OBJECTS; i++) {
		struct node *node = mi_heap_malloc_small(heap, sizeof(*node));

		CHECK(node);
		node->next = list;
		list = node;
	}
	mi_heap_destroy(heap);
}

static double time_lives(void (*live)(void))
{
	size_t count = scaled(2000);
	double started = now_ns();

	for (size_t i = 0; i < count; i++)
		live();
	return (now_ns() - started) / (double)count;
}

static void turnover(void)
{
	double ours = INFINITY, theirs = INFINITY;

	for (int round = 0; round < ROUNDS; round++) {
		keep_least(&ours, time_lives(live_briefly));
		keep_least(&theirs, time_lives(live_briefly_in_mimalloc));
	}
	report("create, 1,000 objects, destroy", ours / 1e3, "us", 0);
	report("  against a mimalloc heap", ours / theirs, "x", 1);
}

/* Wraps @count objects, in a compartment each if @apart; unwraps them; collects. */
static double time_wrapping(size_t count, bool apart)
{
	gca_arena *both[] = { new_arena(), new_arena() };
	void **list = new_list(both[0], count),
	     **next = gca_handle(both[0], *list);
	void **wrappers = calloc(count, sizeof(*wrappers));
	double started = now_ns(), time;
	size_t made = 0;

	CHECK(next && wrappers &&
	      !gca_root_add_live(both[1], wrappers, count, &made));
	for (; made < count; made++) {
		if (apart)
			CHECK(gca_compartment_enter(
				gca_compartment_create(both[1])));
		wrappers[made] = gca_wrap(both[1], *next);
		*next = ((struct node *)*next)->next;
	}
	CHECK(!gca_collect_together(both, 2));
	*next = *list;
	for (size_t i = 0; i < count; i++) {
		CHECK(gca_unwrap(wrappers[i]) == *next);
		*next = ((struct node *)*next)->next;
	}
	time = now_ns() - started;
	gca_arena_destroy(both[1]);
	gca_arena_destroy(both[0]);
	free(wrappers);
	return time / (double)count;
}

static void compare_sizes(const char *what, size_t count, bool apart)
{
	double few = time_wrapping(scaled(count), apart);

	report(what, few, "ns", 0);
	report("  each, with ten times as many",
	       time_wrapping(scaled(10 * count), apart) / few, "x",
	       LINEAR_SLACK);
}

static void wrapping(void)
{
	compare_sizes("wrap, collect and unwrap: each of 100,000", 100000,
		      false);
	compare_sizes("the same in 1,000 compartments: each", 1000, true);
}

static void run_apart(void (*part)(void))
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	if (!child) {
		part();
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && !status);
}

int main(int argc, char **argv)
{
	static void (*const parts[])(void) = { independence, weigh_empty,
					       weigh_one,    weigh_many,
					       turnover,     wrapping };

	if (argc > 1)
		scale = strtod(argv[1], NULL);
	if (argc > 2 || !(scale > 0))
		errx(2, "usage: zones [SCALE]");
	for (roots = GCA_ROOTS_AUTO; roots <= GCA_ROOTS_EXACT; roots++) {
		for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
			run_apart(parts[i]);
	}
	return 0;
}
