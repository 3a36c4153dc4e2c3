// SPDX-License-Identifier: GPL-2.0
/* Memory follows live data. */
#include "harness.h"

/* The free pages that a compacting collection may keep. */
#define RESERVE MIB(1)

/* Threads, stacks and tables that any use of the library brings in. */
#define OVERHEAD MIB(4)

/* Keeps about one node in fifty of the list in root[0], and returns how many. */
static NOINLINE size_t thin_out(void)
{
	struct node *kept = root[0];
	size_t count = 1;

	for (struct node *node = kept->next; node; node = node->next) {
		if (scramble(node->key) % 50 == 0) {
			kept->next = node;
			kept = node;
			count++;
		}
	}
	kept->next = NULL;
	return count;
}

static NOINLINE size_t count_intact(void)
{
	size_t count = 0;

	for (const struct node *node = root[0]; node; node = node->next)
		count += node_is(node, node->key);
	return count;
}

TEST(spike_is_compacted_and_returned)
{
	const size_t spike = scaled(MIB(256));
	struct gca_stats before, after;
	size_t baseline, kept;

	start(GCA_ROOTS_AUTO, NULL);
	baseline = resident_bytes();
	build_list(arena, &root[0], spike / NODE, 0);
	ASSERT_GE(resident_bytes(), baseline + spike / 10 * 9);
	kept = thin_out() * NODE;
	scrub_stack();

	before = stats(arena);
	collect(arena, GCA_COMPACT);
	after = stats(arena);
	ASSERT_EQ(kept, count_intact() * NODE);
	EXPECT_GE(after.bytes_compacted - before.bytes_compacted, kept / 2);
	EXPECT_GE(after.bytes_released - before.bytes_released, spike / 10 * 9);
	EXPECT_LE(after.heap_bytes, kept + kept / 4 + RESERVE);
	EXPECT_LE(resident_bytes(),
		  baseline + after.heap_bytes + spike / 32 + OVERHEAD);
}

TEST(only_the_reserve_stays)
{
	static const size_t sizes[] = { 48, 3000, KIB(40), KIB(900), MIB(5) };
	size_t baseline;

	start(GCA_ROOTS_EXACT, NULL);
	baseline = resident_bytes();
	for (size_t s = 0; s < COUNT_OF(sizes); s++) {
		for (size_t done = 0; done < MIB(8); done += sizes[s]) {
			void **object =
				gca_new_pointers(arena, sizes[s] / WORD);

			memset(object, 1, sizes[s]);
			*object = root[0];
			root[0] = object;
		}
	}
	root[0] = NULL;
	collect(arena, GCA_COMPACT);
	EXPECT_LE(stats(arena).heap_bytes, RESERVE);
	EXPECT_LE(resident_bytes(), baseline + RESERVE + OVERHEAD);
}

static size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t lines = 0;

	REQUIRE(maps);
	for (int next; (next = getc(maps)) != EOF;)
		lines += next == '\n';
	REQUIRE(!fclose(maps));
	return lines;
}

TEST(pages_between_pinned_objects_are_returned)
{
	const size_t size = 3 * PAGE, count = scaled(8000) / 2 * 2;
	void **objects = outside(count * WORD);
	size_t mappings;

	start(GCA_ROOTS_EXACT, NULL);
	for (size_t i = 0; i < count; i++) {
		objects[i] = gca_new_pointers(arena, size / WORD);
		ASSERT_EQ(0, gca_pin(arena, objects[i]));
	}
	collect(arena, GCA_COMPACT);
	mappings = count_mappings();
	for (size_t i = 0; i < count; i += 2) {
		ASSERT_EQ(0, gca_unpin(arena, objects[i]));
		*(void **)objects[i + 1] = objects[i + 1];
	}
	collect(arena, GCA_COMPACT);
	EXPECT_LE(stats(arena).heap_bytes, count / 2 * size + RESERVE);
	/* Neither tracking nor release splits a mapping for each page. */
	EXPECT_LE(count_mappings(), mappings + 8);
}

TEST(metadata_is_small_and_objects_have_no_header)
{
	const size_t total = MIB(192), smallest = scaled(total / 2);
	size_t baseline, done = 0;
	struct gca_stats figures;

	start(GCA_ROOTS_EXACT, NULL);
	baseline = resident_bytes();
	while (done < total) {
		const size_t size = done < smallest ? 16 : KIB(1);
		void **object = gca_new_pointers(arena, size / WORD);

		*object = root[0];
		root[0] = object;
		done += size;
	}
	collect(arena, GCA_COMPACT);
	figures = stats(arena);
	ASSERT_EQ(done, figures.live_bytes);
	EXPECT_LE(figures.heap_bytes, total + total / 100 + RESERVE);
	EXPECT_LE(figures.metadata_bytes, total / 1000 * 32);
	EXPECT_LE(resident_bytes(),
		  baseline + figures.heap_bytes + total / 1000 * 32 + OVERHEAD);
}

/* Keeps replacing the oldest of @slots buffers, and returns the peak heap. */
static size_t peak_while_replacing(size_t slots, size_t size, size_t total)
{
	size_t peak = 0;

	root[0] = gca_new_pointers(arena, slots);
	for (size_t i = 0; i < total / size; i++) {
		void *buffer = gca_new_bytes(arena, size);

		REQUIRE(buffer);
		((void **)root[0])[i % slots] = buffer;
		if (i * size % MIB(1) == 0 && stats(arena).heap_bytes > peak)
			peak = stats(arena).heap_bytes;
	}
	return peak;
}

TEST_F(modes, heap_stays_small_when_all_dies_young)
{
	EXPECT_LE(peak_while_replacing(1, 256, scaled(GIB(1))), MIB(32));
}

TEST_F(modes, heap_levels_off_when_all_dies_old)
{
	const size_t live = MIB(16);

	EXPECT_LE(peak_while_replacing(live / KIB(1), KIB(1),
				       MIB(96) + scaled(MIB(416))),
		  3 * live + MIB(16));
}

TEST_F(modes, heap_levels_off_under_large_buffers)
{
	const size_t size = scaled(MIB(32));

	EXPECT_LE(peak_while_replacing(1, size, 30 * size), 5 * size + MIB(16));
}

TEST_F(modes, growing_heap_is_not_collected_at_every_step)
{
	peak_while_replacing(scaled(MIB(256)) / KIB(4), KIB(4),
			     scaled(MIB(256)));
	EXPECT_LE(stats(arena).full_collections, 20);
}

/* Each dead node points to the next, so one stale word would keep them all. */
TEST_F(modes, endless_list_runs_in_bounded_memory)
{
	const size_t total = MIB(64) + scaled(MIB(128));

	root[0] = new_node(arena, 0);
	scrub_stack();
	for (size_t done = 0; done < total; done += KIB(1)) {
		void **link = gca_new_pointers(arena, KIB(1) / WORD);

		*(void **)root[0] = link;
		root[0] = link;
	}
	EXPECT_LE(stats(arena).heap_bytes, MIB(48));
}

TEST_HARNESS_MAIN
