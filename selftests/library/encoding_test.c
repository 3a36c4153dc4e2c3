// SPDX-License-Identifier: GPL-2.0
/* Low tags and NaN-boxing are honoured wherever a pointer can be. */
#include "harness.h"

/* Even places get pointers, and odd ones impostors that hold an address. */
enum { PLACES = 256 };

struct record {
	uint64_t values[PLACES];
};

struct raw_record {
	void *pointers[PLACES];
};

GCA_TYPE(record_type, struct record, values);
GCA_TYPE(raw_record_type, struct raw_record, GCA_RAW(pointers));

/* clang-format off */
STATELESS_FIXTURE(encoded) { const struct boxing *boxing; };
FIXTURE_VARIANT_ADD(encoded, low_tags) { &low_tags };
FIXTURE_VARIANT_ADD(encoded, nan_boxed) { &nan_boxed };
FIXTURE_VARIANT_ADD(encoded, both) { &tagged_nan_boxed };
/* clang-format on */

static const struct boxing *boxing;
static uint64_t *written;

FIXTURE_SETUP(encoded)
{
	boxing = variant->boxing;
	written = outside(PLACES * WORD);
}

static void start_encoded(enum gca_roots roots)
{
	start(roots, &(struct gca_options){ .encoding = boxing->encoding });
}

static void *box(void *object)
{
	return (char *)object + boxing->pointer_bits;
}

static void *unbox(void *value)
{
	return (char *)value - boxing->pointer_bits;
}

static NOINLINE void *new_value(size_t place)
{
	char *node = (char *)new_sparse_node(arena, place);
	void *value = place % 2 ? node + boxing->impostor_bits : box(node);

	written[place] = (uintptr_t)value;
	return value;
}

/* Returns how many of the pointers have changed. */
static size_t check_values(void *const *values)
{
	size_t moved = 0;

	for (size_t i = 0; i < PLACES; i += 2) {
		REQUIRE(node_is(unbox(values[i]), i));
		REQUIRE((uintptr_t)values[i + 1] == written[i + 1]);
		moved += (uintptr_t)values[i] != written[i];
	}
	return moved;
}

static void check_holder(void *holder)
{
	uint64_t alone;

	root[0] = box(holder);
	alone = live_bytes(arena);
	for (size_t i = 0; i < PLACES; i++) {
		void *value = new_value(i);

		((void **)unbox(root[0]))[i] = value;
	}
	shake(arena);
	REQUIRE(check_values(unbox(root[0])) > 0);
	REQUIRE(live_bytes(arena) == alone + PLACES / 2 * NODE);
}

TEST_F(encoded, fields)
{
	start_encoded(GCA_ROOTS_EXACT);
	check_holder(gca_new(arena, &record_type));
}

TEST_F(encoded, arrays)
{
	start_encoded(GCA_ROOTS_EXACT);
	check_holder(gca_new_pointers(arena, PLACES));
	check_holder(gca_new_pointers(arena, KIB(64)));
}

TEST_F(encoded, roots)
{
	start_encoded(GCA_ROOTS_EXACT);
	for (size_t i = 0; i < PLACES; i++)
		root[i] = new_value(i);
	shake(arena);
	ASSERT_GT(check_values(root), 0);
	ASSERT_EQ(PLACES / 2 * NODE, live_bytes(arena));
}

TEST_F(encoded, handles)
{
	void **handles[PLACES], *values[PLACES];

	start_encoded(GCA_ROOTS_EXACT);
	for (size_t i = 0; i < PLACES; i++)
		handles[i] = gca_handle(arena, new_value(i));
	shake(arena);
	ASSERT_EQ(PLACES / 2 * NODE, live_bytes(arena));
	for (size_t i = 0; i < PLACES; i++)
		values[i] = *handles[i];
	ASSERT_GT(check_values(values), 0);
}

/* C code holds plain pointers as well, whatever the encoding. */
TEST_F(encoded, stack_and_statics)
{
	void *values[PLACES], *plain[PLACES];

	start_encoded(GCA_ROOTS_AUTO);
	for (size_t i = 0; i < PLACES; i++) {
		root[i] = box(new_sparse_node(arena, i));
		plain[i] = new_sparse_node(arena, i);
		values[i] = new_value(i);
	}
	ASSERT_EQ(0, check_values(values));
	shake(arena);
	ASSERT_GE(live_bytes(arena), (2 * PLACES + PLACES / 2) * NODE);
	ASSERT_EQ(0, check_values(values));
	for (size_t i = 0; i < PLACES; i++)
		ASSERT_TRUE(node_is(plain[i], i) && node_is(unbox(root[i]), i));
}

TEST_F(encoded, raw_fields_ignore_the_encoding)
{
	start_encoded(GCA_ROOTS_EXACT);
	root[0] = box(gca_new(arena, &raw_record_type));
	collect(arena, GCA_FULL);
	for (size_t i = 0; i < PLACES; i++) {
		struct node *node = new_sparse_node(arena, i);

		((void **)unbox(root[0]))[i] = node;
	}
	shake(arena);
	ASSERT_GE(live_bytes(arena), PLACES * (WORD + NODE));
	for (size_t i = 0; i < PLACES; i++)
		ASSERT_TRUE(node_is(((void **)unbox(root[0]))[i], i));
}

TEST(each_low_tag_is_told_apart)
{
	for (unsigned int tag = 0; tag < 8; tag++) {
		start(GCA_ROOTS_EXACT,
		      &(struct gca_options){ .encoding.low_tags = 1 << tag });
		for (size_t i = 0; i < 8; i++)
			root[i] = (char *)new_node(arena, i) + i;
		shake(arena);
		ASSERT_EQ(NODE, live_bytes(arena));
		ASSERT_TRUE(node_is((void *)((char *)root[tag] - tag), tag));
		gca_arena_destroy(arena);
		memset(root, 0, sizeof(root));
	}
}

TEST_HARNESS_MAIN
