// SPDX-License-Identifier: GPL-2.0
/* Memory after a spike of which a scattered few stay, though nothing may move. */
#include "harness.h"

/* At full size in an emulator, it is slow on a busy host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 290

#define SPIKE_BYTES MIB(512)
#define BOUND_BYTES MIB(64)
#define ONE_SURVIVOR_IN 50
/* So that a stale word keeps little. */
#define CHAINS 4096

static struct cell *survivors, *doomed[CHAINS];

static NOINLINE size_t spike(size_t bytes)
{
	uint64_t state = setting("KSELFTEST_SEED", 1);
	size_t count = bytes / sizeof(struct cell), kept = 0;

	for (size_t i = 0; i < count; i++) {
		bool stays = !random_below(&state, ONE_SURVIVOR_IN);
		struct cell **list = stays ? &survivors :
					     &doomed[i * CHAINS / count];
		struct cell *cell = new_cell(stays ? kept++ : 0);

		cell->next = *list;
		*list = cell;
	}
	return kept;
}

/*
 * Only the module can mesh. Elsewhere almost every page keeps a survivor, so a
 * smaller spike shows that the survivors last, and that memory follows them.
 */
static bool can_mesh(void)
{
	GC_dump();
	return count_logged("backend module");
}

static void require_return_after_spike(void)
{
	size_t before, bytes, bound, kept, after;

	start_logged();
	before = proportional_bytes();
	bytes = can_mesh() ? scaled(SPIKE_BYTES) : SPIKE_BYTES / 8;
	bound = bytes == SPIKE_BYTES ?
			BOUND_BYTES :
			before + bytes / (SPIKE_BYTES / BOUND_BYTES) + MIB(2);
	kept = spike(bytes);
	REQUIRE(proportional_bytes() > bytes);
	memset(doomed, 0, sizeof(doomed));
	scrub_stack();
	GC_gcollect_and_unmap();
	after = proportional_bytes();
	printf("# %zu MiB of objects ended at %zu KiB (PSS)\n", bytes / MIB(1),
	       after / KIB(1));
	REQUIRE(after <= bound || !can_mesh());

	for (struct cell *cell = survivors, *next; cell; cell = next) {
		REQUIRE(cell_is(cell, --kept));
		next = cell->next;
		cell->next = NULL;
	}
	REQUIRE(!kept);
	survivors = NULL;
	GC_gcollect_and_unmap();
	REQUIRE(proportional_bytes() <= bound);
}

TEST(with_an_extra_byte)
{
	require_return_after_spike();
}

TEST(without_an_extra_byte)
{
	GC_set_all_interior_pointers(false);
	require_return_after_spike();
}

TEST_HARNESS_MAIN
