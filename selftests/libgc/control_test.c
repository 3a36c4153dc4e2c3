// SPDX-License-Identifier: GPL-2.0
/* Steering collections, hearing of them, and the GC_* variables. */
#include "harness.h"

static void *held[MANY];

static void make_garbage(size_t bytes)
{
	for (size_t i = 0; i < bytes / KIB(1); i++)
		GC_noop1((GC_word)GC_malloc(KIB(1) - 1));
}

static bool collects_unasked(void)
{
	size_t before = collection_count();

	make_garbage(MIB(24));
	return collection_count() > before;
}

static bool collects_on_request(void)
{
	size_t before = collection_count();

	GC_gcollect();
	return collection_count() > before;
}

TEST_F(gc, disabling_nests)
{
	GC_disable();
	GC_dont_gc++;
	GC_enable();
	ASSERT_TRUE(GC_is_disabled());
	ASSERT_FALSE(collects_unasked() || collects_on_request());
	GC_enable();
	ASSERT_TRUE(collects_unasked() && collects_on_request());
	GC_set_disable_automatic_collection(true);
	ASSERT_TRUE(!collects_unasked() && collects_on_request());
}

static int always(void)
{
	return true;
}

static int never(void)
{
	return false;
}

TEST_F(gc, stop_functions)
{
	ASSERT_FALSE(GC_try_to_collect(always));
	GC_set_stop_func(always);
	ASSERT_FALSE(collects_unasked() || collects_on_request());
	ASSERT_TRUE(GC_try_to_collect(never));
	ASSERT_EQ(1, collection_count());
	GC_gcollect_and_unmap();
	ASSERT_GT(collection_count(), 1);
}

TEST_F(gc, a_little_collecting_comes_only_when_one_is_near)
{
	ASSERT_FALSE(GC_collect_a_little());
	ASSERT_EQ(0, collection_count());
	while (!collection_count()) {
		make_garbage(KIB(256));
		ASSERT_EQ(0, collection_count());
		ASSERT_FALSE(GC_collect_a_little());
	}
}

static GC_EventType events[32];
static size_t event_count, last_size;

/* Clients call the getters from here, where the lock is held. */
static void note_event(GC_EventType event)
{
	REQUIRE(event_count < COUNT_OF(events) && GC_get_total_bytes());
	events[event_count++] = event;
}

static void note_size(GC_word size)
{
	last_size = size;
}

TEST_F(gc, events_come_in_the_order_of_libgc)
{
	const GC_EventType expected[] = { GC_EVENT_START,
					  GC_EVENT_PRE_STOP_WORLD,
					  GC_EVENT_POST_STOP_WORLD,
					  GC_EVENT_MARK_START,
					  GC_EVENT_MARK_END,
					  GC_EVENT_PRE_START_WORLD,
					  GC_EVENT_POST_START_WORLD,
					  GC_EVENT_RECLAIM_START,
					  GC_EVENT_RECLAIM_END,
					  GC_EVENT_END };

	plant(held);
	GC_set_on_collection_event(note_event);
	GC_set_on_heap_resize(note_size);
	collect_minor();
	ASSERT_EQ(COUNT_OF(expected), event_count);
	ASSERT_EQ(0, memcmp(expected, events, sizeof(expected)));
	ASSERT_EQ(GC_get_heap_size(), last_size);
}

TEST_F(gc, figures_agree)
{
	struct {
		struct GC_prof_stats_s known;
		GC_word future;
	} now;

	held[0] = memset(GC_malloc_atomic(MIB(32)), 1, MIB(32));
	GC_gcollect();
	ASSERT_GE(GC_get_heap_size(), MIB(32));
	GC_free(held[0]);
	GC_gcollect_and_unmap();
	make_garbage(MIB(1));
	ASSERT_EQ(sizeof(now.known),
		  GC_get_prof_stats(&now.known, sizeof(now)));
	ASSERT_EQ(-1, now.future);
	ASSERT_EQ(GC_gc_no, now.known.gc_no);
	ASSERT_EQ(GC_get_heap_size() + GC_get_unmapped_bytes(),
		  now.known.heapsize_full);
	ASSERT_GE(now.known.unmapped_bytes, MIB(24));
	ASSERT_EQ(1, now.known.bytes_allocd_since_gc / MIB(1));
	ASSERT_EQ(33, GC_get_total_bytes() / MIB(1));
	ASSERT_EQ(GC_get_heap_size(),
		  GC_get_free_bytes() + GC_get_memory_use());
}

/* The program has its own copy of each variable that it names. */
TEST(variables_are_live_through_copy_relocations)
{
	Dl_info own, variable;

	ASSERT_TRUE(dladdr(held, &own) &&
		    dladdr(&GC_java_finalization, &variable));
	ASSERT_EQ(own.dli_fbase, variable.dli_fbase);
	GC_java_finalization = false;
	ASSERT_FALSE(GC_get_java_finalization());
	GC_set_free_space_divisor(7);
	ASSERT_EQ(7, GC_free_space_divisor);
	start_logged();
	ASSERT_GT(GC_stackbottom, (char *)&own);
	collect_full();
	ASSERT_EQ(2, GC_gc_no);
}

/* Each is set after the library has loaded, which is in time. */
TEST(the_environment_is_read_at_first_use)
{
	setenv("GC_INITIAL_HEAP_SIZE", "24M", true);
	setenv("GC_MAXIMUM_HEAP_SIZE", "32768k", true);
	setenv("GC_ALL_INTERIOR_POINTERS", "", true);
	setenv("GC_DONT_GC", "1", true);
	setenv("GC_FORCE_UNMAP_ON_GCOLLECT", "1", true);
	setenv("GC_FIND_LEAK", "0", true);
	setenv("GC_MARKERS", "1", true);
	GC_set_all_interior_pointers(false);
	GC_set_max_heap_size(GIB(1));
	start_logged();
	GC_start_mark_threads();
	ASSERT_EQ(MIB(24), GC_get_heap_size());
	ASSERT_EQ(NULL, GC_malloc_atomic(MIB(33)));
	ASSERT_TRUE(GC_get_all_interior_pointers() && GC_is_disabled() &&
		    GC_get_force_unmap_on_gcollect());
	ASSERT_FALSE(GC_get_find_leak() || GC_get_parallel());
}

TEST(a_bad_value_is_named_and_ignored)
{
	const char *const bad[][2] = {
		{ "GC_INITIAL_HEAP_SIZE", "lots" },
		{ "GC_INITIAL_HEAP_SIZE", "9999999G" },
		{ "GC_MAXIMUM_HEAP_SIZE", "-1" },
		{ "GC_MAXIMUM_HEAP_SIZE", "1MM" },
		{ "GC_MAXIMUM_HEAP_SIZE", "99999999999999G" },
		{ "GC_MARKERS", "0" },
		{ "GC_NPROCS", "2k" },
		{ "GC_LOG_FILE", "/dev/null/log" },
	};

	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		struct outcome outcome;

		setenv(bad[i][0], bad[i][1], true);
		outcome = run_child(GC_gcollect);
		unsetenv(bad[i][0]);
		ASSERT_EQ(0, outcome.status);
		ASSERT_NE(NULL, strstr(outcome.message, bad[i][0]));
	}
}

TEST(statistics_go_to_standard_error_or_a_file)
{
	static const char line[] = "gcarena: full collection: paused ";
	char path[32], logged[sizeof(line)] = "";
	FILE *file = tmpfile();

	ASSERT_EQ(0, run_child(GC_gcollect).message[0]);
	setenv("GC_PRINT_STATS", "1", true);
	ASSERT_EQ(0,
		  strncmp(line, run_child(GC_gcollect).message, strlen(line)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	setenv("GC_LOG_FILE", path, true);
	ASSERT_EQ(0, run_child(GC_gcollect).message[0]);
	ASSERT_NE(NULL, fgets(logged, sizeof(logged), file));
	ASSERT_STREQ(line, logged);
}

TEST_HARNESS_MAIN
