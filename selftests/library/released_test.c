// SPDX-License-Identifier: GPL-2.0
/* An arena that the program has let go of ends when nothing in it lives. */
#include "zoning.h"

struct file {
	gca_resource handle;
};

GCA_TYPE(file_type, struct file, GCA_RESOURCE(handle));

static const gca_resource_tag file_tag = { "file", NULL };

/* An address in the first chunk of @other, which a full collection keeps. */
static const void *landmark;

static struct node *start_mortal(void)
{
	struct node *node;

	other = create_arena(GCA_ROOTS_EXACT, NULL);
	node = new_node(other, 1);
	landmark = node;
	return node;
}

static bool has_ended(void)
{
	return gca_arena_of(landmark) != other;
}

static void start_host(void)
{
	start(GCA_ROOTS_EXACT, NULL);
}

TEST(an_arena_without_life_ends_at_once)
{
	start_mortal();
	gca_arena_release(other);
	ASSERT_TRUE(has_ended());
	gca_arena_release(NULL);
}

TEST(it_ends_with_the_last_wrapper_into_it)
{
	size_t before;

	start_host();
	root[0] = wrap(arena, start_mortal());
	root[1] =
		wrap(arena, memset(gca_new_bytes(other, MIB(32)), 1, MIB(32)));
	gca_arena_release(other);
	shake(arena);
	collect_both();
	ASSERT_TRUE(node_is(gca_unwrap(root[0]), 1));
	before = resident_bytes();
	drop_roots();
	collect(arena, GCA_FULL);
	ASSERT_TRUE(has_ended());
	ASSERT_LE(resident_bytes(), before - MIB(30));
}

TEST(it_ends_with_the_arena_that_kept_it)
{
	start_host();
	root[0] = wrap(arena, start_mortal());
	gca_arena_release(other);
	ASSERT_FALSE(has_ended());
	gca_arena_destroy(arena);
	ASSERT_TRUE(has_ended());
}

TEST(a_held_compartment_keeps_it_usable)
{
	gca_compartment *held;

	start_host();
	start_mortal();
	held = gca_compartment_create(other);
	gca_arena_release(other);
	for (size_t i = 0; i < 20; i++)
		collect(arena, GCA_FULL);
	ASSERT_NE(NULL, gca_compartment_enter(held));
	shake(other);
	landmark = new_node(other, 2);
	gca_compartment_release(held);
	collect(arena, GCA_MINOR);
	ASSERT_TRUE(has_ended());
}

TEST(its_own_roots_are_tried_again_ever_more_seldom)
{
	start_host();
	root[0] = start_mortal();
	gca_root_remove(arena, root);
	gca_root_add(other, root, 1);
	gca_arena_release(other);
	for (size_t i = 0; i < 100; i++)
		collect(arena, GCA_FULL);
	ASSERT_TRUE(node_is(root[0], 1));
	ASSERT_GT(12, collections(other));
	root[0] = NULL;
	for (size_t i = 0; i < 200; i++)
		collect(arena, GCA_FULL);
	ASSERT_TRUE(has_ended());
}

TEST(a_loan_keeps_it)
{
	struct file *file;
	gca_loan loan;

	start_mortal();
	file = gca_new(other, &file_type);
	ASSERT_EQ(0,
		  gca_resource_set(other, &file->handle, &file_tag, &loan, 1));
	ASSERT_NE(NULL,
		  gca_resource_borrow(other, &file->handle, &file_tag, &loan));
	gca_arena_release(other);
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_FALSE(has_ended());
	ASSERT_EQ(0, gca_resource_return(other, &loan));
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_TRUE(has_ended());
}

/* Returns addresses in @count released arenas, each kept by the one before it. */
static void **release_chain(size_t count, size_t ring_length)
{
	void **nodes = outside(count * WORD);

	for (size_t i = 0; i < count; i++)
		nodes[i] = start_mortal();
	for (size_t i = 0; i < count; i++) {
		size_t next = ring_length && !((i + 1) % ring_length) ?
				      i + 1 - ring_length :
				      i + 1;

		if (next < count)
			link_to(&nodes[i], nodes[next]);
	}
	root[0] = wrap(arena, nodes[0]);
	for (size_t i = 0; i < count; i++)
		gca_arena_release(gca_arena_of(nodes[i]));
	return nodes;
}

static size_t count_alive(void *const *nodes, size_t count)
{
	size_t alive = 0;

	for (size_t i = 0; i < count; i++)
		alive += gca_arena_of(nodes[i]) != NULL;
	return alive;
}

TEST(one_end_leads_to_the_next)
{
	void **nodes;

	start_host();
	nodes = release_chain(300, 0);
	ASSERT_EQ(0, gca_collect_together(&arena, 1));
	ASSERT_EQ(300, count_alive(nodes, 300));
	gca_cut(root[0]);
	collect(arena, GCA_MINOR);
	ASSERT_EQ(0, count_alive(nodes, 300));
}

TEST(cycles_end_even_among_more_than_can_be_collected_together)
{
	const size_t count = 3 * scaled(GCA_MAX_TOGETHER / 3 + 35);
	void **nodes;

	start_host();
	nodes = release_chain(count, 3);
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_EQ(3, count_alive(nodes, count));
	root[0] = NULL;
	ASSERT_EQ(0, gca_collect_together(&arena, 1));
	ASSERT_EQ(0, count_alive(nodes, count));
}

TEST(naming_too_many_is_refused)
{
	gca_arena **all = outside((GCA_MAX_TOGETHER + 1) * WORD);

	for (size_t i = 0; i <= GCA_MAX_TOGETHER; i++)
		all[i] = create_arena(GCA_ROOTS_EXACT, NULL);
	ASSERT_TRUE(FAILS(gca_collect_together(all, GCA_MAX_TOGETHER + 1), -1,
			  E2BIG));
	ASSERT_EQ(0, gca_collect_together(all, 2));
	ASSERT_EQ(1, collections(all[1]));
	ASSERT_EQ(0, collections(all[2]));
}

static void serve_requests(size_t index)
{
	REQUIRE(!gca_join(arena));
	for (size_t key = 0; key < setting("REQUESTS", scaled(100)); key++) {
		gca_arena *request = create_arena(
			index % 2 ? GCA_ROOTS_AUTO : GCA_ROOTS_EXACT, NULL);

		root[index] = wrap(arena, new_node(request, key));
		gca_arena_release(request);
		if (key % 8 == index)
			REQUIRE(!gca_collect_together(&arena, 1));
		else if (key % 4 == index)
			collect(arena, GCA_MINOR);
		REQUIRE(node_is(gca_unwrap(root[index]), key));
	}
}

TEST_F(modes, threads_release_arenas_while_others_reap)
{
	set_deadline(DEADLOCK_SECONDS);
	start_threads(4, serve_requests);
	finish_threads();
	drop_roots();
	ASSERT_EQ(0, gca_collect_together(&arena, 1));
	ASSERT_GT(20, stats(arena).wrappers);
}

TEST_HARNESS_MAIN
