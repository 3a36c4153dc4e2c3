// SPDX-License-Identifier: GPL-2.0
/* Arenas are independent of each other, and cheap. */
#include <link.h>

#include "zoning.h"

TEST_F(pair, any_pointer_leads_to_its_arena)
{
	char *large = gca_new_bytes(other, MIB(5));
	int local;

	ASSERT_EQ(other, gca_arena_of(large));
	ASSERT_EQ(other, gca_arena_of(large + MIB(5) - 1));
	ASSERT_EQ(arena, gca_arena_of(&new_node(arena, 0)->seal));
	ASSERT_EQ(NULL, gca_arena_of(NULL));
	ASSERT_EQ(NULL, gca_arena_of(&local));
	ASSERT_EQ(NULL, gca_arena_of("constant"));
	ASSERT_EQ(NULL, gca_arena_of(other_root));
	ASSERT_EQ(NULL, gca_arena_of((void *)UINTPTR_MAX));
	other_root[0] = new_node(other, 0);
	gca_arena_destroy(other);
	ASSERT_EQ(NULL, gca_arena_of(other_root[0]));
}

TEST_F(modes, limits_and_figures_are_each_arenas_own)
{
	void *array;

	start_other(variant->roots,
		    &(struct gca_options){ .heap_limit = MIB(1) });
	build_list(arena, root, 1000, 0);
	for (size_t i = 0; (array = gca_new_pointers(other, KIB(2))); i++)
		other_root[i] = array;
	ASSERT_EQ(ENOMEM, errno);
	ASSERT_LE(stats(other).heap_bytes, MIB(1));
	ASSERT_EQ(0, collections(arena));
	ASSERT_EQ(1000 * NODE, live_bytes(arena));
	ASSERT_NE(NULL, gca_new_bytes(arena, MIB(4)));
}

/* A stop by signal would end the sleep; any other would never end. */
static void sleep_in_other(size_t index)
{
	build_list(other, other_root, 100, 0);
	advance_stage();
	while (keep_running())
		REQUIRE(!usleep(1000));
	REQUIRE(list_is(other_root[0], 100, 0));
}

TEST_F(pair, a_collection_stops_no_thread_of_another_arena)
{
	set_deadline(DEADLOCK_SECONDS);
	start_threads(1, sleep_in_other);
	block_until_stage(1);
	for (size_t i = 0; i < 5; i++)
		shake(arena);
	finish_threads();
}

static int visit_image(struct dl_phdr_info *info, size_t size, void *unused)
{
	return 1;
}

static void use_the_loader(size_t index)
{
	REQUIRE(!gca_join(other));
	advance_stage();
	while (keep_running()) {
		nap();
		dl_iterate_phdr(visit_image, NULL);
		gca_poll();
	}
}

TEST_F(pair, collecting_together_lets_a_thread_use_the_loader)
{
	set_deadline(DEADLOCK_SECONDS);
	start_threads(1, use_the_loader);
	block_until_stage(1);
	for (size_t i = 0; i < 10; i++) {
		nap();
		collect_both();
	}
	finish_threads();
}

static size_t footprint(void)
{
	return resident_bytes() +
	       KIB(read_figure("/proc/self/status", "VmPTE:"));
}

TEST_F(modes, small_arenas_are_small)
{
	size_t count = scaled(10000), before = footprint(), peak;
	void **all = outside(count * WORD);

	for (size_t i = 0; i < count; i++) {
		all[i] = create_arena(variant->roots, NULL);
		churn(all[i], 1000 * NODE);
	}
	peak = footprint() - before;
	ASSERT_LE(peak, count * KIB(64));
	for (size_t i = 0; i < count; i++)
		gca_arena_destroy(all[i]);
	ASSERT_LE(footprint() - before, peak / 4);
}

TEST_F(modes, a_new_arena_shows_nothing_of_an_old_one)
{
	uint64_t random = 1;

	for (size_t round = 0; round < 300; round++) {
		gca_arena *heap = create_arena(variant->roots, NULL);

		for (size_t i = 0; i < 8; i++) {
			size_t size =
				WORD *
				(1 + random_below(&random, i % 2 ? 3000 : 30));
			void *object =
				i % 3 ? gca_new_bytes(heap, size) :
					gca_new_pointers(heap, size / WORD);

			ASSERT_TRUE(object && is_zero(object, size));
			memset(object, 0xff, size);
			if (!random_below(&random, 8))
				collect(heap, GCA_FULL);
		}
		gca_arena_destroy(heap);
	}
}

/* Keeps a few records of many, with the others' addresses or zeros as their data. */
static struct gca_stats keep_few(bool with_addresses)
{
	enum { COUNT = 4096 };
	volatile uintptr_t on_stack[COUNT];
	struct gca_stats figures;

	start(GCA_ROOTS_EXACT, NULL);
	root[0] = gca_new_pointers(arena, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		store_node(&root[0], i);
	root[1] = gca_new_bytes(arena, COUNT * WORD);
	for (size_t i = 0; i < COUNT; i++) {
		struct node **all = root[0];

		on_stack[i] = with_addresses ? (uintptr_t)all[i] : 0;
		((uintptr_t *)root[1])[i] = on_stack[i];
		all[i / 16 * 16]->key = on_stack[i];
		if (i % 16)
			all[i] = NULL;
	}
	collect(arena, GCA_COMPACT);
	figures = stats(arena);
	for (size_t i = 0; i < COUNT; i++)
		REQUIRE(((uintptr_t *)root[1])[i] == on_stack[i]);
	gca_arena_destroy(arena);
	drop_roots();
	return figures;
}

TEST(exact_roots_ignore_addresses_in_data_and_on_the_stack)
{
	struct gca_stats zeros = keep_few(false), addresses = keep_few(true);

	ASSERT_EQ(2 * KIB(32) + 256 * NODE, zeros.live_bytes);
	ASSERT_EQ(zeros.live_bytes, addresses.live_bytes);
	ASSERT_EQ(zeros.heap_bytes, addresses.heap_bytes);
}

TEST_HARNESS_MAIN
