// SPDX-License-Identifier: GPL-2.0
/* Objects of every size are zeroed, aligned and apart; arenas come and go. */
#include <fcntl.h>

#include "harness.h"

/* Objects share blocks up to the first size, and chunks up to the second. */
#define LARGEST_SMALL KIB(8)
#define CHUNK MIB(2)

static size_t sizes[2048];
static size_t size_count;

static void add_edge(size_t edge, size_t unit)
{
	sizes[size_count++] = edge - unit;
	sizes[size_count++] = edge;
	sizes[size_count++] = edge + unit;
}

/* Small numbers lie outside every arena, so pointer arrays may hold them. */
static char filler(size_t object, size_t offset)
{
	return (char)(offset % WORD < 2 ? object % 255 + 1 : 0);
}

static void check_size_edges(const gca_type *type)
{
	const size_t unit = type->size;

	for (size_t edge = 16; edge <= LARGEST_SMALL; edge += 16)
		add_edge(edge, unit);
	for (size_t pages = 3; pages <= 17; pages++)
		add_edge(pages * PAGE, unit);
	add_edge(CHUNK, unit);
	root[0] = gca_new_pointers(arena, size_count);

	/* The second round gets memory that the first one dirtied. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < size_count; i++) {
			char *object =
				gca_new_array(arena, type, sizes[i] / unit);

			REQUIRE(object && is_zero(object, sizes[i]));
			REQUIRE(unit > 1 || (uintptr_t)object % 16 == 0);
			for (size_t at = 0; at < sizes[i]; at++)
				object[at] = filler(i, unit > 1 ? at : 0);
			((void **)root[0])[i] = object;
		}
		shake(arena);
		for (size_t i = 0; i < size_count; i++) {
			const char *object = ((void **)root[0])[i];

			for (size_t at = 0; at < sizes[i]; at++)
				REQUIRE(object[at] ==
					filler(i, unit > 1 ? at : 0));
		}
		memset(root[0], 0, size_count * WORD);
		collect(arena, GCA_FULL);
	}
}

TEST(bytes_at_each_size_edge)
{
	start(GCA_ROOTS_EXACT, NULL);
	check_size_edges(&gca_bytes);
}

TEST(pointers_at_each_size_edge)
{
	start(GCA_ROOTS_AUTO, NULL);
	check_size_edges(&gca_pointers);
}

/* Replaces random objects, so that new ones land in holes between old ones. */
TEST_F(modes, holes_are_zeroed)
{
	uint64_t random = 1;
	size_t held[ROOT_COUNT] = { 0 };

	for (size_t step = 0; step < scaled(40000); step++) {
		size_t i = random_below(&random, ROOT_COUNT);

		ASSERT_TRUE(!root[i] || is_filled(root[i], held[i], i));
		held[i] = 1 + random_below(&random, step % 16 ? 300 : KIB(20));
		root[i] = gca_new_bytes(arena, held[i]);
		ASSERT_TRUE(root[i] && is_zero(root[i], held[i]));
		fill(root[i], held[i], i);
		if (step % 500 == 0)
			collect(arena, step % 1000 ? GCA_MINOR : GCA_FULL);
	}
}

TEST_F(exact, empty_objects_are_objects)
{
	const size_t count = 30;

	for (size_t i = 0; i < count; i += 3) {
		root[i] = gca_new_bytes(arena, 0);
		root[i + 1] = gca_new_pointers(arena, 0);
		root[i + 2] = gca_new_array(arena, &node_type, 0);
	}
	shake(arena);
	for (size_t i = 0; i < count; i++) {
		ASSERT_NE(0, gca_identity(arena, root[i]));
		for (size_t j = 0; j < i; j++)
			ASSERT_NE(root[i], root[j]);
	}
}

/* Over 4 GiB where the machine has room, so that no size fits 32 bits. */
TEST(gigabytes_kept_by_their_last_byte)
{
	const size_t room = sysconf(_SC_PHYS_PAGES) * PAGE / 16 * 9;
	const size_t wanted = scaled(GIB(4)) + MIB(3);
	const size_t size = room < wanted ? room : wanted;
	char *object;

	start(GCA_ROOTS_EXACT, NULL);
	object = gca_new_bytes(arena, size);
	ASSERT_NE(NULL, object);
	for (size_t at = 0; at < size - PAGE; at += MIB(64)) {
		ASSERT_TRUE(is_zero(object + at, PAGE));
		fill(object + at, PAGE, at);
	}
	root[0] = object + size - 1;
	shake(arena);
	ASSERT_GE(live_bytes(arena), size);
	object = (char *)root[0] - (size - 1);
	for (size_t at = 0; at < size - PAGE; at += MIB(64))
		ASSERT_TRUE(is_filled(object + at, PAGE, at));
	root[0] = NULL;
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_F(modes, huge_pointer_array)
{
	const size_t count = scaled(MIB(256)) / WORD, stride = count / 16 - 1;

	root[0] = gca_new_pointers(arena, count);
	ASSERT_NE(NULL, root[0]);
	collect(arena, GCA_MINOR);
	for (size_t i = count - 1; i < count; i -= stride)
		store_node(&root[0], i);
	shake(arena);
	for (size_t i = count - 1; i < count; i -= stride)
		ASSERT_TRUE(node_is(((void **)root[0])[i], i));
}

TEST_F(modes, figures_add_up)
{
	const size_t length = MIB(1) / NODE;
	struct gca_stats figures = stats(arena);

	ASSERT_EQ(0, figures.bytes_allocated);
	ASSERT_EQ(0, collections(arena));
	build_list(arena, &root[0], length, 0);
	churn(arena, MIB(7));
	collect(arena, GCA_FULL);
	figures = stats(arena);
	EXPECT_GE(figures.bytes_allocated, MIB(8));
	EXPECT_LE(figures.bytes_allocated, MIB(8) + KIB(256));
	EXPECT_GE(figures.live_bytes, MIB(1));
	EXPECT_LE(figures.live_bytes, MIB(1) + KIB(4));
	EXPECT_GE(figures.heap_bytes, figures.live_bytes);
	EXPECT_GT(figures.metadata_bytes, 0);
	EXPECT_GT(figures.longest_pause_ns, 0);
	EXPECT_GE(figures.total_pause_ns, figures.longest_pause_ns);
	collect(arena, GCA_COMPACT);
	EXPECT_GT(stats(arena).full_collections, figures.full_collections);
}

TEST(bad_arguments_are_refused)
{
	const struct gca_options empty_box = { .encoding.box_min = 2,
					       .encoding.box_max = 1 };

	EXPECT_TRUE(FAILS(gca_arena_create(0, NULL), NULL, EINVAL));
	EXPECT_TRUE(FAILS(gca_arena_create(GCA_ROOTS_EXACT + 1, NULL), NULL,
			  EINVAL));
	EXPECT_TRUE(FAILS(gca_arena_create(GCA_ROOTS_AUTO, &empty_box), NULL,
			  EINVAL));
	start(GCA_ROOTS_EXACT, NULL);
	EXPECT_TRUE(FAILS(gca_collect(arena, 0), -1, EINVAL));
	EXPECT_TRUE(FAILS(gca_collect(arena, GCA_COMPACT + 1), -1, EINVAL));
}

/* Leaves a half-used cursor, a pin, a handle and a root for destroy to drop. */
static void use_and_destroy(enum gca_roots roots)
{
	start(roots, NULL);
	build_list(arena, &root[0], 1000, 0);
	root[1] = gca_new_bytes(arena, MIB(3));
	REQUIRE(!gca_pin(arena, root[0]) && gca_identity(arena, root[0]));
	REQUIRE(gca_handle(arena, root[1]));
	collect(arena, GCA_FULL);
	churn(arena, NODE);
	REQUIRE(list_is(root[0], 1000, 0));
	gca_arena_destroy(arena);
	root[0] = NULL;
	root[1] = NULL;
}

static size_t count_descriptors(void)
{
	size_t count = 0;

	for (int descriptor = 0; descriptor < 256; descriptor++)
		count += fcntl(descriptor, F_GETFD) >= 0;
	return count;
}

TEST(destroy_gives_everything_back)
{
	size_t mapped, descriptors;

	use_and_destroy(GCA_ROOTS_AUTO);
	mapped = mapped_bytes();
	descriptors = count_descriptors();
	for (size_t i = 0; i < scaled(200); i++)
		use_and_destroy(i % 2 ? GCA_ROOTS_AUTO : GCA_ROOTS_EXACT);
	EXPECT_LE(mapped_bytes(), mapped + MIB(1));
	EXPECT_EQ(descriptors, count_descriptors());
}

TEST(arenas_are_independent)
{
	gca_arena *heaps[8];

	for (size_t i = 0; i < COUNT_OF(heaps); i++) {
		heaps[i] = create_arena(GCA_ROOTS_EXACT, NULL);
		ASSERT_EQ(0, gca_root_add(heaps[i], &root[i], 1));
		build_list(heaps[i], &root[i], 100 * (i + 1), i);
	}
	shake(heaps[0]);
	gca_arena_destroy(heaps[0]);
	for (size_t i = 1; i < COUNT_OF(heaps); i++) {
		ASSERT_EQ(0, collections(heaps[i]));
		ASSERT_EQ(100 * (i + 1) * NODE, live_bytes(heaps[i]));
		ASSERT_TRUE(list_is(root[i], 100 * (i + 1), i));
	}
}

TEST_HARNESS_MAIN
