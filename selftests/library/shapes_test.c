// SPDX-License-Identifier: GPL-2.0
/* Any graph is collected in bounded memory, and with none to be had. */
#include <sys/resource.h>

#include "harness.h"

struct pair {
	struct pair *side[2];
};

GCA_TYPE(pair_type, struct pair, side);

#define PAIR sizeof(struct pair)

static struct pair *new_pair(void)
{
	struct pair *pair = gca_new(arena, &pair_type);

	REQUIRE(pair);
	return pair;
}

/* Each builder leaves @count pairs under root[0], and each walker counts them. */

static void build_chain(size_t count)
{
	while (count--) {
		struct pair *pair = new_pair();

		pair->side[0] = root[0];
		root[0] = pair;
	}
}

static size_t walk_chain(size_t count)
{
	size_t found = 0;

	for (struct pair *pair = root[0]; pair && found <= count;
	     pair = pair->side[0])
		found++;
	return found;
}

/* Each element points at itself, so that a lost one shows. */
static void build_fan(size_t count)
{
	root[0] = gca_new_pointers(arena, count);
	REQUIRE(root[0]);
	for (size_t i = 0; i < count; i++) {
		struct pair *pair = new_pair();

		pair->side[1] = pair;
		((void **)root[0])[i] = pair;
	}
}

static size_t walk_fan(size_t count)
{
	struct pair *const *pairs = root[0];
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += pairs[i]->side[1] == pairs[i];
	return found;
}

/* The spine zigzags, so teeth pile up whichever side a marker takes first. */
static void build_comb(size_t count)
{
	for (size_t i = count / 2; i--;) {
		struct pair *spine, *tooth = new_pair();

		root[1] = tooth;
		spine = new_pair();
		tooth = root[1];
		tooth->side[0] = spine;
		spine->side[i % 2] = root[0];
		spine->side[!(i % 2)] = tooth;
		root[0] = spine;
	}
	root[1] = NULL;
}

static size_t walk_comb(size_t count)
{
	struct pair *spine = root[0];
	size_t found = 0;

	for (size_t i = 0; i < count / 2; spine = spine->side[i++ % 2])
		found += 1 + (spine->side[!(i % 2)]->side[0] == spine);
	return found;
}

/* clang-format off */
STATELESS_FIXTURE(shape) {
	void (*build)(size_t count);
	size_t (*walk)(size_t count);
};

FIXTURE_VARIANT_ADD(shape, chain) { build_chain, walk_chain };
FIXTURE_VARIANT_ADD(shape, fan) { build_fan, walk_fan };
FIXTURE_VARIANT_ADD(shape, comb) { build_comb, walk_comb };
/* clang-format on */

FIXTURE_SETUP(shape)
{
	start(GCA_ROOTS_EXACT, NULL);
}

static size_t peak_resident_bytes(void)
{
	struct rusage usage;

	REQUIRE(!getrusage(RUSAGE_SELF, &usage));
	return KIB(usage.ru_maxrss);
}

TEST_F(shape, ten_million)
{
	const size_t count = scaled(10000000) & ~1UL;
	uint64_t live;

	variant->build(count);
	live = live_bytes(arena);
	ASSERT_GE(live, count * PAIR);
	ASSERT_EQ(count, variant->walk(count));
	EXPECT_LE(peak_resident_bytes(), live + live / 4 + MIB(32));
	root[0] = NULL;
	ASSERT_EQ(0, live_bytes(arena));
}

/* After this mmap, malloc and pthread_create all fail. */
static void take_all_memory(void)
{
	static void *hoard;

	scrub_stack();
	set_limit(RLIMIT_AS, 0);
	for (size_t size = PAGE; size >= WORD; size -= WORD)
		for (void **block; (block = malloc(size)); hoard = block)
			*block = hoard;
}

TEST_F(shape, with_no_memory_to_be_had)
{
	const size_t count = scaled(1600000) & ~1UL;

	variant->build(count);
	take_all_memory();
	for (int kind = GCA_MINOR; kind <= GCA_COMPACT; kind++) {
		collect(arena, kind);
		ASSERT_EQ(count, variant->walk(count));
	}
	ASSERT_GE(stats(arena).live_bytes, count * PAIR);
	root[0] = NULL;
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_F(modes, first_collection_with_no_memory_to_be_had)
{
	for (size_t i = 0; i < ROOT_COUNT; i++) {
		root[i] = new_sparse_node(arena, i);
		ASSERT_NE(0, gca_identity(arena, root[i]));
	}
	take_all_memory();
	collect(arena, GCA_COMPACT);
	for (size_t i = 0; i < ROOT_COUNT; i++)
		ASSERT_TRUE(node_is(root[i], i));
	ASSERT_GE(stats(arena).live_bytes, ROOT_COUNT * NODE);
}

TEST_HARNESS_MAIN
