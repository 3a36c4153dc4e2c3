// SPDX-License-Identifier: GPL-2.0
/* Types that are over-aligned, built at run time, wrong, or used from C++. */
#include "cxx_client.h"
#include "harness.h"

struct line {
	_Alignas(64) void *link;
};

struct page {
	_Alignas(4096) void *link;
};

struct lanes {
	void *link;
	double values[] __attribute__((aligned(32)));
};

GCA_TYPE(line_type, struct line, link);
GCA_TYPE(page_type, struct page, link);
GCA_TYPE(lanes_type, struct lanes, link, GCA_TAIL_DATA(values));

static void require_aligned_roots(size_t alignment)
{
	for (size_t i = 0; i < ROOT_COUNT; i++)
		REQUIRE((uintptr_t)root[i] % alignment == 0);
}

TEST_F(exact, alignment_holds_across_moves)
{
	const gca_type *types[] = { &line_type, &page_type, &lanes_type };

	for (size_t t = 0; t < COUNT_OF(types); t++) {
		for (size_t i = 0; i < ROOT_COUNT; i++) {
			size_t count = i % 23;

			root[i] =
				count ? gca_new_array(arena, types[t], count) :
					gca_new(arena, types[t]);
			ASSERT_NE(NULL, root[i]);
		}
		require_aligned_roots(types[t]->alignment);
		for (size_t i = 0; i < ROOT_COUNT; i += 2)
			root[i] = NULL;
		shake(arena);
		require_aligned_roots(types[t]->alignment);
	}
}

/* As a runtime would make for each of its classes. */
struct built_type {
	gca_type type;
	struct gca_type_cache cache;
	struct gca_field fields[2];
};

/* Its one pointer is its last word. */
static struct built_type *build_type(size_t words)
{
	struct built_type *built = outside(sizeof(*built));

	built->fields[0] = (struct gca_field){ .name = "last",
					       .kind = GCA_FIELD_VALUE,
					       .offset = (words - 1) * WORD,
					       .size = WORD };
	built->type = (gca_type){ "built", words * WORD, WORD, built->fields,
				  .cache = &built->cache };
	return built;
}

TEST_F(modes, thousands_of_built_types)
{
	const size_t count = scaled(2000), most_words = 50;
	void **object;

	for (size_t i = 0; i < count; i++) {
		size_t words = i % most_words + 1;

		object = gca_new(arena, &build_type(words)->type);
		ASSERT_NE(NULL, object);
		fill(object, (words - 1) * WORD, i);
		object[words - 1] = root[0];
		root[0] = object;
	}
	shake(arena);
	object = root[0];
	for (size_t i = count; i--; object = object[i % most_words])
		ASSERT_TRUE(is_filled(object, i % most_words * WORD, i));
	ASSERT_EQ(NULL, object);
}

TEST_F(exact, first_allocation_copies_the_fields)
{
	struct built_type *built = build_type(3);

	root[0] = gca_new(arena, &built->type);
	memset(built->fields, 0xff, sizeof(built->fields));
	store_node(&root[0], 2);
	shake(arena);
	ASSERT_TRUE(node_is(((void **)root[0])[2], 2));
}

static void trace_word(gca_tracer *tracer, void *object, size_t size)
{
	gca_trace(tracer, object);
}

GCA_TRACED_TYPE(traced_type, trace_word, GCA_HEAP_ONLY, void *);

struct bad_type {
	const char *fault;
	size_t size, alignment;
	struct gca_field fields[3];
};

#define FIELD(kind, ...)                               \
	{                                              \
		"field", GCA_FIELD_##kind, __VA_ARGS__ \
	}

static const struct bad_type bad_types[] = {
	{ "alignment is no power of two", 48, 24, { { 0 } } },
	{ "field past the end", 16, 8, { FIELD(VALUE, 16, 8, 0, NULL) } },
	{ "field across the end", 16, 8, { FIELD(VALUE, 8, 16, 0, NULL) } },
	{ "offset wraps", 16, 8, { FIELD(VALUE, SIZE_MAX - 7, 16, 0, NULL) } },
	{ "misaligned field", 16, 8, { FIELD(VALUE, 4, 8, 0, NULL) } },
	{ "half a pointer", 16, 8, { FIELD(VALUE, 0, 4, 0, NULL) } },
	{ "pointers in 12 bytes", 12, 4, { FIELD(VALUE, 0, 8, 0, NULL) } },
	{ "unknown kind", 16, 8, { FIELD(TAIL + 1, 0, 8, 0, NULL) } },
	{ "base past the end", 16, 8, { FIELD(WITHIN, 0, 8, 16, NULL) } },
	{ "base is data", 16, 8, { FIELD(WITHIN, 0, 8, 8, NULL) } },
	{ "half a weak field", 16, 8, { FIELD(WEAK, 0, 4, 0, NULL) } },
	{ "key is the value", 16, 8, { FIELD(EPHEMERON, 8, 8, 8, NULL) } },
	{ "key past the end", 16, 8, { FIELD(EPHEMERON, 0, 8, 16, NULL) } },
	{ "misaligned key", 24, 8, { FIELD(EPHEMERON, 0, 8, 12, NULL) } },
	{ "array of values", 24, 8, { FIELD(EPHEMERON, 0, 16, 16, NULL) } },
	{ "strong key",
	  16,
	  8,
	  { FIELD(EPHEMERON, 8, 8, 0, NULL), FIELD(VALUE, 0, 8, 0, NULL) } },
	{ "shared key",
	  24,
	  8,
	  { FIELD(EPHEMERON, 8, 8, 0, NULL),
	    FIELD(EPHEMERON, 16, 8, 0, NULL) } },
	{ "key in the tail",
	  16,
	  8,
	  { FIELD(EPHEMERON, 0, 8, 8, NULL), FIELD(TAIL, 8, 8, 0, NULL) } },
	{ "weak base",
	  16,
	  8,
	  { FIELD(WEAK, 0, 8, 0, NULL), FIELD(WITHIN, 8, 8, 0, NULL) } },
	{ "traced elements", 8, 8, { FIELD(TAIL, 8, 8, 0, &traced_type) } },
	{ "tail past the end", 8, 8, { FIELD(TAIL, 16, 8, 0, NULL) } },
	{ "misaligned tail", 4, 4, { FIELD(TAIL, 4, 8, 0, &gca_pointers) } },
	{ "wrong element size", 8, 8, { FIELD(TAIL, 8, 8, 0, &node_type) } },
	{ "tail of tails", 32, 32, { FIELD(TAIL, 32, 32, 0, &lanes_type) } },
	{ "two tails",
	  8,
	  8,
	  { FIELD(TAIL, 8, 8, 0, NULL), FIELD(TAIL, 8, 8, 0, &gca_pointers) } },
};

TEST_F(modes, bad_types_are_refused)
{
	build_list(arena, &root[0], 100, 0);
	for (size_t i = 0; i < COUNT_OF(bad_types); i++) {
		const struct bad_type *bad = &bad_types[i];
		struct gca_type_cache cache = { 0 };
		const gca_type type = { bad->fault, bad->size, bad->alignment,
					bad->fields, .cache = &cache };

		EXPECT_TRUE(FAILS(gca_new(arena, &type), NULL, EINVAL) &&
			    FAILS(gca_new_array(arena, &type, 2), NULL, EINVAL))
		TH_LOG("accepted: %s", bad->fault);
	}
	shake(arena);
	ASSERT_TRUE(list_is(root[0], 100, 0));
}

TEST_F(modes, usable_from_cxx)
{
	ASSERT_EQ(1000 * 1001 / 2, cxx_sum(arena, 1000));
}

TEST_HARNESS_MAIN
