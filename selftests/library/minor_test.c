// SPDX-License-Identifier: GPL-2.0
/* Minor collections look at written pages only, and miss no write. */
#include "harness.h"

/* Requires a minor collection to find between @least and @most pages written. */
static void require_harvest(size_t least, size_t most)
{
	const struct gca_stats before = stats(arena);
	struct gca_stats after;

	collect(arena, GCA_MINOR);
	after = stats(arena);
	if (backend_is(arena, "none")) {
		REQUIRE(after.full_collections == before.full_collections + 1);
		return;
	}
	REQUIRE(after.minor_collections == before.minor_collections + 1);
	REQUIRE(after.full_collections == before.full_collections);
	REQUIRE(after.pages_harvested - before.pages_harvested >= least);
	REQUIRE(after.pages_harvested - before.pages_harvested <= most);
}

/* Blocks that a thread is allocating from may be looked at as well. */
enum { SPARE_PAGES = 32 };

TEST_F(modes, work_follows_the_pages_written)
{
	const size_t pages = scaled(MIB(32)) / PAGE;
	const size_t length = scaled(MIB(32)) / NODE;

	build_list(arena, &root[1], length, 0);
	new_old_table(pages);
	for (size_t written = 1; written <= 256; written *= 4) {
		for (size_t i = 0; i < written; i++)
			store_node(&root[0], pages / written * i * PAGE_WORDS);
		require_harvest(written, written + SPARE_PAGES);
		/* Reading, and the collector's own writes, dirty nothing. */
		ASSERT_TRUE(list_is(root[1], length, 0));
		require_harvest(0, SPARE_PAGES);
	}
}

TEST_F(modes, young_and_pointer_free_pages_are_not_harvested)
{
	root[1] = gca_new_bytes(arena, MIB(4));
	new_old_table(1);
	fill(root[1], MIB(4), 0);
	build_list(arena, &root[2], KIB(512) / NODE, 0);
	require_harvest(0, SPARE_PAGES);
}

TEST(old_garbage_waits_and_young_garbage_dies)
{
	start(GCA_ROOTS_EXACT, NULL);
	build_list(arena, &root[0], MIB(1) / NODE, 0);
	collect(arena, GCA_FULL);
	root[0] = NULL;
	churn(arena, KIB(512));
	collect(arena, GCA_MINOR);
	ASSERT_EQ(backend_is(arena, "none") ? 0 : MIB(1),
		  stats(arena).live_bytes);
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_F(modes, allocation_alone_brings_minor_collections)
{
	struct gca_stats before, after;

	build_list(arena, &root[0], MIB(4) / NODE, 0);
	before = stats(arena);
	for (size_t done = 0; done < MIB(128); done += KIB(1))
		ASSERT_NE(NULL, gca_new_bytes(arena, KIB(1)));
	after = stats(arena);
	ASSERT_EQ(!backend_is(arena, "none"),
		  after.minor_collections - before.minor_collections >
			  after.full_collections - before.full_collections);
}

/* Old nodes and young ones come to share pages, as holes are reused. */
TEST_F(modes, stores_into_small_old_objects)
{
	for (uint64_t round = 0; round < 12; round++) {
		struct node *node;

		for (size_t i = 0; i < ROOT_COUNT; i++) {
			if (i % 4 == round % 4 || !root[i])
				root[i] = new_sparse_node(arena, i);
			node = new_node(arena, round);
			((struct node *)root[i])->item = node;
		}
		collect(arena, round % 5 ? GCA_MINOR : GCA_FULL + round % 2);
		churn(arena, KIB(256));
		for (size_t i = 0; i < ROOT_COUNT; i++) {
			node = root[i];
			ASSERT_TRUE(node_is(node, i) &&
				    node_is(node->item, round));
		}
	}
}

enum { WRITERS = 2, RACED_PAGES = 256, SLOTS_EACH = 4 };

static void **raced_table;

/* Writers share pages but not slots, and check each node before replacing it. */
static void racing_writer(size_t index)
{
	uint64_t *keys = outside(RACED_PAGES * SLOTS_EACH * sizeof(*keys));
	uint64_t random = index << 32, key = index << 32;

	REQUIRE(!gca_join(arena));
	advance_stage();
	while (keep_running()) {
		/*
		 * A page written just before and after a harvest is the one that a
		 * stale TLB entry would hide. Writes are rare, as a later one to the
		 * same page would cover for a lost one.
		 */
		const size_t pages = key % 2 ? RACED_PAGES : 4;
		const size_t which = random_below(&random, pages * SLOTS_EACH);
		void **slot =
			&raced_table[which * (PAGE_WORDS / SLOTS_EACH) + index];

		REQUIRE(keys[which] ? node_is(*slot, keys[which]) : !*slot);
		keys[which] = ++key;
		*slot = new_node(arena, key);
		churn(arena, random_below(&random, KIB(8)));
		gca_poll();
	}
	for (size_t which = 0; which < RACED_PAGES * SLOTS_EACH; which++)
		REQUIRE(!keys[which] ||
			node_is(raced_table[which * (PAGE_WORDS / SLOTS_EACH) +
					    index],
				keys[which]));
	free(keys);
}

TEST_F(modes, no_write_is_lost_to_racing_writers)
{
	raced_table = new_old_table(RACED_PAGES);
	start_threads(WRITERS, racing_writer);
	block_until_stage(WRITERS);
	collect_beside_threads(200, 50);
	ASSERT_TRUE(backend_is(arena, "none") || stats(arena).pages_harvested);
}

TEST_HARNESS_MAIN
