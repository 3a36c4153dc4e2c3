// SPDX-License-Identifier: GPL-2.0
/* Who belongs to which compartment, and what wrapping returns. */
#include <signal.h>
#include <sys/wait.h>

#include "zoning.h"

struct point {
	double x, y, z;
};

GCA_TRACED_TYPE(point_type, NULL, GCA_IMMUTABLE, struct point);

TEST_F(pair, objects_stay_in_their_compartments)
{
	gca_compartment *all[4], *first;

	root[0] = new_node(arena, 0);
	first = gca_compartment_of(root[0]);
	for (size_t i = 0; i < 4; i++)
		all[i] = gca_compartment_create(arena);
	for (size_t i = 0; i < 64; i++) {
		ASSERT_EQ(i ? all[(i - 1) % 4] : first,
			  gca_compartment_enter(all[i % 4]));
		root[i] = i % 7 ? (void *)new_sparse_node(arena, i) :
				  gca_new_bytes(arena, i * 500 + 1);
	}
	shake(arena);
	for (size_t i = 0; i < 64; i++)
		ASSERT_EQ(all[i % 4], gca_compartment_of(root[i]));
	ASSERT_NE(NULL, first);
	ASSERT_EQ(NULL, gca_compartment_of(&first));
	ASSERT_TRUE(FAILS(gca_compartment_enter(NULL), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_compartment_create(NULL), NULL, EINVAL));
}

TEST_F(pair, a_wrapper_keeps_its_identity_and_target_across_moves)
{
	void **before;

	for (size_t i = 0; i < 100; i++)
		other_root[i] = new_sparse_node(other, i);
	before = snapshot(other_root, 100);
	enter_new(other);
	for (size_t i = 0; i < 100; i++) {
		root[i] = wrap(arena, other_root[i]);
		other_root[100 + i] = wrap(other, other_root[i]);
		other_root[i] = NULL;
	}
	shake(other);
	shake(arena);
	collect_both();
	for (size_t i = 0; i < 100; i++) {
		void *again = wrap(arena, gca_unwrap(root[i]));

		ASSERT_EQ(root[i], again);
		again = wrap(other, root[i]);
		ASSERT_EQ(other_root[100 + i], again);
		again = wrap(arena, other_root[100 + i]);
		ASSERT_EQ(root[i], again);
		other_root[i] = gca_unwrap(other_root[100 + i]);
		ASSERT_TRUE(node_is(other_root[i], i));
		ASSERT_EQ(other_root[i], gca_unwrap(root[i]));
	}
	ASSERT_LT(50, count_changed(other_root, before, 100));
	ASSERT_EQ(100, stats(arena).wrappers);
}

TEST_F(pair, each_compartment_has_its_own_wrapper_and_home_has_none)
{
	other_root[0] = new_node(other, 1);
	root[0] = wrap(arena, other_root[0]);
	enter_new(arena);
	root[1] = wrap(arena, root[0]);
	ASSERT_NE(root[0], root[1]);
	ASSERT_NE(gca_compartment_of(root[0]), gca_compartment_of(root[1]));
	ASSERT_TRUE(gca_is_wrapper(root[1]) && !gca_is_wrapper(other_root[0]));
	other_root[1] = wrap(other, root[1]);
	other_root[2] = wrap(other, other_root[0]);
	ASSERT_EQ(other_root[0], other_root[1]);
	ASSERT_EQ(other_root[0], other_root[2]);
}

TEST_F(pair, immutable_data_is_shared_within_and_copied_across)
{
	static const size_t sizes[] = { 1, 100, KIB(8), KIB(9), MIB(3) };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		other_root[0] = gca_new_array(other, &gca_string, sizes[i]);
		fill(other_root[0], sizes[i], i);
		ASSERT_EQ(NULL, gca_compartment_of(other_root[0]));
		enter_new(other);
		other_root[1] = wrap(other, other_root[0]);
		ASSERT_EQ(other_root[0], other_root[1]);
		root[i] = wrap(arena, other_root[0]);
	}
	other_root[0] = gca_new(other, &point_type);
	((struct point *)other_root[0])->z = 3;
	root[9] = wrap(arena, other_root[0]);
	gca_arena_destroy(other);
	shake(arena);
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		ASSERT_TRUE(gca_arena_of(root[i]) == arena &&
			    is_filled(root[i], sizes[i], i));
	ASSERT_TRUE(((struct point *)root[9])->z == 3);
}

TEST_F(pair, cut_wrappers_say_so)
{
	other_root[0] = new_node(other, 1);
	root[0] = wrap(arena, other_root[0]);
	enter_new(other);
	other_root[1] = wrap(other, other_root[0]);
	ASSERT_EQ(0, gca_cut(root[0]) || gca_cut(root[0]) ||
			     gca_cut(other_root[1]));
	ASSERT_TRUE(FAILS(gca_unwrap(root[0]), NULL, ESTALE));
	ASSERT_TRUE(FAILS(gca_unwrap(other_root[1]), NULL, ESTALE));
	ASSERT_TRUE(FAILS(gca_wrap(other, root[0]), NULL, ESTALE));
	root[1] = wrap(arena, other_root[0]);
	ASSERT_NE(root[0], root[1]);
	shake(other);
	ASSERT_TRUE(node_is(gca_unwrap(root[1]), 1));

	gca_arena_destroy(other);
	start_other(variant->second, NULL);
	churn(other, KIB(4));
	shake(arena);
	ASSERT_TRUE(FAILS(gca_unwrap(root[1]), NULL, ESTALE));
	ASSERT_TRUE(FAILS(gca_wrap(arena, root[1]), NULL, ESTALE));
	ASSERT_EQ(0, gca_cut(root[1]));
	ASSERT_EQ(0, stats(arena).wrappers);
}

TEST_F(pair, misuse_is_refused)
{
	root[0] = new_node(arena, 1);
	root[1] = gca_new_pointers(arena, 4);
	ASSERT_TRUE(FAILS(gca_wrap(NULL, root[0]), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_wrap(other, NULL), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_wrap(other, other_root), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_wrap(other, (char *)root[0] + 1), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_unwrap(root[0]), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_unwrap(NULL), NULL, EINVAL));
	ASSERT_TRUE(FAILS(gca_cut(root[0]), -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_collect_together(NULL, 1), -1, EINVAL));
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_EQ(0, gca_collect_together((gca_arena *[]){ arena, arena }, 2));
	enter_new(arena);
	ASSERT_TRUE(FAILS(gca_resize(arena, root[1], &gca_pointers, 99), NULL,
			  EXDEV));
	ASSERT_TRUE(node_is(root[0], 1));
}

TEST(wrappers_work_under_value_encodings)
{
	const struct boxing *boxings[] = { &low_tags, &nan_boxed,
					   &tagged_nan_boxed };

	enable_check();
	for (size_t i = 0; i < COUNT_OF(boxings); i++) {
		const struct gca_options options = {
			.encoding = boxings[i]->encoding
		};
		const uint64_t bits = boxings[i]->pointer_bits;
		void *node;

		start(GCA_ROOTS_EXACT, &options);
		start_other(GCA_ROOTS_EXACT, &options);
		root[0] = (char *)wrap(arena, new_node(other, 1)) + bits;
		node = new_node(arena, 2);
		enter_new(arena);
		root[1] = (char *)wrap(arena, node) + bits;
		shake(arena);
		shake(other);
		collect_both();
		ASSERT_TRUE(node_is(gca_unwrap((char *)root[0] - bits), 1));
		ASSERT_TRUE(node_is(gca_unwrap((char *)root[1] - bits), 2));
		drop_roots();
	}
}

TEST_F(modes, wrapping_into_a_full_arena_fails_cleanly)
{
	size_t made = 0;

	start_other(variant->roots,
		    &(struct gca_options){ .heap_limit = KIB(256) });
	root[0] = gca_new_array(arena, &gca_string, MIB(1));
	root[1] = new_node(arena, 1);
	ASSERT_TRUE(FAILS(gca_wrap(other, root[0]), NULL, ENOMEM));
	while (made < ROOT_COUNT &&
	       (other_root[made] = gca_new_pointers(other, PAGE_WORDS)))
		made++;
	ASSERT_TRUE(FAILS(gca_wrap(other, root[1]), NULL, ENOMEM));
	memset(other_root, 0, ROOT_COUNT * WORD);
	ASSERT_TRUE(node_is(gca_unwrap(wrap(other, root[1])), 1));
}

static void point_across_arenas(void)
{
	root[0] = new_node(arena, 0);
	other_root[0] = new_node(other, 0);
	((struct node *)root[0])->item = other_root[0];
	collect(arena, GCA_FULL);
}

static void point_across_compartments(void)
{
	root[0] = new_node(arena, 0);
	enter_new(arena);
	root[1] = new_node(arena, 0);
	((struct node *)root[0])->item = root[1];
	collect(arena, GCA_FULL);
}

static void release_twice(void)
{
	gca_compartment *compartment = enter_new(arena);

	gca_compartment_release(compartment);
	gca_compartment_release(compartment);
}

static void destroy_a_released_arena(void)
{
	enter_new(other);
	gca_arena_release(other);
	gca_arena_destroy(other);
}

static bool aborts(void (*body)(void), const char *words, const char *more)
{
	struct outcome outcome = run_child(body);

	return WTERMSIG(outcome.status) == SIGABRT &&
	       strstr(outcome.message, words) && strstr(outcome.message, more);
}

TEST(mistakes_are_named)
{
	enable_check();
	start(GCA_ROOTS_EXACT, NULL);
	start_other(GCA_ROOTS_EXACT, NULL);
	ASSERT_TRUE(aborts(point_across_arenas, "field item", "another arena"));
	ASSERT_TRUE(aborts(point_across_compartments, "field item",
			   "another compartment"));
	ASSERT_TRUE(
		aborts(release_twice, "gca_compartment_release", "not held"));
	ASSERT_TRUE(aborts(destroy_a_released_arena, "gca_arena_destroy",
			   "released"));
}

TEST_F(exact, a_compartment_lives_while_held_entered_or_occupied)
{
	gca_compartment *first = gca_compartment_of(new_node(arena, 0));
	gca_compartment *held = gca_compartment_create(arena);

	gca_compartment_hold(held);
	gca_compartment_release(held);
	gca_compartment_release(enter_new(arena));
	root[0] = new_node(arena, 1);
	gca_compartment_release(enter_new(arena));
	root[1] = gca_new_bytes(arena, MIB(3));
	gca_compartment_release(enter_new(arena));
	root[2] = gca_new_array(arena, &gca_string, 10);
	shake(arena);
	ASSERT_EQ(5, stats(arena).compartments);
	gca_compartment_enter(first);
	shake(arena);
	ASSERT_EQ(4, stats(arena).compartments);
	gca_compartment_release(held);
	drop_roots();
	shake(arena);
	ASSERT_EQ(1, stats(arena).compartments);
}

TEST_F(modes, dead_compartments_give_their_memory_back)
{
	size_t settled = 0;

	root[0] = new_node(arena, 0);
	for (size_t round = 0; round < 8; round++) {
		for (size_t i = 0; i < 1000; i++) {
			gca_compartment_release(enter_new(arena));
			wrap(arena, root[0]);
			new_node(arena, i);
		}
		collect(arena, GCA_COMPACT);
		ASSERT_GT(20, stats(arena).compartments);
		if (round == 1)
			settled = resident_bytes();
	}
	ASSERT_LE(resident_bytes(), settled + MIB(1));
}

TEST_HARNESS_MAIN
