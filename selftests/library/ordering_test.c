// SPDX-License-Identifier: GPL-2.0
/* The order in which finalizers become due, and what waiting costs. */
#include <stdatomic.h>

#include "harness.h"

enum { VERTICES = 24, EDGES = 2 };

struct vertex {
	struct vertex *edges[EDGES];
	size_t number;
};

/* Only counted, so any order will do. */
static atomic_size_t scans;

static void count_scan(gca_tracer *tracer, void *object, size_t size)
{
	scans++;
}

GCA_TYPE(vertex_type, struct vertex, edges);
GCA_TRACED_TYPE(counted_type, count_scan, GCA_HEAP_ONLY, struct vertex, edges);

/* Sets of vertices. */
static uint32_t reaches[VERTICES], ordered, registered, ran;

static void note_run(void *object, void *unused)
{
	const uint32_t self = 1U << ((struct vertex *)object)->number;

	REQUIRE(registered & ~ran & self);
	ran |= self;
}

static void add_edge(size_t from, size_t which, size_t to)
{
	((struct vertex *)root[from])->edges[which] = root[to];
	reaches[from] |= 1U << to;
}

static void close_reaches(void)
{
	for (size_t via = 0; via < VERTICES; via++)
		for (size_t from = 0; from < VERTICES; from++)
			if (reaches[from] >> via & 1)
				reaches[from] |= reaches[via];
}

static void make_graph(uint64_t *random)
{
	const uint64_t density = 1 + random_below(random, 4);

	ordered = registered = 0;
	for (size_t i = 0; i < VERTICES; i++) {
		const uint64_t kind = random_below(random, 4);

		root[i] = gca_new(arena, i % 2 ? &vertex_type : &counted_type);
		((struct vertex *)root[i])->number = i;
		reaches[i] = 0;
		registered |= (uint32_t)(kind > 0) << i;
		ordered |= (uint32_t)(kind > 1) << i;
		REQUIRE(!gca_finalizer_set(
			arena, root[i], kind ? note_run : NULL, NULL,
			kind > 1 ? GCA_ORDERED : GCA_UNORDERED));
	}
	for (size_t i = 0; i < (size_t)VERTICES * EDGES; i++)
		if (random_below(random, 4) < density)
			add_edge(i / EDGES, i % EDGES,
				 random_below(random, VERTICES));
	close_reaches();
}

/* The other vertices with ordered finalizers that reach this one. */
static uint32_t holders_of(size_t vertex)
{
	uint32_t holders = 0;

	for (size_t i = 0; i < VERTICES; i++)
		holders |= (reaches[i] >> vertex & 1) << i;
	return holders & ordered & registered & ~(1U << vertex);
}

static void require_right_ones_ran(void)
{
	for (size_t i = 0; i < VERTICES; i++) {
		const uint32_t holders = holders_of(i), self = 1U << i;

		if (!(registered & self))
			continue;
		if (!holders)
			REQUIRE(ran & self);
		else if (!(ordered & self) || holders & ~reaches[i])
			REQUIRE(!(ran & self));
		else /* On a cycle that nothing else reaches. */
			REQUIRE(__builtin_popcount(ran & (holders | self)) ==
				1);
	}
}

TEST_F(exact, random_graphs)
{
	uint64_t random = setting("KSELFTEST_SEED", 1) << 32;

	for (size_t graph = 0; graph < scaled(160); graph++) {
		make_graph(&random);
		if (graph % 2)
			collect(arena, GCA_MINOR);
		drop_roots();
		for (; registered; registered &= ~ran) {
			ran = 0;
			collect(arena, GCA_FULL);
			gca_finalizers_run(arena, SIZE_MAX);
			require_right_ones_ran();
		}
		ASSERT_EQ(0, live_bytes(arena));
	}
}

static size_t next_number;

static void require_next(void *object, void *unused)
{
	const struct vertex *vertex = object;

	REQUIRE(vertex->number == next_number++);
	REQUIRE(!vertex->edges[0] || vertex->edges[0]->number == next_number);
}

static void make_chain(size_t length)
{
	while (length--) {
		struct vertex *vertex = gca_new(arena, &counted_type);

		*vertex = (struct vertex){ { root[0] }, length };
		root[0] = vertex;
		REQUIRE(!gca_finalizer_set(arena, vertex, require_next, NULL,
					   GCA_ORDERED));
	}
}

TEST_F(exact, minor_collections_finish_a_short_chain)
{
	make_chain(8);
	root[0] = NULL;
	for (size_t i = 0; i < 8; i++) {
		collect(arena, GCA_MINOR);
		ASSERT_EQ(1, gca_finalizers_run(arena, SIZE_MAX));
	}
}

static void require_idle_minor_collections(void)
{
	collect(arena, GCA_MINOR);
	gca_finalizers_run(arena, SIZE_MAX);
	scans = 0;
	churn(arena, KIB(256));
	collect(arena, GCA_MINOR);
	REQUIRE(backend_is(arena, "none") == (scans > 0));
}

TEST(old_ones_add_nothing_to_minor_collections)
{
	start(GCA_ROOTS_EXACT, NULL);
	make_chain(scaled(80000));
	collect(arena, GCA_FULL);
	require_idle_minor_collections();
}

TEST(nor_does_a_long_chain_that_waits)
{
	start(GCA_ROOTS_EXACT, NULL);
	make_chain(scaled(80000));
	root[0] = NULL;
	for (size_t i = 0; i < 3; i++) {
		collect(arena, GCA_FULL);
		ASSERT_EQ(1, gca_finalizers_run(arena, SIZE_MAX));
		require_idle_minor_collections();
	}
}

TEST_HARNESS_MAIN
