// SPDX-License-Identifier: GPL-2.0
/* GCARENA_CHECK makes misuse show at once, and says where it is. */
#include <signal.h>

#include "harness.h"

#define POISON 0xdbdbdbdbdbdbdbdb

static void start_checked(enum gca_roots roots)
{
	enable_check();
	start(roots, NULL);
}

TEST(collects_often)
{
	start_checked(GCA_ROOTS_EXACT);
	churn(arena, MIB(1));
	ASSERT_GE(collections(arena), 4);
}

/* Objects of whole chunks move only when they are resized. */
TEST(moves_all_that_may_move)
{
	static const size_t sizes[] = { 16, 16, 1000, KIB(8), KIB(64), MIB(1) };

	start_checked(GCA_ROOTS_EXACT);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		root[i] = gca_new_bytes(arena, sizes[i]);
		fill(root[i], sizes[i], i);
	}
	for (int round = 0; round < 3; round++) {
		void **before = snapshot(root, COUNT_OF(sizes));

		collect(arena, GCA_FULL);
		for (size_t i = 0; i < COUNT_OF(sizes); i++) {
			EXPECT_NE(before[i], root[i])
			TH_LOG("%zu bytes stayed put", sizes[i]);
			ASSERT_TRUE(is_filled(root[i], sizes[i], i));
		}
		free(before);
	}
}

TEST(poisons_dead_and_moved_objects)
{
	const struct node *dead, *moved;

	start_checked(GCA_ROOTS_EXACT);
	root[0] = new_node(arena, 0);
	root[1] = new_node(arena, 1);
	dead = root[0];
	moved = root[1];
	root[0] = NULL;
	collect(arena, GCA_FULL);
	EXPECT_EQ(POISON, dead->key);
	EXPECT_EQ(POISON, (uintptr_t)dead->next);
	EXPECT_EQ(POISON, moved->seal);
	/* New objects are zeroed all the same. */
	churn(arena, KIB(256));
}

struct account {
	void *owner;
	void *ledger;
};

GCA_TYPE(account_type, struct account, owner, ledger);

static void store_in_ledger(void *pointer)
{
	struct account *account = root[0];

	account->ledger = pointer;
	collect(arena, GCA_FULL);
}

static void start_with_account(void)
{
	start_checked(GCA_ROOTS_EXACT);
	root[0] = gca_new(arena, &account_type);
}

static void *dangling_pointer(void)
{
	void *forgotten;

	start_with_account();
	forgotten = new_node(arena, 0);
	collect(arena, GCA_FULL);
	return forgotten;
}

static void store_dangling(void)
{
	store_in_ledger(dangling_pointer());
}

static void store_old_address(void)
{
	void *before_move;

	start_with_account();
	before_move = root[0];
	collect(arena, GCA_FULL);
	store_in_ledger(before_move);
}

static void store_wild(void)
{
	start_with_account();
	/* The same chunk, far from anything allocated. */
	store_in_ledger((void *)((uintptr_t)root[0] ^ MIB(1)));
}

static void store_foreign(void)
{
	gca_arena *other;
	void *foreign;

	start_with_account();
	other = create_arena(GCA_ROOTS_EXACT, NULL);
	foreign = new_node(other, 0);
	REQUIRE(!gca_pin(other, foreign));
	store_in_ledger(foreign);
}

static void root_dangling(void)
{
	root[1] = dangling_pointer();
	collect(arena, GCA_FULL);
}

static void *allocate(void *unused)
{
	return gca_new(arena, &node_type);
}

static void allocate_while_blocking(size_t index)
{
	REQUIRE(!pthread_setname_np(pthread_self(), "careless"));
	churn(arena, NODE);
	gca_blocking(allocate, NULL);
}

static void run_careless_thread(void)
{
	start_checked(GCA_ROOTS_AUTO);
	start_threads(1, allocate_while_blocking);
	finish_threads();
}

static void unpin_twice(void)
{
	start_with_account();
	REQUIRE(!gca_pin(arena, root[0]) && !gca_unpin(arena, root[0]));
	gca_unpin(arena, root[0]);
}

static void resize_as_another_type(void)
{
	start_with_account();
	gca_resize(arena, root[0], &gca_bytes, 100);
}

/* clang-format off */
STATELESS_FIXTURE(misuse) {
	void (*commit)(void);
	const char *named[2];
};

FIXTURE_VARIANT_ADD(misuse, dangling) { store_dangling, { "account", "ledger" } };
FIXTURE_VARIANT_ADD(misuse, moved) { store_old_address, { "account", "ledger" } };
FIXTURE_VARIANT_ADD(misuse, wild) { store_wild, { "account", "ledger" } };
FIXTURE_VARIANT_ADD(misuse, other_arena) { store_foreign, { "account", "ledger" } };
FIXTURE_VARIANT_ADD(misuse, dangling_root) { root_dangling, { "root", "" } };
FIXTURE_VARIANT_ADD(misuse, blocking) { run_careless_thread, { "careless", "blocking" } };
FIXTURE_VARIANT_ADD(misuse, unpin) { unpin_twice, { "unpin", "" } };
FIXTURE_VARIANT_ADD(misuse, resize) { resize_as_another_type, { "resize", "type" } };
/* clang-format on */

FIXTURE_SETUP(misuse)
{
}

TEST_F(misuse, aborts_and_is_named)
{
	const struct outcome outcome = run_child(variant->commit);

	EXPECT_TRUE(WIFSIGNALED(outcome.status) &&
		    WTERMSIG(outcome.status) == SIGABRT &&
		    strstr(outcome.message, variant->named[0]) &&
		    strstr(outcome.message, variant->named[1]))
	TH_LOG("status %#x, message: %s", outcome.status, outcome.message);
}

TEST_HARNESS_MAIN
