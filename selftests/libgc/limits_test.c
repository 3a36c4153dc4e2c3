// SPDX-License-Identifier: GPL-2.0
/* The size of the heap, and running out of it. */
#include <setjmp.h>

#include "harness.h"
#include "thrower.h"

#define LIMIT MIB(16)

static void *hoarded[MANY];
static volatile size_t absurd = SIZE_MAX;

static void exhaust(void)
{
	for (size_t i = 0;; i++) {
		void **link = GC_malloc(KIB(1));

		if (!link)
			return;
		*link = hoarded[i % MANY];
		hoarded[i % MANY] = link;
	}
}

static void require_recovery(void)
{
	memset(hoarded, 0, sizeof(hoarded));
	collect_full();
	plant(hoarded);
	churn_through_minors();
	REQUIRE(count_intact(hoarded) == MANY);
}

TEST(the_limit_holds_and_the_heap_recovers)
{
	GC_set_max_heap_size(LIMIT);
	start_logged();
	exhaust();
	ASSERT_EQ(ENOMEM, errno);
	ASSERT_LE(GC_get_heap_size(), LIMIT);
	ASSERT_GT(GC_get_memory_use(), LIMIT / 2);
	ASSERT_EQ(1, count_logged("gcarena: no memory for 1024 bytes\n"));
	require_recovery();
	ASSERT_FALSE(GC_expand_hp(2 * LIMIT));
	GC_set_max_heap_size(0);
	ASSERT_NE(NULL, GC_malloc_atomic(2 * LIMIT));
}

TEST_F(gc, absurd_sizes_fail_and_change_nothing)
{
	struct cell *small = new_cell(1);
	struct cell *large = make_cell(GC_malloc(MIB(1)), 2);

	for (size_t less = 0; less < 64; less++) {
		ASSERT_EQ(NULL, GC_malloc(absurd - less));
		ASSERT_EQ(NULL, GC_malloc_atomic(absurd / 2 - less));
		ASSERT_EQ(NULL, GC_debug_malloc(absurd - less, GC_EXTRAS));
		ASSERT_EQ(NULL, GC_memalign(PAGE, absurd - less));
		ASSERT_EQ(NULL, GC_malloc_many(absurd - less));
	}
	ASSERT_EQ(NULL, GC_calloc_explicitly_typed(absurd / 8 + 2, WORD,
						   descriptor_of(1)));
	ASSERT_EQ(NULL, GC_realloc(small, absurd));
	ASSERT_EQ(NULL, GC_realloc(large, absurd));
	ASSERT_TRUE(cell_is(small, 1) && cell_is(large, 2));
}

static jmp_buf escape;

static void *collect_and_leave(size_t bytes)
{
	GC_gcollect();
	longjmp(escape, 1);
}

TEST_F(gc, the_handler_may_collect_and_longjmp)
{
	GC_set_max_heap_size(LIMIT);
	GC_oom_fn = collect_and_leave;
	if (!setjmp(escape)) {
		exhaust();
		ASSERT_TRUE(false);
	}
	require_recovery();
}

TEST_F(gc, the_handler_may_throw)
{
	GC_set_max_heap_size(LIMIT);
	ASSERT_TRUE(throws_bad_alloc(exhaust));
	require_recovery();
}

static void *give_reserve(size_t bytes)
{
	return bytes == absurd ? hoarded[0] : NULL;
}

TEST_F(gc, the_handler_gives_the_result)
{
	hoarded[0] = new_cell(1);
	GC_set_oom_fn(give_reserve);
	ASSERT_TRUE(cell_is(GC_malloc(absurd), 1));
}

TEST(abort_on_oom_exits)
{
	struct outcome outcome = run_child(GC_abort_on_oom);

	ASSERT_TRUE(WIFEXITED(outcome.status));
	ASSERT_EQ(EXIT_FAILURE, WEXITSTATUS(outcome.status));
	ASSERT_STREQ("gcarena: out of memory\n", outcome.message);
}

TEST_F(gc, an_expanded_heap_fills_before_a_full_collection)
{
	size_t before = GC_get_heap_size();

	ASSERT_TRUE(GC_expand_hp(MIB(64)));
	ASSERT_EQ(before + MIB(64), GC_get_heap_size());
	ASSERT_GE(GC_get_free_bytes(), MIB(63));
	for (size_t i = 0; i < MANY; i++)
		hoarded[i] = GC_malloc_atomic(MIB(40) / MANY);
	ASSERT_EQ(minor_count(), collection_count());
}

TEST_HARNESS_MAIN
