// SPDX-License-Identifier: GPL-2.0
/* COMPACT's meshes within one process. */
#include <sys/mman.h>

#include "device.h"
#include "kselftest_harness.h"

#define PAGES 8
#define WORDS (PAGE / sizeof(uint64_t))

/* Word n of page n holds 10 + n, and all are clean. Pages 0 to 2 are one. */
FIXTURE(meshed)
{
	struct page *pages;
	uint64_t before;
};

FIXTURE_SETUP(meshed)
{
	self->before = info().total_pages;
	self->pages = map(PAGES);
	for (int i = 0; i < PAGES; i++)
		self->pages[i].word[i] = 10 + i;
	harvest(self->pages, PAGES, 0, NULL);
	mesh(self->pages, self->pages + 1, 1 << 1);
	mesh(self->pages + 1, self->pages + 2, 1 << 2);
}

FIXTURE_TEARDOWN(meshed)
{
	munmap(self->pages, (PAGES + 1) * PAGE);
	EXPECT_EQ(self->before, info().total_pages);
}

TEST_F(meshed, aliases_are_one_page)
{
	const uint64_t faults = info().faults;

	EXPECT_EQ(self->before + PAGES - 2, info().total_pages);
	EXPECT_EQ(2, info().meshed);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(frame_of(self->pages), frame_of(self->pages + i));
		EXPECT_EQ(10 + i, self->pages[i].word[i]);
		store(self->pages + i, 1);
	}
	EXPECT_EQ(faults, info().faults);
}

TEST_F(meshed, dirt_belongs_to_an_address)
{
	struct page *pages = self->pages;

	EXPECT_STREQ("", take_written(pages, PAGES));
	store(pages + 1, 1);
	store(pages + 3, 1);
	mesh(pages, pages + 3, 0);
	mesh(pages + 4, pages + 1, 0);
	EXPECT_STREQ("1 3", take_written(pages, PAGES));
	store(pages + 2, 1);
	release(pages + 2, 1);
	EXPECT_STREQ("", take_written(pages, PAGES));
	store_remotely(pages + 3, 0, 1);
	EXPECT_STREQ("0 3", take_written(pages, PAGES));
}

TEST_F(meshed, a_foreign_zap_loses_no_dirt)
{
	store(self->pages + 1, 1);
	ASSERT_EQ(0, madvise(self->pages + 1, PAGE, MADV_DONTNEED));
	EXPECT_STREQ("0-2", take_written(self->pages, PAGES));
}

TEST_F(meshed, only_the_victims_address_is_redirected)
{
	struct page *pages = self->pages;

	mesh(pages + 3, pages + 1, 1 << 1);
	EXPECT_EQ(frame_of(pages + 3), frame_of(pages + 1));
	EXPECT_EQ(frame_of(pages), frame_of(pages + 2));
	EXPECT_EQ(11, pages[1].word[1]);
	EXPECT_EQ(0, pages[1].word[2]);
	mesh(pages + 3, pages, 1 << 0);
	EXPECT_EQ(self->before + PAGES - 2, info().total_pages);
	mesh(pages + 3, pages + 2, 1 << 2);
	EXPECT_EQ(self->before + PAGES - 3, info().total_pages);
	EXPECT_EQ(12, pages[2].word[2]);
}

TEST_F(meshed, meshing_aliases_changes_nothing)
{
	mesh(self->pages + 2, self->pages, UINT64_MAX);
	EXPECT_EQ(2, info().meshed);
	EXPECT_EQ(10, load(self->pages));
}

TEST_F(meshed, release_frees_with_the_last_alias)
{
	release(self->pages, 2);
	EXPECT_EQ(self->before + PAGES - 2, info().total_pages);
	EXPECT_EQ(0, load(self->pages));
	EXPECT_EQ(12, self->pages[2].word[2]);
	release(self->pages, 3);
	EXPECT_EQ(self->before + PAGES - 3, info().total_pages);
}

TEST_F(meshed, a_move_takes_or_replaces_one_alias)
{
	struct page *pages = self->pages, *other = map(1);

	store(pages + 1, 1);
	move(other, pages + 1, 1);
	EXPECT_STREQ("", take_written(pages, PAGES));
	EXPECT_STREQ("0", take_written(other, 1));
	EXPECT_EQ(frame_of(pages), frame_of(other));
	EXPECT_EQ(0, load(pages + 1));
	move(pages, pages + 3, 1);
	EXPECT_EQ(13, pages[0].word[3]);
	store_remotely(pages + 2, 0, 5);
	EXPECT_STREQ("2", take_written(pages, PAGES));
	EXPECT_STREQ("0", take_written(other, 1));
	move(other, pages + 2, 1);
	EXPECT_EQ(5, load(other));
	unmap(other, 1);
}

TEST_F(meshed, an_alias_outlives_the_survivors_mapping)
{
	struct page *other = map(1);

	mesh(self->pages, other, 0);
	unmap(self->pages, PAGES);
	EXPECT_EQ(self->before + 1, info().total_pages);
	store_remotely(other, 0, 1);
	EXPECT_STREQ("0", take_written(other, 1));
	EXPECT_EQ(11, other->word[1]);
	unmap(other, 1);
}

TEST_F(meshed, stops_at_a_held_page)
{
	static const uint64_t mask[GCARENA_MESH_MASK_WORDS] = { 0xf0 };
	struct page *pages = self->pages;
	const struct gcarena_compact entries[] = {
		mesh_of(pages + 3, pages + 4, mask),
		mesh_of(pages + 3, pages + 1, mask),
		mesh_of(pages + 3, pages + 5, mask),
	};
	int pipe = hold(pages + 2);
	struct outcome outcome = batch(GCARENA_COMPACT, 0, entries, 3);

	EXPECT_EQ(EBUSY, outcome.error);
	EXPECT_EQ(1, outcome.done);
	EXPECT_EQ(EBUSY, try_mesh(pages, pages + 5, 0).error);
	EXPECT_EQ(EBUSY, try_move(pages + 5, pages, 1).error);
	EXPECT_EQ(frame_of(pages), frame_of(pages + 1));
	EXPECT_EQ(14, pages[3].word[4]);
	EXPECT_EQ(0, pages[3].word[5]);
	close(pipe);
	EXPECT_EQ(2, batch(GCARENA_COMPACT, 0, entries + 1, 2).done);
}

TEST(copies_exactly_the_live_words)
{
	struct page *pages = map(2);
	uint64_t mask[GCARENA_MESH_MASK_WORDS];
	const struct gcarena_compact entry = mesh_of(pages, pages + 1, mask);

	for (size_t i = 0; i < ARRAY_SIZE(mask); i++)
		mask[i] = 0x9e3779b97f4a7c15 * (i + 1) | 1UL << 63;
	for (size_t i = 0; i < WORDS; i++) {
		pages[0].word[i] = i;
		pages[1].word[i] = ~i;
	}
	ASSERT_EQ(1, batch(GCARENA_COMPACT, 0, &entry, 1).done);
	for (size_t i = 0; i < WORDS; i++)
		ASSERT_EQ(bit(mask, i) ? ~i : i, pages[1].word[i]);
}

TEST(a_hole_is_a_page_of_zeroes)
{
	const uint64_t before = info().total_pages;
	struct page *pages = map(3 * CHUNK);

	pages->word[0] = pages->word[1] = 1;
	mesh(pages + CHUNK, pages, 3);
	mesh(pages, pages + 2 * CHUNK, 2);
	EXPECT_EQ(before + 1, info().total_pages);
	EXPECT_EQ(1, pages[CHUNK].word[0]);
	EXPECT_EQ(0, pages[CHUNK].word[1]);
	EXPECT_STREQ("0", take_written(pages, 3 * CHUNK));
}

TEST(a_mask_may_lie_in_the_victim)
{
	struct page *pages = map(2);
	const struct gcarena_compact entry =
		mesh_of(pages + 1, pages, pages->word);

	store(pages, 1);
	EXPECT_EQ(1, batch(GCARENA_COMPACT, 0, &entry, 1).done);
	EXPECT_EQ(1, load(pages + 1));
}

static unsigned long pss_kib(const struct page *pages)
{
	FILE *smaps = fopen("/proc/self/smaps", "r");
	bool inside = false;
	char line[256];

	REQUIRE(smaps);
	while (fgets(line, sizeof(line), smaps)) {
		inside |= strtoul(line, NULL, 16) == (uintptr_t)pages;
		if (inside && !strncmp(line, "Pss:", 4))
			break;
	}
	fclose(smaps);
	return strtoul(line + 4, NULL, 10);
}

TEST(the_largest_group)
{
	enum { MOST = GCARENA_MESH_MAX_ALIASES };
	static uint64_t masks[MOST + 1][GCARENA_MESH_MASK_WORDS];
	static struct gcarena_compact entries[MOST];
	struct page *pages = map_skewed(MOST + 1, 100);
	struct outcome outcome;

	for (size_t i = 0; i <= MOST; i++) {
		pages[i].word[i % WORDS] = i + 1;
		masks[i][i % WORDS / 64] = 1UL << i % 64;
		if (i)
			entries[i - 1] = mesh_of(pages, pages + i, masks[i]);
	}
	EXPECT_EQ((MOST + 1) * 4, pss_kib(pages));
	outcome = batch(GCARENA_COMPACT, 0, entries, MOST);
	EXPECT_EQ(EMLINK, outcome.error);
	EXPECT_EQ(MOST - 1, outcome.done);
	for (size_t i = 0; i <= MOST; i++)
		ASSERT_EQ(i + 1, pages[i].word[i % WORDS]);
	EXPECT_EQ(2 * 4, pss_kib(pages));
	EXPECT_EQ(0, store_in_child(pages + 1));
}

TEST_HARNESS_MAIN
