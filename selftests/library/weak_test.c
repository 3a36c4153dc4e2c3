// SPDX-License-Identifier: GPL-2.0
/* Weak fields follow their objects, keep none alive, and are cleared in time. */
#include "variants.h"

struct weak {
	void *target;
};

struct mixed {
	void *strong;
	void *weak[2];
};

GCA_TYPE(weak_type, struct weak, GCA_WEAK(target));
GCA_TYPE(mixed_type, struct mixed, strong, GCA_WEAK(weak));

enum { TABLE, KEEPER };

/* One place in this many holds anything, so that huge tables are quick to fill. */
static size_t stride = 1;

static void **array(size_t which)
{
	return unbox(root[which]);
}

static void make_table(size_t count)
{
	root[TABLE] = box(gca_new_array(arena, &weak_type, count * stride));
	root[KEEPER] = box(gca_new_pointers(arena, count));
}

/* Only every @period-th node is kept. */
static NOINLINE void fill_table(size_t count, size_t period)
{
	for (size_t i = 0; i < count; i++) {
		void *value = box(new_node(arena, i));

		array(TABLE)[i * stride] = value;
		array(KEEPER)[i] = i % period ? NULL : value;
	}
}

static NOINLINE void require_only_kept(size_t count)
{
	size_t dropped = 0, cleared = 0;

	for (size_t i = 0; i < count; i++) {
		void *value = array(TABLE)[i * stride];

		REQUIRE(!value || node_is(unbox(value), i));
		REQUIRE(!array(KEEPER)[i] || array(KEEPER)[i] == value);
		dropped += !array(KEEPER)[i];
		cleared += !value;
	}
	REQUIRE(all_died(cleared, dropped));
}

static void check_table(size_t count, bool old)
{
	make_table(count);
	if (old)
		shake(arena);
	fill_table(count, 2);
	collect_afresh(GCA_MINOR);
	churn(arena, KIB(128));
	require_only_kept(count);
	memset(array(KEEPER), 0, count / 2 * WORD);
	collect_afresh(GCA_FULL);
	shake(arena);
	require_only_kept(count);
}

TEST_F(each, young_tables)
{
	check_table(6, false);
	check_table(700, false);
	check_table(sized(80000), false);
}

TEST_F(each, old_tables)
{
	check_table(6, true);
	check_table(700, true);
	check_table(sized(80000), true);
}

TEST_F(each, huge_tables)
{
	stride = 601;
	check_table(1000, false);
	check_table(1000, true);
}

TEST_F(each, fields_follow_moves)
{
	const size_t count = 4096, period = 16;
	void **before;

	make_table(count);
	fill_table(count, 1);
	collect(arena, GCA_FULL);
	for (size_t i = 0; i < count; i++)
		array(KEEPER)[i] = i % period ? NULL : array(KEEPER)[i];
	before = snapshot(array(KEEPER), count);
	collect_afresh(GCA_COMPACT);
	ASSERT_GT(count_changed(array(KEEPER), before, count), 0);
	require_only_kept(count);
}

TEST_F(each, a_resized_table_stays_weak)
{
	make_table(2000);
	fill_table(2000, 2);
	root[TABLE] = box(gca_resize(arena, array(TABLE), &weak_type, 300000));
	collect_afresh(GCA_FULL);
	require_only_kept(2000);
}

TEST_F(each, other_words_are_left_alone)
{
	void *foreign = box(outside(NODE)), *impostor = (void *)7;
	struct mixed *mixed;
	char *node;

	root[0] = box(gca_new_array(arena, &mixed_type, 2));
	node = (char *)new_sparse_node(arena, 1);
	mixed = unbox(root[0]);
	mixed[0] = (struct mixed){ box(node), { box(node + WORD), foreign } };
	node = (char *)new_node(arena, 2);
	if (chosen.boxing != &unboxed)
		impostor = node + chosen.boxing->impostor_bits;
	mixed = unbox(root[0]);
	mixed[1].weak[1] = impostor;
	shake(arena);
	mixed = unbox(root[0]);
	ASSERT_TRUE(node_is(unbox(mixed[0].strong), 1));
	ASSERT_EQ((char *)mixed[0].strong + WORD, mixed[0].weak[0]);
	ASSERT_EQ(foreign, mixed[0].weak[1]);
	ASSERT_EQ(impostor, mixed[1].weak[1]);
}

/* Node n, at an even place, is all that keeps node n + 1. */
static void require_cleared(void *object, void *unused)
{
	const struct node *node = object;

	REQUIRE(!array(TABLE)[node->key]);
	REQUIRE(node_is(unbox(node->next), node->key + 1));
	REQUIRE(chosen.roots == GCA_ROOTS_AUTO || !array(TABLE)[node->key + 1]);
}

static NOINLINE void drop_finalizable_pairs(size_t count)
{
	for (size_t i = 0; i < count; i += 2) {
		struct node *node = unbox(array(KEEPER)[i]);

		node->next = array(KEEPER)[i + 1];
		REQUIRE(!gca_finalizer_set(arena, node, require_cleared, NULL,
					   i % 4 ? GCA_ORDERED :
						   GCA_UNORDERED));
	}
	memset(array(KEEPER), 0, count * WORD);
}

TEST_F(each, cleared_before_finalizers)
{
	make_table(1000);
	fill_table(1000, 1);
	drop_finalizable_pairs(1000);
	collect_afresh(GCA_FULL);
	ASSERT_TRUE(all_died(gca_finalizers_run(arena, SIZE_MAX), 500));
}

static void require_mixed_fields(void *object, void *unused)
{
	const struct mixed *mixed = object;

	REQUIRE(mixed->weak[0] == root[0] && node_is(unbox(root[0]), 0));
	REQUIRE(!mixed->weak[1] || (chosen.roots == GCA_ROOTS_AUTO &&
				    node_is(unbox(mixed->weak[1]), 1)));
}

TEST_F(each, fields_of_finalized_objects_are_cleared_or_updated)
{
	root[0] = box(new_sparse_node(arena, 0));
	for (size_t i = 0; i < 200; i++) {
		struct mixed *mixed;

		root[1] = box(new_node(arena, 1));
		mixed = gca_new(arena, &mixed_type);
		*mixed = (struct mixed){ NULL, { root[0], root[1] } };
		REQUIRE(!gca_finalizer_set(
			arena, mixed, require_mixed_fields, NULL,
			i % 2 ? GCA_ORDERED : GCA_UNORDERED));
	}
	root[1] = NULL;
	collect_afresh(GCA_MINOR);
	ASSERT_TRUE(all_died(gca_finalizers_run(arena, SIZE_MAX), 200));
}

TEST(old_fields_are_not_harvested)
{
	const size_t count = scaled(400000);
	uint64_t before;

	start_chosen((struct gca_options){ 0 });
	make_table(count);
	fill_table(count, 1);
	collect(arena, GCA_FULL);
	collect(arena, GCA_MINOR);
	before = stats(arena).pages_harvested;
	churn(arena, KIB(256));
	collect(arena, GCA_MINOR);
	ASSERT_LE(stats(arena).pages_harvested - before, 4);
	require_only_kept(count);
}

TEST_HARNESS_MAIN
