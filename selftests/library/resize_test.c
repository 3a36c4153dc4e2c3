// SPDX-License-Identifier: GPL-2.0
/* gca_resize() has realloc's meaning, at every size and for every array. */
#include "harness.h"

/* Crosses each border between small, page and chunk objects, both ways. */
static const size_t sizes[] = {
	8,	 16,	 24,	  250,	    200,     256,      264,
	8000,	 KIB(8), 8200,	  KIB(100), KIB(98), KIB(101), MIB(2),
	2100000, MIB(5), 5000000, 5200000,  MIB(3),  KIB(300), 9000,
	100,	 0,	 MIB(3),  8,	    KIB(20), 17000,    KIB(20),
};

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static void *resize_root(const gca_type *type, size_t count)
{
	void *object = gca_resize(arena, root[0], type, count);

	REQUIRE(object);
	root[0] = object;
	return object;
}

static void resize_bytes(size_t from, size_t to)
{
	const size_t kept = smaller(from, to);
	char *bytes = resize_root(&gca_bytes, to);

	REQUIRE(is_filled(bytes, kept, from));
	REQUIRE(is_zero(bytes + kept, to - kept));
	fill(bytes, to, to);
}

TEST_F(modes, bytes_through_every_size)
{
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		resize_bytes(i ? sizes[i - 1] : 0, sizes[i]);
		if (i % 3 == 0)
			collect(arena, GCA_MINOR + i / 3 % 3);
	}
}

TEST_F(exact, shrinking_then_growing_gives_zeroes)
{
	static const size_t starts[] = { 16, 48, 5000, KIB(64), MIB(3) };
	size_t size = 0;

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		resize_bytes(size, starts[i]);
		size = starts[i];
		for (size_t cut = 1; cut < size; cut *= 9) {
			resize_bytes(size, size - cut);
			resize_bytes(size - cut, size);
		}
	}
}

struct slot {
	uint64_t number;
	void *node;
	uint64_t spare;
};

struct table {
	struct slot first;
	struct slot rest[];
};

GCA_TYPE(slot_type, struct slot, node);
GCA_TYPE(table_type, struct table, first.node, GCA_TAIL_OF(rest, slot_type));

/*
 * Resizes an object of @head words and then elements of @each. Of its words,
 * every @each-th from @first on is a pointer; a sample of those get nodes.
 */
static void check_pointers_kept(const gca_type *type, size_t head, size_t each,
				size_t first)
{
	size_t words = 0;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const size_t count = sizes[i] / WORD / each;
		const size_t kept = smaller(words, head + count * each);
		void **object = resize_root(type, count);

		words = head + count * each;
		REQUIRE(is_zero(object + kept, (words - kept) * WORD));
		/* These nodes are young, and their pages written, at each resize. */
		collect(arena, GCA_MINOR);
		churn(arena, KIB(64));
		for (size_t at = first; at < words;
		     at += each * (1 + at / 64)) {
			REQUIRE(at >= kept ||
				node_is(((void **)root[0])[at], at));
			store_node(&root[0], at);
		}
	}
}

TEST_F(modes, pointers_are_kept)
{
	check_pointers_kept(&gca_pointers, 0, 1, 0);
}

TEST_F(exact, structs_are_kept)
{
	check_pointers_kept(&slot_type, 0, 3, 1);
}

TEST_F(exact, tails_are_kept)
{
	check_pointers_kept(&table_type, 3, 3, 1);
}

TEST_F(exact, elements_cut_off_keep_nothing_alive)
{
	static const size_t counts[] = { 2, 100, 5000, 300000 };

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint64_t without;

		resize_root(&gca_pointers, counts[i] - 1);
		without = live_bytes(arena);
		resize_root(&gca_pointers, counts[i]);
		build_list(arena, &root[1], MIB(1) / NODE / 16, 0);
		((void **)root[0])[counts[i] - 1] = root[1];
		root[1] = NULL;
		resize_root(&gca_pointers, counts[i] - 1);
		ASSERT_LT(live_bytes(arena), without + MIB(1) / 16);
	}
}

/* Resizing is a collection point, yet its argument is safe without a root. */
TEST(argument_needs_no_root)
{
	void **array = NULL;

	enable_check();
	start(GCA_ROOTS_EXACT, NULL);
	for (size_t count = 1; count < 300000; count += count / 4 + 1) {
		root[0] = array;
		if (!array)
			resize_root(&gca_pointers, 1);
		store_node(&root[0], 0);
		array = root[0];
		root[0] = NULL;
		array = gca_resize(arena, array, &gca_pointers, count);
		ASSERT_TRUE(array && node_is(array[0], 0));
	}
	ASSERT_GT(collections(arena), 0);
}

TEST_F(modes, large_objects_grow_without_a_copy_on_the_module)
{
	size_t moved = 0;

	resize_bytes(0, KIB(512));
	for (size_t size = KIB(512); size <= MIB(4); size *= 2) {
		const void *before = root[0];

		/* A neighbour, so that it cannot always grow in place. */
		root[size / KIB(512)] = gca_new_bytes(arena, size);
		resize_bytes(size, 2 * size);
		moved += root[0] == before ? 0 : size;
	}
	ASSERT_GT(moved, 0);
	ASSERT_TRUE(!backend_is(arena, "module") ||
		    stats(arena).bytes_remapped >= moved);
	ASSERT_GE(stats(arena).bytes_compacted, stats(arena).bytes_remapped);
}

/* Whoever holds the pin still reads the old address. */
TEST_F(exact, pinned_object_stays_readable)
{
	static const size_t starts[] = { 100, KIB(64), MIB(3) };

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		const size_t size = starts[i];
		void *pinned;

		root[0] = NULL;
		resize_bytes(0, size);
		pinned = root[0];
		ASSERT_EQ(0, gca_pin(arena, pinned));
		root[1] = gca_new_bytes(arena, size);
		resize_root(&gca_bytes, 3 * size);
		shake(arena);
		ASSERT_TRUE(is_filled(pinned, size, size));
		ASSERT_TRUE(is_filled(root[0], size, size));
		ASSERT_EQ(0, gca_unpin(arena, pinned));
	}
}

static bool is_refused(void *object, const gca_type *type)
{
	return FAILS(gca_resize(arena, object, type, 1000), NULL, EINVAL);
}

TEST(wrong_objects_are_refused)
{
	gca_arena *other = create_arena(GCA_ROOTS_EXACT, NULL);
	char local[16];

	start(GCA_ROOTS_EXACT, NULL);
	resize_bytes(0, 64);
	root[1] = gca_new_pointers(arena, 5000);
	EXPECT_TRUE(is_refused(local, &gca_bytes));
	EXPECT_TRUE(is_refused((char *)root[0] + 16, &gca_bytes));
	EXPECT_TRUE(is_refused((char *)root[1] + PAGE, &gca_pointers));
	EXPECT_TRUE(is_refused(root[0], &gca_pointers));
	EXPECT_TRUE(is_refused(root[1], &gca_bytes));
	EXPECT_TRUE(is_refused(root[1], &slot_type));
	EXPECT_TRUE(is_refused(gca_new_bytes(other, 64), &gca_bytes));
	EXPECT_TRUE(is_filled(root[0], 64, 64));
}

/* Its tail starts before the end of the struct. */
struct padded {
	void *owner;
	int length;
	char text[];
};

GCA_TYPE(padded_type, struct padded, owner, GCA_TAIL_DATA(text));

TEST_F(exact, tail_in_the_padding_is_zeroed_too)
{
	static const size_t lengths[][2] = { { 12, 2 },
					     { 100, 2 },
					     { 20000, 10000 } };

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		const size_t full = lengths[i][0], cut = lengths[i][1];
		struct padded *object =
			gca_new_array(arena, &padded_type, full);

		memset(object->text, 'x', full);
		object = gca_resize(arena, object, &padded_type, cut);
		object = gca_resize(arena, object, &padded_type, full);
		EXPECT_EQ('x', object->text[cut - 1]);
		EXPECT_TRUE(is_zero(object->text + cut, full - cut));
	}
}

static void resize_in_place(size_t index)
{
	void **text = gca_handle(arena, gca_new_bytes(arena, 16));

	advance_stage();
	for (size_t i = 0; keep_running(); i++)
		*text = gca_resize(arena, *text, &gca_bytes, 1 + i % 16);
}

TEST(resizing_in_place_is_a_collection_point)
{
	set_deadline(DEADLOCK_SECONDS);
	start(GCA_ROOTS_EXACT, NULL);
	start_threads(1, resize_in_place);
	block_until_stage(1);
	collect_beside_threads(4, 2);
}

TEST_HARNESS_MAIN
