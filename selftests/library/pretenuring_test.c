// SPDX-License-Identifier: GPL-2.0
/* Sites grow old and young again, and what their objects hold is never lost. */
#include "harness.h"
#include "ledger.h"

/* On `none` there are no minor collections, and so nothing to learn or skip. */
static bool has_generations(void)
{
	return !backend_is(arena, "none");
}

static bool is_old(const gca_type *site)
{
	return gca_node_is_old(arena, gca_site_node(arena, site)) == 1;
}

static const gca_type *new_old_site(const gca_type *type)
{
	const gca_type *site = gca_site_create(type, NULL);

	REQUIRE(!gca_declare_old(arena, gca_site_node(arena, site)));
	REQUIRE(!gca_propagate(arena));
	return site;
}

static void push_nodes(const gca_type *site, void **slot, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += NODE) {
		struct node *node = gca_new(arena, site);

		node->next = *slot;
		*slot = node;
	}
}

/* Allocates for one minor collection, in which all of it survives or none. */
static NOINLINE void run_phase(const gca_type *site, bool surviving)
{
	if (surviving)
		push_nodes(site, &root[0], KIB(512));
	for (size_t done = 0; !surviving && done < KIB(512); done += NODE)
		REQUIRE(gca_new(arena, site));
	collect(arena, GCA_MINOR);
}

TEST_F(modes, survival_makes_a_site_old_and_death_young)
{
	const gca_type *site = gca_site_create(&node_type, "lasting");

	for (int i = 0; i < 2; i++) {
		ASSERT_FALSE(is_old(site));
		churn(arena, KIB(512));
		run_phase(site, true);
	}
	ASSERT_EQ(has_generations(), is_old(site));
	ASSERT_FALSE(is_old(&node_type));
	run_phase(site, false);
	ASSERT_FALSE(is_old(site));
	/* After a relapse it takes twice as long. */
	for (int i = 0; i < 4; i++) {
		ASSERT_FALSE(is_old(site));
		run_phase(site, true);
	}
	ASSERT_EQ(has_generations(), is_old(site));
}

TEST_F(modes, a_phase_change_is_noticed_without_a_request)
{
	const gca_type *site = gca_site_create(&node_type, NULL);
	uint64_t pretenured, since;

	for (int i = 0; i < 2; i++)
		run_phase(site, true);
	since = stats(arena).minor_collections;
	while (is_old(site)) {
		for (size_t done = 0; done < KIB(64); done += NODE)
			REQUIRE(gca_new(arena, site));
		ASSERT_LE(stats(arena).minor_collections - since, 17);
		ASSERT_LT(stats(arena).bytes_allocated, GIB(1));
	}
	pretenured = stats(arena).bytes_pretenured;
	for (size_t done = 0; done < MIB(16); done += NODE)
		REQUIRE(gca_new(arena, site));
	ASSERT_LE(stats(arena).bytes_pretenured - pretenured, KIB(64));
}

TEST(an_arena_may_refuse_to_learn)
{
	start(GCA_ROOTS_EXACT, &(struct gca_options){ .no_learning = 1 });
	for (int i = 0; i < 4; i++)
		run_phase(&node_type, true);
	ASSERT_FALSE(is_old(&node_type));
}

/* The two other sites allocate too little to be judged by their own survival. */
TEST_F(modes, learning_follows_stores_in_one_direction)
{
	const gca_type *stored = gca_site_create(&node_type, "stored");
	const gca_type *holder = gca_site_create(&node_type, "holder");

	for (int round = 0; round < 3; round++) {
		struct node *node;

		root[1] = gca_new(arena, stored);
		push_nodes(&node_type, &root[0], KIB(512));
		for (node = root[0]; node && !node->item; node = node->next)
			node->item = root[1];
		push_nodes(holder, &root[2], NODE);
		((struct node *)root[2])->item = root[0];
		collect(arena, GCA_MINOR);
	}
	ASSERT_EQ(has_generations(), is_old(&node_type));
	ASSERT_EQ(has_generations(), is_old(stored));
	ASSERT_FALSE(is_old(holder));
	run_phase(&node_type, false);
	ASSERT_FALSE(is_old(stored));
}

TEST_F(modes, a_dying_site_is_old_only_by_its_own_declaration)
{
	const gca_type *declared = new_old_site(&node_type);

	ASSERT_EQ(0, gca_declare_store(arena, gca_site_node(arena, declared),
				       gca_site_node(arena, &node_type)));
	ASSERT_EQ(0, gca_propagate(arena));
	ASSERT_TRUE(is_old(&node_type));
	run_phase(&node_type, false);
	run_phase(declared, false);
	ASSERT_EQ(!has_generations(), is_old(&node_type));
	ASSERT_TRUE(is_old(declared));
}

static NOINLINE void churn_until_collected(void)
{
	for (uint64_t before = collections(arena);
	     collections(arena) == before;)
		churn(arena, KIB(64));
}

TEST(objects_of_an_old_site_are_neither_traced_nor_copied)
{
	const gca_type *site;
	void *address;

	start(GCA_ROOTS_EXACT, NULL);
	site = new_old_site(&node_type);
	push_nodes(site, &root[0], KIB(256));
	root[0] = gca_new(arena, site);
	address = root[0];
	ASSERT_NE(NULL, gca_new_array(arena, site, KIB(64) / NODE));
	churn_until_collected();
	ASSERT_EQ(address, root[0]);
	ASSERT_EQ(has_generations() ? KIB(256) + NODE : 0,
		  stats(arena).bytes_pretenured);
	ASSERT_EQ(stats(arena).live_bytes,
		  has_generations() ? KIB(256) + NODE : NODE);
	ASSERT_EQ(NODE, live_bytes(arena));
}

struct keeper {
	struct keeper *next;
	struct node *strong, *weak_to_live, *weak_to_dead;
	gca_resource handle;
	uint32_t number;
};

GCA_TYPE(keeper_type, struct keeper, next, strong, GCA_WEAK(weak_to_live),
	 GCA_WEAK(weak_to_dead), GCA_RESOURCE(handle));

struct plain_keeper {
	struct plain_keeper *next;
	struct node *strong;
};

GCA_TYPE(plain_keeper_type, struct plain_keeper, next, strong);

enum { KEEPING_THREADS = 2 };

static const gca_type *keeper_site, *plain_site;
static size_t keepers_each;

/* Each young node is stored only in an object of an old site. */
static void add_keepers(void **slots, uint64_t key)
{
	struct plain_keeper *plain = gca_new(arena, plain_site);
	struct keeper *keeper;
	struct node *node;

	plain->next = slots[1];
	slots[1] = plain;
	node = new_node(arena, key);
	((struct plain_keeper *)slots[1])->strong = node;

	keeper = gca_new(arena, keeper_site);
	keeper->next = slots[0];
	slots[0] = keeper;
	keeper->number = (uint32_t)open_resource(&keeper->handle, 0);
	node = new_node(arena, key);
	keeper = slots[0];
	keeper->strong = node;
	keeper->weak_to_live = node;
	node = new_node(arena, key);
	((struct keeper *)slots[0])->weak_to_dead = node;
}

/* Returns how many weak fields are cleared. */
static size_t check_keepers(void **slots)
{
	const struct plain_keeper *plain = slots[1];
	const struct keeper *keeper = slots[0];
	size_t cleared = 0;

	for (uint64_t key = keepers_each; key--;) {
		REQUIRE(node_is(plain->strong, key));
		REQUIRE(node_is(keeper->strong, key));
		REQUIRE(keeper->weak_to_live == keeper->strong);
		REQUIRE(!keeper->weak_to_dead ||
			node_is(keeper->weak_to_dead, key));
		REQUIRE(leads_to(&keeper->handle, keeper->number));
		cleared += !keeper->weak_to_dead;
		keeper = keeper->next;
		plain = plain->next;
	}
	return cleared;
}

static void keep_nodes(size_t index)
{
	for (uint64_t key = 0; key < keepers_each; key++) {
		add_keepers(&root[2 * index], key);
		churn(arena, KIB(2));
	}
	REQUIRE(check_keepers(&root[2 * index]) > keepers_each / 4);
}

static void keep_in_threads(size_t count)
{
	keeper_site = new_old_site(&keeper_type);
	plain_site = new_old_site(&plain_keeper_type);
	keepers_each = count;
	start_threads(KEEPING_THREADS, keep_nodes);
	finish_threads();
	REQUIRE(!gca_join(arena));
	shake(arena);
	for (size_t i = 0; i < KEEPING_THREADS; i++)
		check_keepers(&root[2 * i]);
}

TEST_F(modes, what_only_pretenured_objects_hold_survives)
{
	keep_in_threads(8000);
	ASSERT_EQ(has_generations(), stats(arena).bytes_pretenured > 0);
}

TEST(old_sites_pass_the_check)
{
	enable_check();
	start(GCA_ROOTS_EXACT, NULL);
	keep_in_threads(500);
}

TEST_HARNESS_MAIN
