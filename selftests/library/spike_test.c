// SPDX-License-Identifier: GPL-2.0
/* After a spike of small objects with a few survivors, memory follows those. */
#include "harness.h"

#define SPIKE MIB(512)
/* What the whole process may hold afterwards. */
#define AFTER_MOVING MIB(32)
#define AFTER_MESHING MIB(64)
/* The part of that which does not shrink with the spike. */
#define OVERHEAD MIB(4)

/* Enough pages for meshing to find partners, where size is not the point. */
#define SMALL_SPIKE MIB(8)
/* After a fork each alias costs a TLB flush, which a busy host makes slow. */
#define FORKED_SPIKE MIB(2)

enum { ONE_IN = 50, MOST_SURVIVORS = SPIKE / NODE / ONE_IN * 11 / 10 };

/* Ambiguous roots: these nodes may not move. */
static struct node *survivors[MOST_SURVIVORS];
static size_t survivor_count;

/* Adds the survivors of a list of @bytes. Every other link is cut. */
static NOINLINE void spike(size_t bytes, uint64_t first_key)
{
	struct node *next;

	build_list(arena, &root[0], bytes / NODE, first_key);
	REQUIRE(resident_bytes() >= bytes);
	for (struct node *node = root[0]; node; node = next) {
		next = node->next;
		node->next = NULL;
		if (node->seal % ONE_IN == 0) {
			REQUIRE(survivor_count < MOST_SURVIVORS);
			survivors[survivor_count++] = node;
		}
	}
	root[0] = NULL;
}

/* Leaves only a list in root[0] to hold the survivors, so that they may move. */
static NOINLINE void chain_survivors(void)
{
	for (size_t i = survivor_count; i--; survivors[i] = NULL) {
		survivors[i]->next = root[0];
		root[0] = survivors[i];
	}
}

static uint64_t next_survivor(uint64_t key)
{
	while (scramble(key) % ONE_IN)
		key++;
	return key;
}

static void compact(void)
{
	scrub_stack();
	collect(arena, GCA_COMPACT);
}

static bool process_holds_at_most(size_t bytes)
{
	const size_t held = proportional_bytes();

	dprintf(STDERR_FILENO, "# PSS after %zu MiB: %zu KiB\n",
		scaled(SPIKE) / MIB(1), held / KIB(1));
	return held <= OVERHEAD + scaled(bytes - OVERHEAD);
}

TEST(survivors_that_may_move)
{
	const struct node *node;
	struct gca_stats after;
	uint64_t key = 0;
	size_t kept;

	start(GCA_ROOTS_AUTO, NULL);
	spike(scaled(SPIKE), 0);
	chain_survivors();
	compact();
	EXPECT_TRUE(process_holds_at_most(AFTER_MOVING));

	kept = survivor_count * NODE;
	after = stats(arena);
	EXPECT_GE(after.bytes_compacted, kept / 2);
	EXPECT_GE(after.bytes_released, scaled(SPIKE) / 10 * 9);
	EXPECT_LE(after.heap_bytes, kept + kept / 4 + MIB(1));
	node = root[0];
	for (size_t i = 0; i < survivor_count; i++, node = node->next) {
		key = next_survivor(key);
		REQUIRE(node_is(node, key++));
	}
}

/* The spikes' keys count up from 0. Items are those of the given @round. */
static void require_survivors(uint64_t round, size_t stride)
{
	uint64_t key = 0;

	for (size_t i = 0; i < survivor_count; i++) {
		const struct node *node = survivors[i];

		key = next_survivor(key);
		REQUIRE(node_is(node, key++) && !node->next);
		REQUIRE(round && i % stride == 0 ?
				node_is(node->item, round << 32 | i) :
				!node->item);
	}
}

/* Only the survivors point to these young nodes, through pages that they share. */
static void store_items(uint64_t round, size_t stride)
{
	for (size_t i = 0; i < survivor_count; i += stride)
		survivors[i]->item = new_node(arena, round << 32 | i);
	scrub_stack();
	collect(arena, GCA_MINOR);
	churn(arena, survivor_count / stride * NODE + KIB(256));
	require_survivors(round, stride);
}

/* Only the module can mesh. Elsewhere the survivors must still be right. */
TEST(survivors_that_may_not_move)
{
	bool meshes;

	start(GCA_ROOTS_AUTO, NULL);
	meshes = backend_is(arena, "module");
	spike(meshes ? scaled(SPIKE) : SMALL_SPIKE, 0);
	compact();
	EXPECT_TRUE(!meshes || process_holds_at_most(AFTER_MESHING));
	EXPECT_EQ(meshes, stats(arena).bytes_meshed > 0);
	require_survivors(0, 1);
	store_items(1, 100);
}

/* So that of the pages that share memory, some are written and some are not. */
enum { STRIDE = 7 };

static uint64_t current_round;

static void go_on_in_child(void)
{
	require_survivors(current_round, STRIDE);
	store_items(UINT32_MAX, STRIDE);
	shake(arena);
	require_survivors(UINT32_MAX, STRIDE);
}

static void mesh_another_spike(size_t index)
{
	const uint64_t before = stats(arena).bytes_meshed;

	spike(FORKED_SPIKE, index * FORKED_SPIKE / NODE);
	compact();
	REQUIRE(!backend_is(arena, "module") ||
		stats(arena).bytes_meshed - before >= FORKED_SPIKE / 2);
}

TEST(meshed_pages_are_written_forked_and_meshed_again)
{
	start(GCA_ROOTS_AUTO, NULL);
	for (size_t i = 0; i < 3; i++) {
		pid_t child;

		mesh_another_spike(i);
		store_items(++current_round, STRIDE);
		store_items(++current_round, STRIDE);
		child = start_child(go_on_in_child);
		store_items(++current_round, STRIDE);
		require_success(child);
		shake(arena);
		require_survivors(current_round, STRIDE);
	}

	memset(survivors, 0, survivor_count * WORD);
	compact();
	EXPECT_LE(stats(arena).heap_bytes, MIB(2));
	/* Pages that were meshed come back apart, and zeroed. */
	build_list(arena, &root[0], SMALL_SPIKE / NODE, 0);
	ASSERT_TRUE(list_is(root[0], SMALL_SPIKE / NODE, 0));
}

TEST_HARNESS_MAIN
