// SPDX-License-Identifier: GPL-2.0
/* COMMIT, RELEASE and first touches, and the counts that follow them. */
#include "device.h"
#include "kselftest_harness.h"

TEST(first_touch_backs_one_zeroed_page)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(8);
	static const struct page zeroes;

	EXPECT_EQ(before, info().total_pages);
	EXPECT_EQ(0, memcmp(pages + 1, &zeroes, PAGE));
	store(pages + 5, 1);
	EXPECT_EQ(before + 2, info().total_pages);
	EXPECT_EQ(2, info().faults);
	EXPECT_STREQ("5", take_written(pages, 8));
	unmap(pages, 8);
	EXPECT_EQ(before, info().total_pages);
}

TEST(tracked_writes_take_no_fault)
{
	const size_t count = 2 * CHUNK;
	struct page *pages = map_committed(count);

	for (int round = 0; round < 3; round++) {
		long faults;

		store(pages, 1);
		faults = minor_faults();
		for (size_t i = 0; i < count; i++)
			store(pages + i, 1);
		EXPECT_EQ(faults, minor_faults());
		EXPECT_STREQ("0-1023", take_written(pages, count));
	}
	EXPECT_EQ(0, info().faults);
}

TEST(commit_keeps_what_is_there)
{
	const uint64_t before = info().user_pages;
	struct page *pages = map_skewed(64, CHUNK - 30);

	store(pages + 7, 7);
	EXPECT_STREQ("7", take_written(pages, 64));
	store(pages + 40, 40);
	commit(pages, 64);
	EXPECT_EQ(before + 64, info().user_pages);
	EXPECT_EQ(7, load(pages + 7));
	EXPECT_EQ(40, load(pages + 40));
	EXPECT_STREQ("40", take_written(pages, 64));
}

TEST(released_pages_are_clean_and_zero)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(8);

	for (int i = 0; i < 6; i++)
		store(pages + i, 1);
	release(pages + 2, 2);
	release(pages + 5, 3);
	EXPECT_EQ(before + 3, info().total_pages);
	EXPECT_EQ(3, info().released);
	commit(pages, 8);
	EXPECT_STREQ("0-1 4", take_written(pages, 8));
	for (int i = 0; i < 8; i++)
		EXPECT_EQ(i < 2 || i == 4, load(pages + i));
}

TEST(release_of_a_page_under_io)
{
	const uint64_t before = info().total_pages;
	struct page *page = map(1);
	uint64_t value;
	int pipe;

	store(page, 1);
	pipe = hold(page);
	release(page, 1);
	EXPECT_EQ(before, info().total_pages);
	store(page, 2);
	ASSERT_EQ(sizeof(value), read(pipe, &value, sizeof(value)));
	EXPECT_EQ(1, value);
}

TEST(full_batches)
{
	const uint64_t before = info().total_pages;
	const uint32_t count = info().max_batch;
	struct gcarena_range ranges[count];
	struct page *pages = map(2 * count);

	for (size_t i = 0; i < count; i++)
		ranges[i] = range_of(pages + 2 * i, 1);
	EXPECT_EQ(count, batch(GCARENA_COMMIT, 0, ranges, count).done);
	EXPECT_EQ(before + count, info().total_pages);
	EXPECT_EQ(count, batch(GCARENA_RELEASE, 0, ranges, count).done);
	EXPECT_EQ(before, info().total_pages);
}

TEST(entries_may_lie_in_the_arena)
{
	struct page *pages = map(2);
	struct gcarena_range *entries = (struct gcarena_range *)pages;

	store(pages + 1, 1);
	entries[0] = range_of(pages, 1);
	entries[1] = range_of(pages + 1, 1);
	EXPECT_EQ(2, batch(GCARENA_RELEASE, 0, entries, 2).done);
	EXPECT_EQ(0, load(pages + 1));
}

TEST(sparse_terabytes)
{
	const size_t half = (1UL << 40) / PAGE;
	const uint64_t before = info().total_pages;
	struct page *pages = map(2 * half);

	store(pages + half / 3, 1);
	move(pages + half, pages, half);
	EXPECT_EQ(1, load(pages + half + half / 3));
	harvest(pages, 2 * half, 0, NULL);
	EXPECT_STREQ("", take_written(pages + half + half / 3, 1));
	release(pages, 2 * half);
	EXPECT_EQ(before, info().total_pages);
}

TEST_HARNESS_MAIN
