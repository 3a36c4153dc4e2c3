// SPDX-License-Identifier: GPL-2.0
/* What wrappers keep alive, and when they stop. */
#include "zoning.h"

struct entry {
	void *key, *value, *weak;
};

GCA_TYPE(entry_type, struct entry, GCA_EPHEMERON(key, value), GCA_WEAK(weak));

static void start_exact_other(void)
{
	start_other(GCA_ROOTS_EXACT, NULL);
}

TEST_F(exact, a_target_lives_until_its_wrapper_dies_or_is_cut)
{
	start_exact_other();
	root[0] = wrap(arena, new_node(other, 0));
	root[1] = wrap(arena, new_node(other, 1));
	root[2] = wrap(arena, new_node(other, 2));
	shake(other);
	ASSERT_EQ(3 * NODE, live_bytes(other));
	gca_cut(root[0]);
	ASSERT_EQ(2 * NODE, live_bytes(other));
	root[1] = NULL;
	collect(arena, GCA_MINOR);
	collect(arena, GCA_FULL);
	ASSERT_EQ(NODE, live_bytes(other));
	ASSERT_TRUE(node_is(gca_unwrap(root[2]), 2));
	gca_arena_destroy(arena);
	ASSERT_EQ(0, live_bytes(other));
}

TEST_F(exact, a_cycle_through_three_arenas_dies_only_when_all_are_collected)
{
	gca_arena *all[] = { arena, create_arena(GCA_ROOTS_EXACT, NULL),
			     create_arena(GCA_ROOTS_EXACT, NULL) };
	void **nodes[3];

	for (size_t i = 0; i < 3; i++)
		nodes[i] = gca_handle(all[i], new_node(all[i], i));
	for (size_t i = 0; i < 3; i++)
		link_to(nodes[i], *nodes[(i + 1) % 3]);
	*nodes[0] = *nodes[1] = NULL;
	ASSERT_EQ(0, gca_collect_together(all, 3));
	ASSERT_TRUE(node_is(linked(linked(*nodes[2])), 1));
	*nodes[2] = NULL;
	ASSERT_EQ(0, gca_collect_together(all, 2));
	for (size_t i = 0; i < 3; i++)
		ASSERT_LE(NODE, live_bytes(all[i]));
	ASSERT_EQ(0, gca_collect_together(all, 3));
	for (size_t i = 0; i < 3; i++)
		ASSERT_EQ(0, stats(all[i]).live_bytes + stats(all[i]).wrappers);
}

/* From root[0], through @length nodes that are in the two arenas by turns. */
static NOINLINE void build_zigzag(size_t length)
{
	void **slots[] = { root, other_root };

	while (length--) {
		void **slot = slots[length % 2], **next = slots[!(length % 2)];

		*slot = new_node(length % 2 ? other : arena, length);
		if (*next)
			link_to(slot, *next);
		*next = NULL;
	}
}

static bool zigzag_is(size_t length)
{
	const struct node *node = root[0];

	for (size_t i = 0; i < length - 1 && node_is(node, i); i++)
		node = linked(node);
	return node_is(node, length - 1);
}

static size_t chain_length(bool checked)
{
	return checked ? 500 : scaled(30000);
}

TEST_F(pair, a_long_zigzag_survives)
{
	build_zigzag(chain_length(variant->checked));
	collect_both();
	churn(arena, KIB(64));
	churn(other, KIB(64));
	ASSERT_TRUE(zigzag_is(chain_length(variant->checked)));
	drop_roots();
	collect_both();
	if (variant->first == GCA_ROOTS_EXACT &&
	    variant->second == GCA_ROOTS_EXACT)
		ASSERT_EQ(0, stats(arena).live_bytes + stats(other).live_bytes);
}

TEST_F(exact, a_zigzag_through_ephemerons_survives)
{
	const size_t length = chain_length(variant->checked) * 2;
	struct entry *table;

	set_deadline(DEADLOCK_SECONDS);
	start_exact_other();
	root[1] = gca_new_array(arena, &entry_type, length);
	for (size_t i = length; i--;) {
		void *value;

		other_root[0] = new_node(other, i);
		if (root[0])
			link_to(other_root, root[0]);
		root[0] = new_node(arena, i);
		value = wrap(arena, other_root[0]);
		table = root[1];
		table[i] = (struct entry){ root[0], value, root[0] };
	}
	other_root[0] = NULL;
	collect_both();
	table = root[1];
	for (size_t i = 0; i < length; i++)
		REQUIRE(node_is(table[i].weak, i) &&
			node_is(gca_unwrap(table[i].value), i));
	root[0] = table[length / 2].key;
	collect_both();
	table = root[1];
	for (size_t i = 0; i < length; i++)
		REQUIRE(!table[i].weak == (i < length / 2) &&
			!table[i].value == !table[i].weak);
}

static void follow_zigzag(void *object, void *unused)
{
	root[0] = object;
	REQUIRE(zigzag_is(10));
	root[0] = NULL;
}

TEST_F(exact, a_finalizer_finds_all_that_its_wrappers_lead_to)
{
	start_exact_other();
	build_zigzag(10);
	other_root[1] = gca_new(other, &entry_type);
	((struct entry *)other_root[1])->weak = linked(root[0]);
	ASSERT_EQ(0, gca_finalizer_set(arena, root[0], follow_zigzag, NULL,
				       GCA_UNORDERED));
	root[0] = NULL;
	collect_both();
	ASSERT_EQ(NULL, ((struct entry *)other_root[1])->weak);
	shake(other);
	shake(arena);
	ASSERT_EQ(1, gca_finalizers_run(arena, SIZE_MAX));
	other_root[1] = NULL;
	collect_both();
	ASSERT_EQ(0, stats(arena).live_bytes + stats(other).live_bytes);
}

static void pass_wrapper_on(size_t index)
{
	REQUIRE(!gca_join(arena));
	enter_new(arena);
	root[1] = wrap(arena, root[0]);
	advance_stage();
	spin_until_stage(2);
}

TEST_F(exact, passing_a_wrapper_on_does_not_join_its_targets_arena)
{
	set_deadline(DEADLOCK_SECONDS);
	start_exact_other();
	root[0] = wrap(arena, new_node(other, 7));
	start_threads(1, pass_wrapper_on);
	block_until_stage(1);
	shake(other);
	advance_stage();
	finish_threads();
	ASSERT_TRUE(node_is(gca_unwrap(root[1]), 7));
}

/* Each thread keeps a target of its own, and all wrap a common one. */
static void wrap_in_a_loop(size_t index)
{
	void **mine = &root[1 + index];

	advance_stage();
	for (uint64_t key = 0; keep_running(); key++) {
		void *common;

		REQUIRE(!gca_join(arena) && !gca_join(other));
		common = wrap(arena, other_root[0]);
		REQUIRE(common == root[0]);
		*mine = wrap(arena, new_node(other, key));
		churn(key % 2 ? arena : other, 10 * NODE);
		if (!(key % 16))
			gca_leave(other);
		REQUIRE(node_is(gca_unwrap(*mine), key));
		if (!(key % 5))
			REQUIRE(!gca_cut(*mine));
	}
}

static void use_wrappers_in_child(void)
{
	collect_both();
	shake(other);
	REQUIRE(node_is(gca_unwrap(root[0]), 1));
	gca_arena_destroy(other);
	REQUIRE(FAILS(gca_unwrap(root[0]), NULL, ESTALE));
}

TEST_F(pair, threads_wrap_during_collections_and_forks)
{
	set_deadline(DEADLOCK_SECONDS);
	other_root[0] = new_node(other, 1);
	root[0] = wrap(arena, other_root[0]);
	start_threads(3, wrap_in_a_loop);
	block_until_stage(3);
	for (size_t i = 0; i < setting("WRAPPER_ROUNDS", 12); i++) {
		collect(i % 2 ? arena : other, GCA_MINOR + i % 3);
		collect_both();
		if (i % 12 == 6)
			require_success(start_child(use_wrappers_in_child));
	}
	finish_threads();
	ASSERT_TRUE(node_is(gca_unwrap(root[0]), 1));
}

TEST_HARNESS_MAIN
