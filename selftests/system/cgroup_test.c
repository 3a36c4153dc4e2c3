// SPDX-License-Identifier: GPL-2.0
/* In a memory cgroup the library collects, or gives NULL, before it is killed. */
#include <sys/stat.h>

#include "guest.h"

#define LIMIT MIB(256)
#define LIVE MIB(150)

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
}

/* Makes a group below the current folder, and changes to it. */
static void descend(void)
{
	char name[] = "test-XXXXXX";

	write_file("cgroup.subtree_control", "+memory");
	REQUIRE(mkdtemp(name) && !chdir(name));
}

/* The limit is @depth groups above the one that the process joins. */
static void confine(int depth)
{
	char limit[32];

	snprintf(limit, sizeof(limit), "%zu", LIMIT);
	REQUIRE(!chdir("/sys/fs/cgroup"));
	descend();
	write_file("memory.max", limit);
	while (depth--)
		descend();
	write_file("cgroup.procs", "0");
}

/* Live objects are replaced at random, so the garbage is old and scattered. */
TEST_F(backend, heavy_churn_fits)
{
	const size_t size = KIB(1), count = LIVE / size;
	uint64_t random = 0;
	void **table;

	confine(0);
	start(GCA_ROOTS_AUTO, NULL);
	table = gca_new_pointers(arena, count);
	ASSERT_NE(NULL, table);
	for (size_t i = 0; i < 3 * count; i++) {
		const size_t index = i < count ? i :
						 random_below(&random, count);
		void **object = gca_new_pointers(arena, size / WORD);

		ASSERT_NE(NULL, object);
		table[index] = object;
		*object = new_node(arena, index);
	}
	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(node_is(*(void **)table[i], i));
	EXPECT_GE(read_figure("memory.current", ""), LIVE);
}

/* The group also holds memory of the program's, and the limit is its parent's. */
TEST_F(backend, leak_ends_in_null)
{
	const size_t other = MIB(48);
	void *memory = outside(other);

	confine(1);
	start(GCA_ROOTS_AUTO, NULL);
	fill(memory, other, 0);
	EXPECT_GE(hoard(KIB(1), SIZE_MAX), LIVE);
	/* No thrashing on the way. */
	EXPECT_LE(stats(arena).full_collections, 40);

	drop_roots();
	EXPECT_EQ(MIB(32), hoard(KIB(1), MIB(32)));
	EXPECT_TRUE(is_filled(memory, other, 0));
	free(memory);
}

TEST_HARNESS_MAIN
