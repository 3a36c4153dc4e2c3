// SPDX-License-Identifier: GPL-2.0
/* COMPACT's moves. */
#include "device.h"
#include "kselftest_harness.h"

TEST(moves_without_a_copy_or_a_fault)
{
	struct page *pages = map_committed(4);
	const uint64_t frame = frame_of(pages);

	store(pages, 1);
	move(pages + 3, pages, 1);
	EXPECT_EQ(frame, frame_of(pages + 3));
	EXPECT_EQ(1, load(pages + 3));
	store(pages + 3, 2);
	EXPECT_EQ(0, info().faults);
	EXPECT_EQ(1, info().moved);
	EXPECT_EQ(0, load(pages));
}

TEST(dirt_and_holes_replace_the_destination)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(8);

	store(pages, 10);
	harvest(pages, 1, 0, NULL);
	store(pages + 2, 12);
	for (int i = 4; i < 8; i++)
		store(pages + i, 1);
	move(pages + 4, pages, 3);
	EXPECT_EQ(before + 3, info().total_pages);
	EXPECT_STREQ("6-7", take_written(pages, 8));
	EXPECT_EQ(10, load(pages + 4));
	EXPECT_EQ(0, load(pages + 5));
	EXPECT_EQ(12, load(pages + 6));
}

TEST(across_mappings_and_chunks)
{
	const size_t count = 3 * CHUNK;
	const uint64_t before = info().total_pages;
	struct page *from = map_skewed(count, 77), *to = map_skewed(count, 300);

	commit(from, count);
	for (size_t i = 0; i < count; i++)
		store(from + i, i);
	harvest(from + 10, count - 20, 0, NULL);
	move(to, from, count);
	unmap(from, count);
	EXPECT_EQ(before + count, info().total_pages);
	for (size_t i = 0; i < count; i++)
		ASSERT_EQ(i, load(to + i));
	EXPECT_STREQ("0-9 1526-1535", take_written(to, count));
	unmap(to, count);
	EXPECT_EQ(before, info().total_pages);
}

TEST(dirt_wakes_an_idle_destination)
{
	struct page *from = map(1), *to = map(CHUNK);

	commit(to, 1);
	let_cool(to, CHUNK);
	store(from, 1);
	move(to + 5, from, 1);
	EXPECT_STREQ("5", take_written(to, CHUNK));
}

TEST(entries_run_in_order)
{
	struct page *pages = map(3);
	const struct gcarena_compact swap[] = {
		move_of(pages + 2, pages, 1),
		move_of(pages, pages + 1, 1),
		move_of(pages + 1, pages + 2, 1),
	};

	store(pages, 1);
	store(pages + 1, 2);
	EXPECT_EQ(3, batch(GCARENA_COMPACT, 0, swap, 3).done);
	EXPECT_EQ(2, load(pages));
	EXPECT_EQ(1, load(pages + 1));
}

TEST(stops_at_a_busy_page)
{
	static const uint64_t expected[] = { 0, 0, 0, 3, 4, 0, 1, 2, 8, 9 };
	struct page *pages = map(10);
	const struct gcarena_compact entries[] = {
		move_of(pages + 5, pages, 1),
		move_of(pages + 6, pages + 1, 4),
	};
	struct outcome outcome;
	int pipe;

	for (int i = 0; i < 10; i++)
		store(pages + i, i);
	pipe = hold(pages + 3);
	outcome = batch(GCARENA_COMPACT, 0, entries, 2);
	EXPECT_EQ(EBUSY, outcome.error);
	EXPECT_EQ(3, outcome.done);
	EXPECT_EQ(0, try_move(pages + 8, pages + 3, 2).done);
	for (int i = 0; i < 10; i++)
		EXPECT_EQ(expected[i], load(pages + i));
	EXPECT_STREQ("3-9", peek_written(pages, 10));

	close(pipe);
	move(pages + 8, pages + 3, 2);
	EXPECT_EQ(3, load(pages + 8));
}

TEST_HARNESS_MAIN
