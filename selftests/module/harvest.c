// SPDX-License-Identifier: GPL-2.0
/* HARVEST reports exactly the written pages. */
#include <fcntl.h>
#include <sys/mman.h>

#include "device.h"
#include "kselftest_harness.h"

TEST(reports_once)
{
	struct page *pages = map_committed(100);

	EXPECT_STREQ("", take_written(pages, 100));
	store(pages, 1);
	store(pages + 63, 1);
	store(pages + 64, 1);
	store(pages + 99, 0);
	load(pages + 50);
	EXPECT_STREQ("0 63-64 99", peek_written(pages, 100));
	EXPECT_STREQ("0 63-64 99", take_written(pages, 100));
	EXPECT_STREQ("", take_written(pages, 100));
	EXPECT_EQ(8, info().harvested);
}

TEST(clears_only_its_range)
{
	struct page *pages = map(8);

	for (int i = 0; i < 8; i++)
		store(pages + i, 1);
	harvest(pages + 1, 2, 0, NULL);
	EXPECT_STREQ("0-1", take_written(pages + 5, 2));
	EXPECT_STREQ("0 3-4 7", take_written(pages, 8));
}

TEST(bitmap_at_any_offset)
{
	const size_t count = 2 * CHUNK + 200;
	struct page *pages = map(count);
	uint64_t bitmap[count / 64 + 2];

	/* The middle chunk stays absent. */
	for (size_t i = 0; i < count; i += 3)
		if (i / CHUNK != 1)
			store(pages + i, 1);
	for (size_t first = CHUNK - 130; first < CHUNK + 2; first++) {
		size_t length = count - first - first % 7;
		size_t words = (length + 63) / 64;

		memset(bitmap, 0xff, sizeof(bitmap));
		harvest(pages + first, length, GCARENA_HARVEST_KEEP, bitmap);
		for (size_t i = 0; i < words * 64; i++)
			ASSERT_EQ(i < length && (first + i) % 3 == 0 &&
					  (first + i) / CHUNK != 1,
				  bit(bitmap, i));
		ASSERT_EQ(UINT64_MAX, bitmap[words]);
	}
}

TEST(batch_across_mappings)
{
	struct page *one = map(4), *other = map(4);
	uint64_t bitmaps[2];
	const struct gcarena_harvest entries[] = {
		harvest_of(one, 4, &bitmaps[0]),
		harvest_of(other, 3, &bitmaps[1]),
	};

	for (int round = 0; round < 3; round++) {
		store(one + 1, 1);
		store(other + 2, 1);
		EXPECT_EQ(7, batch(GCARENA_HARVEST, 0, entries, 2).done);
		EXPECT_EQ(1 << 1, bitmaps[0]);
		EXPECT_EQ(1 << 2, bitmaps[1]);
	}
}

TEST(bad_bitmap_loses_nothing)
{
	struct page *pages = map(2 * CHUNK), *scratch = map(1);
	/* Room for one chunk's bits before the guard page. */
	uint64_t *bitmap = (uint64_t *)(scratch + 1) - CHUNK / 64;
	uint64_t word;
	struct gcarena_harvest entries[] = {
		harvest_of(pages, 1, &word),
		harvest_of(pages, 2 * CHUNK, bitmap),
	};
	struct outcome outcome;

	store(pages, 1);
	store(pages + 9, 1);
	store(pages + CHUNK + 1, 1);
	outcome = batch(GCARENA_HARVEST, 0, entries, 2);
	EXPECT_EQ(EFAULT, outcome.error);
	EXPECT_EQ(1 + CHUNK, outcome.done);
	EXPECT_EQ(1, word);
	EXPECT_EQ(1 << 9, bitmap[0]);

	entries[1].bitmap = -PAGE;
	EXPECT_EQ(EFAULT, batch(GCARENA_HARVEST, 0, entries + 1, 1).error);
	/* The call that failed must still have flushed for what it cleared. */
	store(pages + 9, 2);
	EXPECT_STREQ("9 513", take_written(pages, 2 * CHUNK));
}

TEST(bitmap_in_a_hole_of_the_same_mapping)
{
	struct page *pages = map(4);

	store(pages + 1, 1);
	harvest(pages, 2, 0, pages + 3);
	EXPECT_EQ(1 << 1, load(pages + 3));
	EXPECT_STREQ("3", take_written(pages, 4));
}

TEST(writes_to_idle_memory)
{
	const size_t count = 20 * CHUNK;
	struct page *pages = map(count);

	for (size_t i = 0; i < count; i += CHUNK)
		commit(pages + i, 4);
	store(pages + 1, 1);
	let_cool(pages, count);
	EXPECT_STREQ("1", take_written(pages, count));

	let_cool(pages, count);
	store(pages + 1, 1);
	store(pages + 9 * CHUNK, 1);
	store(pages + count - 1, 1);
	EXPECT_STREQ("1 4608 10239", take_written(pages, count));

	/* A read caches the translation, which the write then uses. */
	let_cool(pages, count);
	load(pages + CHUNK);
	EXPECT_STREQ("", peek_written(pages, count));
	EXPECT_STREQ("", peek_written(pages, count));
	store(pages + CHUNK, 1);
	EXPECT_STREQ("512", take_written(pages, count));
}

TEST(cooling_keeps_dirt_outside_the_range)
{
	struct page *pages = map_committed(CHUNK);

	store(pages + 400, 1);
	let_cool(pages, 8);
	EXPECT_STREQ("400", take_written(pages, CHUNK));
}

TEST(zapped_entries_keep_their_state)
{
	struct page *pages = map_committed(8);

	store(pages + 2, 2);
	ASSERT_EQ(0, madvise(pages, 8 * PAGE, MADV_DONTNEED));
	EXPECT_STREQ("2", take_written(pages, 8));
	EXPECT_EQ(2, load(pages + 2));
	store(pages + 3, 3);
	EXPECT_STREQ("3", take_written(pages, 8));
}

/* Tracking soft-dirty bits write-protects entries that are dirty. */
TEST(clear_refs_loses_nothing)
{
	struct page *pages = map_committed(CHUNK);
	int control = open("/proc/self/clear_refs", O_WRONLY);

	store(pages + 1, 1);
	store(pages + 2, 1);
	ASSERT_EQ(1, write(control, "1", 1));
	ASSERT_EQ(1, write(control, "4", 1));
	EXPECT_STREQ("1", take_written(pages, 2));
	store(pages + 3, 1);
	EXPECT_STREQ("2-3", take_written(pages, CHUNK));
	EXPECT_STREQ("", take_written(pages, CHUNK));
}

TEST_HARNESS_MAIN
