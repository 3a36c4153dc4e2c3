// SPDX-License-Identifier: GPL-2.0
/* Running out of memory gives NULL and ENOMEM, and harms nothing. */
#include <sys/resource.h>

#include "harness.h"

#define LIMIT MIB(16)

/* clang-format off */
STATELESS_FIXTURE(limited) { enum gca_roots roots; };
FIXTURE_VARIANT_ADD(limited, automatic) { GCA_ROOTS_AUTO };
FIXTURE_VARIANT_ADD(limited, exact) { GCA_ROOTS_EXACT };
/* clang-format on */

FIXTURE_SETUP(limited)
{
	start(variant->roots, &(struct gca_options){ .heap_limit = LIMIT });
}

struct text {
	void *owner;
	long header[3];
	char bytes[];
};

GCA_TYPE(text_type, struct text, owner, GCA_TAIL_DATA(bytes));

TEST_F(modes, absurd_sizes)
{
	/* Several wrap round to a small size when multiplied or rounded up. */
	static const size_t counts[] = {
		SIZE_MAX,	  SIZE_MAX - 15,    SIZE_MAX - PAGE,
		SIZE_MAX / 2 + 1, SIZE_MAX / 8 + 2, SIZE_MAX / 32 + 2,
		1UL << 47,	  1UL << 44,
	};
	const gca_type *types[] = { &gca_bytes, &gca_pointers, &node_type,
				    &text_type };

	build_list(arena, &root[0], 1000, 0);
	for (size_t t = 0; t < COUNT_OF(types); t++) {
		const gca_type *type = types[t];

		root[1] = gca_new_array(arena, type, 1);
		for (size_t i = 0; i < COUNT_OF(counts); i++) {
			const size_t count = counts[i];

			REQUIRE(FAILS(gca_new_bytes(arena, count), NULL,
				      ENOMEM));
			REQUIRE(FAILS(gca_new_pointers(arena, count), NULL,
				      ENOMEM));
			REQUIRE(FAILS(gca_new_array(arena, type, count), NULL,
				      ENOMEM));
			REQUIRE(FAILS(gca_resize(arena, root[1], type, count),
				      NULL, ENOMEM));
		}
	}
	shake(arena);
	ASSERT_TRUE(list_is(root[0], 1000, 0));
}

/* Returns how much fitted. */
static size_t exhaust_and_drop(size_t size)
{
	size_t total = hoard(size, SIZE_MAX);

	for (int kind = GCA_MINOR; kind <= GCA_COMPACT; kind++)
		collect(arena, kind);
	REQUIRE(count_chained() == total / size);
	drop_roots();
	return total;
}

TEST_F(limited, fills_fails_and_recovers)
{
	static const size_t sizes[] = { 64, KIB(64), 1024, KIB(512), 256 };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		size_t total = exhaust_and_drop(sizes[i]);

		EXPECT_LE(total, LIMIT);
		EXPECT_GE(total, LIMIT / 4 * 3);
		EXPECT_LE(stats(arena).heap_bytes, LIMIT);
	}
}

TEST_F(limited, garbage_never_fills_it)
{
	const size_t length = LIMIT / 4 * 3 / NODE;

	build_list(arena, &root[0], length, 0);
	for (size_t done = 0; done < scaled(8 * LIMIT); done += MIB(1)) {
		churn(arena, KIB(512));
		ASSERT_NE(NULL, gca_new_bytes(arena, KIB(512)));
		ASSERT_LE(stats(arena).heap_bytes, LIMIT);
	}
	ASSERT_TRUE(list_is(root[0], length, 0));
}

TEST_F(limited, failed_resize_keeps_the_object)
{
	root[0] = gca_new_bytes(arena, MIB(3));
	fill(root[0], MIB(3), 1);
	ASSERT_TRUE(FAILS(gca_resize(arena, root[0], &gca_bytes, LIMIT + 1),
			  NULL, ENOMEM));
	shake(arena);
	ASSERT_TRUE(is_filled(root[0], MIB(3), 1));
}

TEST_F(limited, large_request_compacts_a_fragmented_heap)
{
	uint64_t before;

	hoard(64, SIZE_MAX);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		if (i % 16)
			root[i] = NULL;
	before = collections(arena);
	ASSERT_NE(NULL, gca_new_bytes(arena, LIMIT / 2));
	ASSERT_LE(collections(arena) - before, 3);
}

TEST_F(limited, large_request_fails_soon_in_a_full_heap)
{
	uint64_t before;

	hoard(64, SIZE_MAX);
	before = collections(arena);
	ASSERT_TRUE(FAILS(gca_new_bytes(arena, LIMIT / 2), NULL, ENOMEM));
	ASSERT_LE(collections(arena) - before, 3);
}

#define RLIMIT_BYTES MIB(256)

/* clang-format off */
STATELESS_FIXTURE(rlimit) { enum gca_roots roots; int resource; };
FIXTURE_VARIANT_ADD(rlimit, addresses_automatic) { GCA_ROOTS_AUTO, RLIMIT_AS };
FIXTURE_VARIANT_ADD(rlimit, addresses_exact) { GCA_ROOTS_EXACT, RLIMIT_AS };
FIXTURE_VARIANT_ADD(rlimit, data_automatic) { GCA_ROOTS_AUTO, RLIMIT_DATA };
/* clang-format on */

FIXTURE_SETUP(rlimit)
{
	set_limit(variant->resource, RLIMIT_BYTES);
	start(variant->roots, NULL);
}

TEST_F(rlimit, starts_fills_and_recovers)
{
	size_t total;

	churn(arena, MIB(16));
	total = exhaust_and_drop(KIB(4));
	EXPECT_GE(total, RLIMIT_BYTES / 2);
	EXPECT_LE(total, RLIMIT_BYTES);
	ASSERT_NE(NULL, gca_new_bytes(arena, MIB(64)));
	build_list(arena, &root[0], 100000, 0);
	shake(arena);
	ASSERT_TRUE(list_is(root[0], 100000, 0));
}

TEST(shrunk_objects_give_their_addresses_back)
{
	const size_t size = MIB(8);

	set_limit(RLIMIT_AS, RLIMIT_BYTES);
	start(GCA_ROOTS_EXACT, NULL);
	for (size_t i = 0; i <= RLIMIT_BYTES / size; i++) {
		root[i] = gca_new_bytes(arena, size);
		ASSERT_NE(NULL, root[i]);
		root[i] = gca_resize(arena, root[i], &gca_bytes, 10000);
		ASSERT_NE(NULL, root[i]);
	}
}

TEST_HARNESS_MAIN
