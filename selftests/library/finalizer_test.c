// SPDX-License-Identifier: GPL-2.0
/* Each finalizer runs once, on request, on an object that is intact. */
#include <setjmp.h>
#include <stdatomic.h>

#include "variants.h"

enum { COUNT = 1000, KEEPER = 0, FRESH };

/* By key. Only counted, so any order will do. */
static atomic_uchar runs[1 << 16];

static void **keeper(void)
{
	return unbox(root[KEEPER]);
}

static void count_run(void *object, void *data)
{
	const struct node *node = object;

	REQUIRE(node_is(node, node->key));
	REQUIRE(node_is(unbox(node->item), ~node->key));
	REQUIRE(!runs[node->key]++);
}

static struct node *new_finalizable(size_t key,
				    void (*finalize)(void *, void *))
{
	const gca_scope scope = gca_scope_open(arena);
	void **item = gca_handle(arena, box(new_node(arena, ~key)));
	struct node *node = new_node(arena, key);

	node->item = *item;
	gca_scope_close(arena, scope);
	REQUIRE(!gca_finalizer_set(arena, node, finalize, NULL,
				   key % 2 ? GCA_ORDERED : GCA_UNORDERED));
	return node;
}

static NOINLINE void keep_finalizable(void (*finalize)(void *, void *))
{
	root[KEEPER] = box(gca_new_pointers(arena, COUNT));
	for (size_t i = 0; i < COUNT; i++) {
		void *node = box(new_finalizable(i, finalize));

		keeper()[i] = node;
	}
}

static void drop_all(void)
{
	memset(keeper(), 0, COUNT * WORD);
}

static size_t run_after(enum gca_collection kind)
{
	collect_afresh(kind);
	return gca_finalizers_run(arena, SIZE_MAX);
}

TEST_F(each, each_runs_once_and_on_request)
{
	size_t count;

	keep_finalizable(count_run);
	shake(arena);
	ASSERT_EQ(0, gca_finalizers_run(arena, SIZE_MAX));
	drop_all();
	collect_afresh(GCA_FULL);
	ASSERT_TRUE(is_zero(runs, COUNT));
	ASSERT_EQ(0, gca_finalizers_run(arena, 0));
	ASSERT_EQ(10, gca_finalizers_run(arena, 10));
	/* The others wait through these. */
	shake(arena);
	count = 10 + gca_finalizers_run(arena, SIZE_MAX);
	ASSERT_TRUE(all_died(count, COUNT));
	ASSERT_LE(count + run_after(GCA_FULL), COUNT);
}

static NOINLINE void drop_young(size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++)
		new_finalizable(first + i, count_run);
}

TEST_F(each, minor_collections_find_young_ones)
{
	drop_young(0, 100);
	ASSERT_TRUE(all_died(run_after(GCA_MINOR), 100));
}

static void never(void *object, void *data)
{
	REQUIRE(!"the finalizer was replaced");
}

TEST_F(each, can_be_replaced_and_removed)
{
	keep_finalizable(never);
	shake(arena);
	for (size_t i = 0; i < COUNT; i++)
		ASSERT_EQ(0, gca_finalizer_set(
				     arena, (char *)unbox(keeper()[i]) + WORD,
				     i % 2 ? count_run : NULL, NULL,
				     GCA_UNORDERED));
	drop_all();
	ASSERT_TRUE(all_died(run_after(GCA_FULL), COUNT / 2));
	keep_finalizable(never);
	drop_all();
	collect(arena, GCA_FULL);
	gca_arena_destroy(arena);
}

static uint64_t *identities;

/* Comes back by a store into an old object or by a pin, with a new finalizer. */
static void resurrect(void *object, void *pinned)
{
	const struct node *node = object;

	REQUIRE(gca_identity(arena, object) == identities[node->key]);
	REQUIRE(!gca_finalizer_set(arena, object, count_run, NULL,
				   GCA_UNORDERED));
	if (node->key % 2) {
		keeper()[node->key] = box(object);
	} else {
		REQUIRE(!gca_pin(arena, object));
		((void **)pinned)[node->key] = object;
	}
}

static NOINLINE void require_resurrected(void **pinned)
{
	for (size_t i = 0; i < COUNT; i++) {
		struct node *node = i % 2 ? unbox(keeper()[i]) : pinned[i];

		if (!node)
			continue;
		REQUIRE(node_is(node, i) && node_is(unbox(node->item), ~i));
		REQUIRE(gca_identity(arena, node) == identities[i]);
		REQUIRE(i % 2 || !gca_unpin(arena, node));
	}
}

TEST_F(each, resurrection)
{
	void **pinned = outside(COUNT * WORD);

	identities = outside(COUNT * sizeof(*identities));
	keep_finalizable(never);
	for (size_t i = 0; i < COUNT; i++) {
		identities[i] = gca_identity(arena, unbox(keeper()[i]));
		REQUIRE(!gca_finalizer_set(arena, unbox(keeper()[i]), resurrect,
					   pinned, GCA_UNORDERED));
	}
	shake(arena);
	drop_all();
	ASSERT_TRUE(all_died(run_after(GCA_FULL), COUNT));
	shake(arena);
	ASSERT_TRUE(all_died(COUNT - gca_finalizers_run(arena, COUNT), COUNT));
	ASSERT_TRUE(is_zero(runs, COUNT));
	require_resurrected(pinned);
	drop_all();
	ASSERT_TRUE(all_died(run_after(GCA_FULL), COUNT));
}

static void require_data(void *object, void *data)
{
	const struct node *node = object;

	REQUIRE(node_is(data, COUNT + node->key));
}

TEST_F(each, data_is_kept_in_place_until_it_has_run)
{
	keep_finalizable(never);
	for (size_t i = 0; i < COUNT; i++) {
		struct node *data = new_sparse_node(arena, COUNT + i);

		REQUIRE(!gca_finalizer_set(arena, unbox(keeper()[i]),
					   require_data, data, GCA_ORDERED));
	}
	shake(arena);
	drop_all();
	collect_afresh(GCA_FULL);
	shake(arena);
	ASSERT_TRUE(all_died(gca_finalizers_run(arena, SIZE_MAX), COUNT));
	root[KEEPER] = NULL;
	ASSERT_TRUE(chosen.roots == GCA_ROOTS_AUTO || !live_bytes(arena));
}

static void collect_and_nest(void *object, void *data)
{
	const struct node *node = object;

	if (node->key % 100 == 0)
		shake(arena);
	REQUIRE(gca_finalizers_run(arena, SIZE_MAX) == 0);
	count_run(object, data);
}

TEST_F(each, none_runs_inside_another)
{
	keep_finalizable(collect_and_nest);
	drop_all();
	ASSERT_TRUE(all_died(run_after(GCA_FULL), COUNT));
}

static jmp_buf escape;

static void leave_by_longjmp(void *object, void *data)
{
	count_run(object, data);
	longjmp(escape, 1);
}

TEST_F(each, longjmp_leaves_the_rest_to_run)
{
	static size_t escapes;

	keep_finalizable(leave_by_longjmp);
	drop_all();
	collect_afresh(GCA_FULL);
	if (setjmp(escape) && ++escapes % 250 == 0)
		shake(arena);
	ASSERT_EQ(0, gca_finalizers_run(arena, SIZE_MAX));
	ASSERT_TRUE(all_died(escapes, COUNT));
}

enum { THREADS = 3 };

static void make_and_run(size_t index)
{
	const size_t count = sized(COUNT_OF(runs) / THREADS) / 100;

	for (size_t i = 0; i < count; i++) {
		drop_young((index * count + i) * 100, 100);
		if (i % 16 == index)
			collect(arena, i % 5 ? GCA_MINOR : GCA_COMPACT);
		gca_finalizers_run(arena, 150);
	}
}

TEST_F(each, threads_share_the_queue)
{
	const size_t count = sized(COUNT_OF(runs) / THREADS) / 100 * 100;
	size_t total = 0;

	start_threads(THREADS, make_and_run);
	finish_threads();
	run_after(GCA_FULL);
	for (size_t i = 0; i < COUNT_OF(runs); i++)
		total += runs[i];
	ASSERT_TRUE(all_died(total, THREADS * count));
}

TEST_F(exact, a_forked_child_has_its_own_queue)
{
	pid_t child;

	drop_young(0, COUNT);
	collect(arena, GCA_FULL);
	child = fork();
	ASSERT_EQ(COUNT, run_after(GCA_MINOR));
	if (!child)
		_exit(EXIT_SUCCESS);
	require_success(child);
}

/* Its last word leads to a node. */
static void check_array(void *object, void *size)
{
	void **array = object;

	REQUIRE(node_is(array[(size_t)size / WORD - 1], (size_t)size));
	root[FRESH] = root[KEEPER] ? object : NULL;
}

static void *drop_array(size_t size, bool old)
{
	void **array;

	root[FRESH] = new_node(arena, size);
	array = gca_new_pointers(arena, size / WORD);
	array[size / WORD - 1] = root[FRESH];
	root[FRESH] = array;
	REQUIRE(!gca_finalizer_set(arena, root[FRESH], check_array,
				   (void *)size, GCA_ORDERED));
	if (old)
		collect(arena, GCA_FULL);
	array = root[FRESH];
	root[FRESH] = NULL;
	REQUIRE(run_after(old ? GCA_FULL : GCA_MINOR) == 1);
	return array;
}

static const size_t sizes[] = { 16, 3000, KIB(100), MIB(5) };

TEST_F(exact, the_next_minor_collection_frees_any_size)
{
	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		void *array = drop_array(sizes[i / 2], i % 2);

		collect(arena, GCA_MINOR);
		ASSERT_TRUE(FAILS(gca_pin(arena, array), -1, EINVAL));
		ASSERT_LE(stats(arena).live_bytes, NODE);
	}
	collect(arena, GCA_COMPACT);
	ASSERT_LT(stats(arena).heap_bytes, MIB(1));
}

TEST_F(exact, any_size_can_come_back_and_be_written)
{
	root[KEEPER] = new_node(arena, 0);
	for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
		const size_t last = sizes[i / 2] / WORD - 1;

		drop_array(sizes[i / 2], i % 2);
		collect(arena, GCA_MINOR);
		ASSERT_TRUE(
			node_is(((void **)root[FRESH])[last], sizes[i / 2]));
		store_node(&root[FRESH], last);
		shake(arena);
		ASSERT_TRUE(node_is(((void **)root[FRESH])[last], last));
		ASSERT_LE(live_bytes(arena), 2 * sizes[i / 2] + 2 * NODE);
	}
}

static void come_back_or_not(void *object, void *data)
{
	const struct node *node = object;

	count_run(object, data);
	if (node->key % 4 == 1)
		root[node->key] = object;
}

/* Pages are meshed before, and while, their objects await finalizers. */
TEST(objects_that_may_not_move_share_pages)
{
	uint64_t random = 1;

	chosen.roots = GCA_ROOTS_AUTO;
	start_chosen((struct gca_options){ 0 });
	for (size_t i = 0; i < ROOT_COUNT; i++) {
		churn(arena, random_below(&random, 64) * NODE);
		root[i] = new_finalizable(i, come_back_or_not);
	}
	collect_afresh(GCA_COMPACT);
	ASSERT_EQ(backend_is(arena, "module"), stats(arena).bytes_meshed > 0);
	for (size_t i = 1; i < ROOT_COUNT; i += 2)
		root[i] = NULL;
	ASSERT_TRUE(all_died(run_after(GCA_FULL), ROOT_COUNT / 2));
	shake(arena);
	for (size_t i = 0; i < ROOT_COUNT; i++) {
		const struct node *node = root[i];

		if (i % 2 == 0 || (i % 4 == 1 && runs[i]))
			ASSERT_TRUE(node_is(node, i) &&
				    node_is(node->item, ~i));
	}
}

TEST_F(each, bad_arguments)
{
	void *node = new_node(arena, 0);

	ASSERT_TRUE(
		FAILS(gca_finalizer_set(NULL, node, never, NULL, GCA_ORDERED),
		      -1, EINVAL));
	ASSERT_TRUE(
		FAILS(gca_finalizer_set(arena, root, never, NULL, GCA_ORDERED),
		      -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_finalizer_set(arena, node, never, NULL, 0), -1,
			  EINVAL));
	ASSERT_EQ(0, gca_finalizer_set(arena, node, NULL, NULL, 0));
	ASSERT_EQ(0, gca_finalizers_run(NULL, 1));
	ASSERT_EQ(0, run_after(GCA_FULL));
}

TEST_HARNESS_MAIN
