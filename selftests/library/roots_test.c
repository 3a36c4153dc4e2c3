// SPDX-License-Identifier: GPL-2.0
/* Registered roots and handles. */
#include "harness.h"

enum { SLOTS = 500 };

static void fill_slots(void **slots, size_t count)
{
	for (size_t i = 0; i < count; i++)
		slots[i] = new_sparse_node(arena, i);
}

static bool slots_are_intact(void *const *slots, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!node_is(slots[i], i))
			return false;
	return true;
}

TEST_F(exact, roots_follow_their_objects)
{
	void **before;

	scatter_roots();
	before = snapshot(root, ROOT_COUNT);
	shake(arena);
	ASSERT_TRUE(slots_are_intact(root, ROOT_COUNT));
	ASSERT_GT(count_changed(root, before, ROOT_COUNT), 0);
	ASSERT_EQ(ROOT_COUNT * NODE, live_bytes(arena));
}

TEST_F(modes, removed_roots_are_let_go)
{
	void **slots = outside(SLOTS * WORD), **before;

	ASSERT_EQ(0, gca_root_add(arena, slots, SLOTS));
	fill_slots(slots, SLOTS);
	shake(arena);
	ASSERT_GE(live_bytes(arena), SLOTS * NODE);
	ASSERT_TRUE(slots_are_intact(slots, SLOTS));

	ASSERT_EQ(0, gca_root_remove(arena, slots));
	before = snapshot(slots, SLOTS);
	scrub_stack();
	shake(arena);
	ASSERT_LT(live_bytes(arena), SLOTS * NODE / 10);
	ASSERT_EQ(0, count_changed(slots, before, SLOTS));
}

TEST_F(exact, registration_errors)
{
	void *slot = NULL;

	EXPECT_TRUE(FAILS(gca_root_remove(arena, &slot), -1, ENOENT));
	EXPECT_TRUE(FAILS(gca_root_add(arena, root, 1), -1, EEXIST));
	EXPECT_TRUE(FAILS(gca_root_remove(arena, &root[1]), -1, ENOENT));
	ASSERT_EQ(0, gca_root_add(arena, &slot, 1));
	ASSERT_EQ(0, gca_root_remove(arena, &slot));
	EXPECT_TRUE(FAILS(gca_root_remove(arena, &slot), -1, ENOENT));

	/* The refused call did not shorten the run. */
	scatter_roots();
	ASSERT_EQ(ROOT_COUNT * NODE, live_bytes(arena));
}

TEST_F(exact, slots_in_the_heap_are_refused)
{
	root[0] = gca_new_pointers(arena, 4);
	ASSERT_TRUE(FAILS(gca_root_add(arena, root[0], 4), -1, EINVAL));
}

TEST_F(exact, overlapping_runs_update_a_slot_once)
{
	ASSERT_EQ(0, gca_root_add(arena, &root[1], ROOT_COUNT - 1));
	scatter_roots();
	shake(arena);
	ASSERT_TRUE(slots_are_intact(root, ROOT_COUNT));
	ASSERT_EQ(ROOT_COUNT * NODE, live_bytes(arena));
}

TEST(many_roots_come_and_go)
{
	const size_t count = scaled(200000) / 2 * 2;
	void **slots = outside(count * WORD);

	start(GCA_ROOTS_EXACT, NULL);
	for (size_t i = 0; i < count; i++) {
		ASSERT_EQ(0, gca_root_add(arena, &slots[i], 1));
		slots[i] = new_node(arena, i);
	}
	for (size_t i = 0; i < count; i += 2)
		ASSERT_EQ(0, gca_root_remove(arena, &slots[i]));
	shake(arena);
	ASSERT_EQ(count / 2 * NODE, live_bytes(arena));
	for (size_t i = 1; i < count; i += 2) {
		ASSERT_TRUE(node_is(slots[i], i));
		ASSERT_EQ(0, gca_root_remove(arena, &slots[i]));
	}
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_F(exact, only_the_live_length_counts)
{
	void *stack[SLOTS] = { 0 }, **before;
	size_t depth = SLOTS;

	ASSERT_EQ(0, gca_root_add_live(arena, stack, SLOTS, &depth));
	fill_slots(stack, SLOTS);
	before = snapshot(stack, SLOTS);
	depth = 100;
	shake(arena);
	ASSERT_EQ(depth * NODE, live_bytes(arena));
	ASSERT_TRUE(slots_are_intact(stack, depth));
	ASSERT_EQ(0,
		  count_changed(stack + depth, before + depth, SLOTS - depth));
	depth = 0;
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_F(exact, live_length_stops_at_the_capacity)
{
	void *slots[2] = { 0 };
	size_t depth = 0;

	ASSERT_EQ(0, gca_root_add_live(arena, slots, 1, &depth));
	root[0] = new_node(arena, 0);
	slots[1] = new_node(arena, 1);
	slots[0] = root[0];
	root[0] = NULL;
	depth = SIZE_MAX;
	ASSERT_EQ(NODE, live_bytes(arena));
}

TEST_F(modes, handles_keep_their_address)
{
	const size_t count = scaled(40000);
	void ***handles = outside(count * WORD);
	const gca_scope scope = gca_scope_open(arena);

	for (size_t i = 0; i < count; i++) {
		handles[i] = gca_handle(arena, new_sparse_node(arena, i));
		ASSERT_NE(NULL, handles[i]);
	}
	shake(arena);
	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(node_is(*handles[i], i));
	gca_scope_close(arena, scope);
	ASSERT_LT(live_bytes(arena), 100 * NODE);
}

TEST_F(exact, scopes_nest)
{
	gca_scope scopes[10];
	void **handles[10];

	for (size_t i = 0; i < COUNT_OF(scopes); i++) {
		scopes[i] = gca_scope_open(arena);
		handles[i] = gca_handle(arena, NULL);
		build_list(arena, handles[i], 10, i);
	}
	for (size_t i = COUNT_OF(scopes); i--;) {
		ASSERT_TRUE(list_is(*handles[i], 10, i));
		gca_scope_close(arena, scopes[i]);
		ASSERT_EQ(i * 10 * NODE, live_bytes(arena));
	}
}

static jmp_buf handler;

static NOINLINE void throw_from_open_scopes(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		gca_scope_open(arena);
		REQUIRE(gca_handle(arena, new_node(arena, i)));
	}
	longjmp(handler, 1);
}

static void catch_and_close(void)
{
	const gca_scope scope = gca_scope_open(arena);

	if (!setjmp(handler))
		throw_from_open_scopes(2000);
	scrub_stack();
	REQUIRE(live_bytes(arena) == 2001 * NODE);
	gca_scope_close(arena, scope);
}

TEST_F(exact, closing_a_scope_drops_those_that_longjmp_left)
{
	void **outer = gca_handle(arena, new_node(arena, 7));

	for (int round = 0; round < 3; round++) {
		catch_and_close();
		ASSERT_EQ(NODE, live_bytes(arena));
		ASSERT_TRUE(node_is(*outer, 7));
	}
}

TEST_F(exact, scopes_belong_to_one_arena)
{
	gca_arena *other = create_arena(GCA_ROOTS_EXACT, NULL);
	const gca_scope scope = gca_scope_open(arena);
	void **kept = gca_handle(other, new_node(other, 1));

	ASSERT_NE(NULL, gca_handle(arena, new_node(arena, 2)));
	gca_scope_close(arena, scope);
	ASSERT_EQ(0, live_bytes(arena));
	ASSERT_EQ(NODE, live_bytes(other));
	ASSERT_TRUE(node_is(*kept, 1));
}

TEST_HARNESS_MAIN
