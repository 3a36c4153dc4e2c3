// SPDX-License-Identifier: GPL-2.0
/* Bad arguments get their documented error and change nothing. */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "device.h"
#include "kselftest_harness.h"

#define PAGES 8

union entries {
	struct gcarena_range ranges[2];
	struct gcarena_harvest harvests[2];
	struct gcarena_compact moves[2];
};

/* Page 0 is written and page 1 a hole: any ioctl on them leaves a trace. */
FIXTURE(refused)
{
	struct page *pages;
	uint64_t user_pages;
	union entries entries;
	struct gcarena_batch batch;
};

FIXTURE_VARIANT(refused)
{
	unsigned long command;
};

FIXTURE_VARIANT_ADD(refused, commit){ GCARENA_COMMIT };
FIXTURE_VARIANT_ADD(refused, harvest){ GCARENA_HARVEST };
FIXTURE_VARIANT_ADD(refused, release){ GCARENA_RELEASE };
FIXTURE_VARIANT_ADD(refused, compact){ GCARENA_COMPACT };

/* A good entry, then one with the given range. */
static union entries entries_for(unsigned long command, struct page *pages,
				 uint64_t start, uint64_t length)
{
	union entries entries = {};

	if (command == GCARENA_HARVEST) {
		entries.harvests[0] = harvest_of(pages, 2, NULL);
		entries.harvests[1] =
			(struct gcarena_harvest){ start, length, 0 };
	} else if (command == GCARENA_COMPACT) {
		entries.moves[0] = move_of(pages + 1, pages, 1);
		entries.moves[1] = move_of(pages + 2, NULL, 0);
		entries.moves[1].from = start;
		entries.moves[1].length = length;
	} else {
		entries.ranges[0] = range_of(pages, 2);
		entries.ranges[1] = (struct gcarena_range){ start, length };
	}
	return entries;
}

static int error_of(unsigned long command, void *argument)
{
	return ioctl(device(), command, argument) ? errno : 0;
}

FIXTURE_SETUP(refused)
{
	self->pages = map(PAGES);
	store(self->pages, 1);
	self->user_pages = info().user_pages;
	self->entries = entries_for(variant->command, self->pages,
				    (uintptr_t)(self->pages + 4), PAGE);
	self->batch =
		(struct gcarena_batch){ .size = sizeof(self->batch),
					.entries = (uintptr_t)&self->entries,
					.count = 2 };
}

FIXTURE_TEARDOWN(refused)
{
	EXPECT_EQ(self->user_pages, info().user_pages);
	EXPECT_STREQ("0", peek_written(self->pages, PAGES));
	EXPECT_EQ(1, load(self->pages));
}

TEST_F(refused, header)
{
	const struct gcarena_batch good = self->batch;

	self->batch.size--;
	EXPECT_EQ(EINVAL, error_of(variant->command, &self->batch));
	self->batch = good;
	self->batch.flags = variant->command == GCARENA_HARVEST ? 2 : 1;
	EXPECT_EQ(EINVAL, error_of(variant->command, &self->batch));
	self->batch = good;
	self->batch.reserved = 1;
	EXPECT_EQ(EINVAL, error_of(variant->command, &self->batch));
	self->batch = good;
	self->batch.count = info().max_batch + 1;
	EXPECT_EQ(E2BIG, error_of(variant->command, &self->batch));
	self->batch = good;
	self->batch.size = UINT32_MAX;
	EXPECT_EQ(E2BIG, error_of(variant->command, &self->batch));
}

TEST_F(refused, later_version)
{
	struct {
		struct gcarena_batch batch;
		uint64_t unknown;
	} longer = { self->batch, 1 };

	longer.batch.size = sizeof(longer);
	EXPECT_EQ(E2BIG, error_of(variant->command, &longer));
	longer.unknown = 0;
	longer.batch.count = 0;
	longer.batch.entries = 0;
	EXPECT_EQ(0, error_of(variant->command, &longer));
}

TEST_F(refused, inaccessible)
{
	struct gcarena_batch *read_only =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, read_only);
	*read_only = self->batch;
	ASSERT_EQ(0, mprotect(read_only, PAGE, PROT_READ));
	EXPECT_EQ(EFAULT, error_of(variant->command, read_only));
	EXPECT_EQ(EFAULT, error_of(variant->command, NULL));
	EXPECT_EQ(EFAULT, batch(variant->command, 0, NULL, 1).error);
	EXPECT_EQ(EFAULT,
		  batch(variant->command, 0, self->pages + PAGES, 1).error);
}

TEST_F(refused, ranges)
{
	static struct page ordinary __attribute__((aligned(4096)));
	const uint64_t last = (uintptr_t)(self->pages + PAGES - 1);
	const struct {
		uint64_t start, length;
		int error;
	} cases[] = {
		{ last, 0, EINVAL },
		{ last - 8, PAGE, EINVAL },
		{ last, PAGE - 8, EINVAL },
		{ last, -PAGE, EINVAL },
		{ -PAGE, 2 * PAGE, EINVAL },
		{ last, 2 * PAGE, ENXIO },
		{ last + PAGE, PAGE, ENXIO },
		{ (uintptr_t)(self->pages - 1), 2 * PAGE, ENXIO },
		{ (uintptr_t)&ordinary, PAGE, ENXIO },
		{ 0, PAGE, ENXIO },
		{ -2 * PAGE, PAGE, ENXIO },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		union entries entries = entries_for(variant->command,
						    self->pages, cases[i].start,
						    cases[i].length);
		struct outcome outcome =
			batch(variant->command, 0, &entries, 2);

		EXPECT_EQ(cases[i].error, outcome.error)
		{
			TH_LOG("case %zu", i);
		}
		EXPECT_EQ(0, outcome.done);
	}
}

TEST(bad_moves)
{
	struct page *pages = map(PAGES);
	const struct gcarena_compact good = move_of(pages + 2, pages, 2);
	struct gcarena_compact bad[] = { good, good, good, good };

	store(pages, 1);
	bad[0].operation = 0;
	bad[1].reserved = 1;
	bad[2].data = 1;
	bad[3].to += 8;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(EINVAL, batch(GCARENA_COMPACT, 0, &bad[i], 1).error);
	EXPECT_EQ(EINVAL, try_move(pages, pages, 1).error);
	EXPECT_EQ(EINVAL, try_move(pages + 1, pages, 2).error);
	EXPECT_EQ(EINVAL, try_move(pages, pages + 1, 2).error);
	EXPECT_EQ(ENXIO, try_move(pages + PAGES - 1, pages, 2).error);
	EXPECT_EQ(1, load(pages));
}

TEST(bad_meshes)
{
	static const uint64_t mask[GCARENA_MESH_MASK_WORDS];
	struct page *pages = map(PAGES), *end = map_committed(1) + 1;
	const struct gcarena_compact good = mesh_of(pages + 2, pages, mask);
	struct gcarena_compact bad[] = { good, good, good, good,
					 good, good, good, good };
	static const int errors[] = { EINVAL, EINVAL, EINVAL, EINVAL,
				      EFAULT, EFAULT, EFAULT, ENXIO };

	bad[0].length = 2 * PAGE;
	bad[1].reserved = 1;
	bad[2].to = good.from;
	bad[3].from += 8;
	bad[4].data = 0;
	bad[5].data = -PAGE;
	bad[6].data = (uintptr_t)end - sizeof(mask) + 1;
	bad[7].to = (uintptr_t)(pages + PAGES);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		const struct gcarena_compact entries[] = { good, bad[i] };

		EXPECT_EQ(errors[i],
			  batch(GCARENA_COMPACT, 0, entries, 2).error);
	}
	EXPECT_EQ(0, info().meshed);
}

TEST(unknown_ioctl)
{
	EXPECT_EQ(ENOTTY, error_of(GCARENA_INFO - 1, NULL));
	EXPECT_EQ(ENOTTY, error_of(_IO(GCARENA_IOCTL_TYPE, 0xff), NULL));
}

TEST(information)
{
	struct gcarena_info shorter = { .size = sizeof(shorter) - 1 };
	struct gcarena_info result = info();
	struct stat node;

	EXPECT_EQ(GCARENA_ABI_VERSION, result.abi_version);
	EXPECT_TRUE(result.features & GCARENA_FEATURE_MOVE);
	EXPECT_TRUE(result.features & GCARENA_FEATURE_MESH);
	EXPECT_EQ(PAGE, result.page_size);
	EXPECT_GE(result.max_batch, 1024);
	EXPECT_GT(result.max_user_pages, 0);
	EXPECT_GE(result.max_total_pages, result.max_user_pages);
	EXPECT_EQ(EINVAL, error_of(GCARENA_INFO, &shorter));
	EXPECT_EQ(EFAULT, error_of(GCARENA_INFO, NULL));
	ASSERT_EQ(0, fstat(device(), &node));
	EXPECT_EQ(0660, node.st_mode & ALLPERMS);
}

static int mmap_error(size_t bytes, int rights, int flags, off_t offset)
{
	void *memory = mmap(NULL, bytes, rights, flags, device(), offset);

	return memory == MAP_FAILED ? errno : 0;
}

TEST(bad_mappings)
{
	const int both = PROT_READ | PROT_WRITE;

	EXPECT_EQ(0, mmap_error(2 * PAGE, both, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, mmap_error(PAGE, both, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, mmap_error(2 * PAGE, both, MAP_PRIVATE, 0));
	EXPECT_EQ(EINVAL, mmap_error(2 * PAGE, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, mmap_error(2 * PAGE, both, MAP_SHARED, PAGE));
	EXPECT_NE(0, mmap_error(2 * PAGE, both | PROT_EXEC, MAP_SHARED, 0));
	EXPECT_EQ(ENOMEM, mmap_error(17UL << 40, both, MAP_SHARED, 0));
}

TEST_HARNESS_MAIN
