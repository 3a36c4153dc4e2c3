// SPDX-License-Identifier: GPL-2.0
/* A collection never waits for a lock of libc's whose holder waits for it. */
#include <link.h>
#include <malloc.h>

#include "harness.h"

static int dawdle(struct dl_phdr_info *info, size_t size, void *unused)
{
	for (int i = 0; i < 100; i++)
		free(outside(KIB(4)));
	return 0;
}

static void hold_libc_locks(size_t index)
{
	REQUIRE(!gca_join(arena));
	advance_stage();
	while (keep_running()) {
		if (index) {
			dl_iterate_phdr(dawdle, NULL);
			/* The loader's lock is not fair. */
			nap();
		} else {
			dawdle(NULL, 0, NULL);
		}
	}
}

/* With one malloc arena, a collection that called malloc would never end. */
TEST(in_malloc_and_the_loader)
{
	set_deadline(DEADLOCK_SECONDS);
	ASSERT_EQ(1, mallopt(M_ARENA_MAX, 1));
	race_collections_with(2, hold_libc_locks);
}

static int allocate_for_library(struct dl_phdr_info *info, size_t size,
				void *unused)
{
	/* More than a nursery, so that it has to collect. */
	for (int i = 0; i < 8; i++)
		REQUIRE(gca_new_bytes(arena, MIB(1)));
	return 1;
}

/* As a runtime does that lists the loaded libraries as objects. */
static void list_libraries(size_t index)
{
	advance_stage();
	while (keep_running()) {
		dl_iterate_phdr(allocate_for_library, NULL);
		nap();
	}
}

TEST(in_a_loader_callback_that_allocates)
{
	set_deadline(DEADLOCK_SECONDS);
	race_collections_with(1, list_libraries);
}

TEST_HARNESS_MAIN
