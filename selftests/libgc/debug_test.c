// SPDX-License-Identifier: GPL-2.0
/* What GC_DEBUG adds: overruns, leaks, checked pointers and dumps. */
#define GC_DEBUG

#include "harness.h"

static void *held[MANY];
static volatile size_t past_end = 3 * WORD;

TEST_F(gc, debugging_objects_act_as_others_do)
{
	void **table = GC_MALLOC(WORD);
	void **links;

	table = GC_REALLOC(table, MANY * WORD);
	ASSERT_TRUE(is_zero(table, MANY * WORD));
	for (size_t i = 0; i < MANY; i++)
		table[i] = make_cell(GC_NEW_ATOMIC(struct cell), i);
	table = GC_REALLOC(table, 2 * MANY * WORD);
	links = watch(table);
	churn_through_minors();
	collect_full();
	ASSERT_EQ(MANY, count_intact(table));
	ASSERT_EQ(table, GC_USR_PTR_FROM_BASE(GC_base(table + 1)));
	GC_FREE(table);
	collect_full();
	ASSERT_GE(count_cleared(links), MANY - STALE);
	ASSERT_EQ(0, count_logged("overrun"));
}

TEST_F(gc, an_overrun_is_reported_once_with_its_origin)
{
	char *object = GC_debug_malloc(3 * WORD, "made.c", 12);

	object[past_end] = 1;
	collect_full();
	collect_full();
	GC_FREE(object);
	ASSERT_EQ(1, count_logged("gcarena: overrun object at "));
	ASSERT_EQ(1, count_logged(": 24 bytes from made.c:12\n"));

	object = GC_MALLOC_UNCOLLECTABLE(past_end);
	memset(object, 'x', GC_size(object));
	GC_FREE(object);
	ASSERT_EQ(2, count_logged("gcarena: overrun object at "));
}

static void name_type(void *object, char *text)
{
	strcpy(text, "widget");
}

static NOINLINE void leak_half(void)
{
	for (size_t i = 0; i < MANY; i++) {
		held[i] = GC_debug_malloc(1, "kept.c", 1);
		GC_FREE(GC_debug_malloc(1, "freed.c", 1));
		GC_noop1((GC_word)GC_debug_malloc(1, "lost.c", 1));
	}
}

TEST(leaks_are_reported_once)
{
	GC_set_find_leak(true);
	start_logged();
	GC_register_describe_type_fn(GC_I_NORMAL, name_type);
	leak_half();
	collect_minor();
	collect_full();
	ASSERT_GE(count_logged("lost.c"), MANY - STALE);
	ASSERT_EQ(count_logged("lost.c"), count_logged("leaked widget"));
	ASSERT_LE(count_logged("leaked"), MANY);
	ASSERT_EQ(GC_UNIMPLEMENTED,
		  GC_general_register_disappearing_link(held, held[0]));
}

static void leak_and_exit(void)
{
	setenv("GC_FIND_LEAK", "1", true);
	setenv("GC_ABORT_ON_LEAK", "1", true);
	leak_half();
	exit(EXIT_SUCCESS);
}

TEST(the_exit_looks_for_leaks)
{
	ASSERT_TRUE(aborts_with(leak_and_exit, "lost.c"));
}

static void step_outside(void)
{
	char *pointer = GC_MALLOC(1);

	GC_PRE_INCR(pointer, KIB(1));
}

static void store_displaced(void)
{
	GC_PTR_STORE(held, (char *)new_cell(0) + WORD);
}

static void store_unaligned(void)
{
	GC_PTR_STORE_AND_DIRTY((char *)held + 1, NULL);
}

static void free_interior(void)
{
	GC_FREE(&new_cell(0)->key);
}

static void sign_off(const char *message)
{
	fprintf(stderr, "last words: %s\n", message);
}

TEST(bad_pointers_abort)
{
	char *pointer;

	GC_set_all_interior_pointers(false);
	GC_REGISTER_DISPLACEMENT(1);
	pointer = GC_MALLOC(2);
	ASSERT_EQ(GC_base(pointer), GC_POST_INCR(pointer));
	GC_PTR_STORE(held, pointer);
	ASSERT_TRUE(aborts_with(step_outside, "not in one object"));
	ASSERT_TRUE(aborts_with(store_displaced, "keep no object alive"));
	ASSERT_TRUE(aborts_with(store_unaligned, "no collection looks"));
	GC_set_abort_func(sign_off);
	ASSERT_TRUE(aborts_with(free_interior, "last words: GC_debug_free"));
}

static void finalize(void *object, void *data)
{
}

TEST_F(gc, dumps)
{
	plant(held);
	watch(held);
	GC_REGISTER_FINALIZER(held[0], finalize, NULL, NULL, NULL);
	GC_dump_named("first");
	GC_dump_regions();
	GC_dump_finalization();
	ASSERT_EQ(1, count_logged("dump first at collection 1: backend "));
	ASSERT_GT(count_logged("slots of 48 bytes"), 0);
	ASSERT_EQ(MANY, count_logged("short link at "));
	ASSERT_EQ(1, count_logged("finalizer of "));
}

TEST_HARNESS_MAIN
