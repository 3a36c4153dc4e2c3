// SPDX-License-Identifier: GPL-2.0
/* Memory follows live data. */
#include "harness.h"

/* The free pages that a compacting collection may keep. */
#define RESERVE MIB(1)

/* Threads, stacks and tables that any use of the library brings in. */
#define OVERHEAD MIB(4)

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

/* For the collector's threads and tables. A split for each page adds thousands. */
enum { SPARE_MAPPINGS = 8 };

TEST(pages_between_pinned_objects_are_returned)
{
	const size_t size = 3 * PAGE, count = scaled(GIB(1)) / size / 2 * 2;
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
	EXPECT_LE(count_mappings(), mappings + SPARE_MAPPINGS);
}

TEST(writing_every_second_page_adds_no_mapping)
{
	const size_t pages = scaled(GIB(1)) / PAGE;
	size_t mappings;
	void **table;

	start(GCA_ROOTS_EXACT, NULL);
	table = new_old_table(pages);
	mappings = count_mappings();
	root[1] = new_node(arena, 1);
	for (size_t i = 0; i < pages; i += 2)
		table[i * PAGE_WORDS] = root[1];
	EXPECT_LE(count_mappings(), mappings + SPARE_MAPPINGS);
	collect(arena, GCA_MINOR);
	EXPECT_LE(count_mappings(), mappings + SPARE_MAPPINGS);
	EXPECT_EQ(root[1], table[(pages - 2) * PAGE_WORDS]);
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
		if (i * size % MIB(1) < size && stats(arena).heap_bytes > peak)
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
	const size_t size = scaled(MIB(100));

	EXPECT_LE(peak_while_replacing(1, size, scaled(200) * size),
		  4 * size + MIB(16));
	EXPECT_LE(resident_bytes(), 4 * size + MIB(16) + OVERHEAD);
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

/* Computes a stream's next cell when it is first asked for. */
static NOINLINE struct node *force(struct node *cell)
{
	if (!cell->next)
		cell->next = new_node(arena, cell->key + 1);
	return cell->next;
}

/* Returns the peak heap. The cell passes through the library's own frames. */
static NOINLINE size_t walk_stream(size_t length)
{
	struct node *cell = new_node(arena, 0);
	size_t peak = 0;

	for (size_t i = 1; i <= length; i++) {
		cell = force(cell);
		if (i % (MIB(1) / NODE))
			continue;
		REQUIRE(!gca_pin(arena, cell) && gca_identity(arena, cell));
		REQUIRE(!gca_unpin(arena, cell) && node_is(cell, i));
		if (stats(arena).heap_bytes > peak)
			peak = stats(arena).heap_bytes;
	}
	return peak;
}

TEST(lazy_list_held_by_a_local_runs_in_bounded_memory)
{
	start(GCA_ROOTS_AUTO, NULL);
	EXPECT_LE(walk_stream((MIB(64) + scaled(MIB(192))) / NODE), MIB(48));
}

TEST_HARNESS_MAIN
