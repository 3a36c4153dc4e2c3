// SPDX-License-Identifier: GPL-2.0
/* Pins and identities. */
#include "harness.h"

TEST_F(exact, pinned_objects_stay_while_others_move)
{
	void **before;

	scatter_roots();
	before = snapshot(root, ROOT_COUNT);
	for (size_t i = 0; i < 8; i++)
		ASSERT_EQ(0, gca_pin(arena, root[i]));
	shake(arena);
	ASSERT_EQ(0, count_changed(root, before, 8));
	ASSERT_GT(count_changed(root, before, ROOT_COUNT), 0);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		ASSERT_TRUE(node_is(root[i], i));
}

TEST_F(exact, pins_are_counted_for_the_whole_object)
{
	static const size_t sizes[] = { 32, 4000, KIB(40), MIB(5) };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const size_t size = sizes[i];
		char *object = gca_new_bytes(arena, size);

		fill(object, size, i);
		ASSERT_EQ(0, gca_pin(arena, object + size - 1));
		ASSERT_EQ(0, gca_pin(arena, object + size / 2));
		shake(arena);
		ASSERT_EQ(0, gca_unpin(arena, object));
		shake(arena);
		ASSERT_GE(live_bytes(arena), size);
		ASSERT_TRUE(is_filled(object, size, i));
		ASSERT_EQ(0, gca_unpin(arena, object + 1));
		ASSERT_EQ(0, live_bytes(arena));
	}
}

TEST_F(modes, pin_count_passes_sixteen_bits)
{
	const size_t count = 70000;

	root[0] = new_node(arena, 0);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, gca_pin(arena, root[0]));
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(0, gca_unpin(arena, root[0]));
	ASSERT_TRUE(FAILS(gca_unpin(arena, root[0]), -1, EINVAL));
}

TEST_F(modes, pinned_objects_keep_what_they_point_to)
{
	const size_t count = scaled(40000);
	struct node **pinned = outside(count * WORD);

	for (size_t i = 0; i < count; i++) {
		struct node *node = new_node(arena, i);

		ASSERT_EQ(0, gca_pin(arena, node));
		pinned[i] = node;
		node->next = new_sparse_node(arena, i + 1);
	}
	shake(arena);
	for (size_t i = 0; i < count; i++) {
		ASSERT_TRUE(list_is(pinned[i], 2, i));
		ASSERT_EQ(0, gca_unpin(arena, pinned[i]));
	}
	ASSERT_LT(live_bytes(arena), 100 * NODE);
}

static void require_no_object_at(const void *pointer)
{
	REQUIRE(FAILS(gca_pin(arena, pointer), -1, EINVAL));
	REQUIRE(FAILS(gca_unpin(arena, pointer), -1, EINVAL));
	REQUIRE(FAILS(gca_identity(arena, pointer), 0, EINVAL));
}

TEST(only_objects_of_the_arena_are_accepted)
{
	void *dead_small, *dead_large;

	start(GCA_ROOTS_EXACT, NULL);
	require_no_object_at(NULL);
	require_no_object_at(&arena);
	require_no_object_at(outside(16));
	require_no_object_at(MAP_FAILED);
	require_no_object_at(new_node(create_arena(GCA_ROOTS_EXACT, NULL), 0));

	ASSERT_EQ(0, gca_pin(arena, new_node(arena, 0)));
	dead_small = new_node(arena, 1);
	dead_large = gca_new_bytes(arena, KIB(64));
	collect(arena, GCA_FULL);
	require_no_object_at(dead_small);
	require_no_object_at(dead_large);
}

static struct node *contended;
static uint64_t identities_seen[4][ROOT_COUNT];

static void pin_and_identify(size_t index)
{
	REQUIRE(!gca_join(arena));
	for (size_t i = 0; i < scaled(20000); i++) {
		const size_t which = i % ROOT_COUNT;
		const struct node *node = root[which];

		REQUIRE(!gca_pin(arena, contended) && !gca_pin(arena, node));
		if (i < ROOT_COUNT)
			identities_seen[index][which] =
				gca_identity(arena, node);
		churn(arena, 4 * NODE);
		if (i % 1000 == index)
			collect(arena, GCA_COMPACT);
		REQUIRE(node_is(node, which));
		REQUIRE(!gca_unpin(arena, node) &&
			!gca_unpin(arena, contended));
	}
}

TEST_F(modes, threads_share_pins_and_identities)
{
	scatter_roots();
	contended = new_node(arena, 1);
	ASSERT_EQ(0, gca_pin(arena, contended));
	start_threads(COUNT_OF(identities_seen), pin_and_identify);
	finish_threads();
	ASSERT_TRUE(node_is(contended, 1));
	ASSERT_EQ(0, gca_unpin(arena, contended));
	ASSERT_TRUE(FAILS(gca_unpin(arena, contended), -1, EINVAL));
	for (size_t t = 0; t < COUNT_OF(identities_seen); t++)
		for (size_t i = 0; i < ROOT_COUNT; i++)
			ASSERT_EQ(gca_identity(arena, root[i]),
				  identities_seen[t][i]);
}

TEST_F(exact, identity_neither_pins_nor_keeps_alive)
{
	uint64_t identities[ROOT_COUNT];
	void **before;

	scatter_roots();
	before = snapshot(root, ROOT_COUNT);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		identities[i] = gca_identity(arena, (char *)root[i] + i % NODE);
	shake(arena);
	ASSERT_GT(count_changed(root, before, ROOT_COUNT), 0);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		ASSERT_EQ(identities[i], gca_identity(arena, root[i]));
	memset(root, 0, sizeof(root));
	ASSERT_EQ(0, live_bytes(arena));
}

/* New objects take the addresses of dead and moved ones, but not their numbers. */
TEST_F(modes, identities_are_stable_and_never_reused)
{
	const size_t count = scaled(200000);
	uint64_t *identities = outside(count * sizeof(*identities));
	size_t made_at[ROOT_COUNT];
	uint64_t random = 1;

	for (size_t i = 0; i < count; i++) {
		const size_t slot = random_below(&random, ROOT_COUNT);

		if (root[slot])
			ASSERT_EQ(identities[made_at[slot]],
				  gca_identity(arena, root[slot]));
		root[slot] = gca_new_bytes(arena, i % 500 ? 16 : KIB(20));
		made_at[slot] = i;
		identities[i] = gca_identity(arena, root[slot]);
		if (i % 997 == 0)
			collect(arena, GCA_MINOR + i % 3);
	}
	ASSERT_TRUE(are_identities(identities, count));
}

TEST_HARNESS_MAIN
