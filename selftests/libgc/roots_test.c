// SPDX-License-Identifier: GPL-2.0
/* What keeps objects alive, and what does not. */
#include <ucontext.h>

#include "harness.h"

#define COROUTINE_STACK_BYTES KIB(256)

static void *statics[MANY];

/* How many young cells that only @slots holds get through both collections. */
static size_t count_kept(void **slots, ptrdiff_t offset)
{
	void **links;
	size_t kept;

	plant(slots);
	links = watch(slots);
	for (size_t i = 0; i < MANY; i++)
		slots[i] = (char *)slots[i] + offset;
	collect_minor();
	collect_full();
	kept = MANY - count_cleared(links);
	memset(slots, 0, MANY * WORD);
	return kept;
}

static bool keeps_at(void **slots, ptrdiff_t offset)
{
	return count_kept(slots, offset) == MANY;
}

static bool drops_at(void **slots, ptrdiff_t offset)
{
	return count_kept(slots, offset) <= STALE;
}

static bool keeps(void **slots)
{
	return keeps_at(slots, 0);
}

static bool drops(void **slots)
{
	return drops_at(slots, 0);
}

static void **load_plugin(void)
{
	void *plugin = GC_dlopen("./plugin.so", RTLD_NOW);

	REQUIRE(plugin);
	return dlsym(plugin, "plugin_slots");
}

TEST_F(gc, static_data_counts_and_malloced_memory_does_not)
{
	ASSERT_TRUE(keeps(statics));
	ASSERT_TRUE(keeps(load_plugin()));
	ASSERT_TRUE(drops(outside(MANY * WORD)));
	ASSERT_TRUE(GC_is_tmp_root(load_plugin()));
	ASSERT_FALSE(GC_is_tmp_root(outside(WORD)));
}

TEST(no_dls_turns_off_the_programs_data_too)
{
	void *local[MANY];

	GC_no_dls = true;
	start_logged();
	ASSERT_TRUE(GC_get_no_dls());
	ASSERT_TRUE(drops(statics));
	ASSERT_TRUE(drops(load_plugin()));
	ASSERT_TRUE(keeps(local));
	GC_add_roots(statics, statics + MANY);
	ASSERT_TRUE(keeps(statics));
}

static int all_but_plugin(const char *path, void *start, size_t size)
{
	return !strstr(path, "plugin.so");
}

TEST_F(gc, a_callback_chooses_the_libraries)
{
	GC_register_has_static_roots_callback(all_but_plugin);
	ASSERT_TRUE(drops(load_plugin()));
	ASSERT_TRUE(keeps(statics));
}

TEST_F(gc, ranges_come_and_go)
{
	void **slots = outside(3 * MANY * WORD);

	for (size_t i = 0; i < 3 * MANY; i++)
		GC_add_roots(&slots[i], (char *)&slots[i + 1] + 1);
	GC_remove_roots(slots + MANY, slots + 2 * MANY);
	ASSERT_TRUE(keeps(slots));
	ASSERT_TRUE(drops(slots + MANY));
	ASSERT_TRUE(keeps(slots + 2 * MANY));
	GC_add_roots(slots + MANY, slots + 2 * MANY);
	GC_remove_roots(slots + MANY + 1, slots + 2 * MANY);
	ASSERT_TRUE(keeps(slots + MANY));
	GC_clear_roots();
	ASSERT_TRUE(drops(slots));
	ASSERT_TRUE(keeps(statics));
}

TEST_F(gc, exclusions_cut_static_data_and_ranges)
{
	void **slots = outside(3 * MANY * WORD);

	GC_add_roots(slots, slots + 3 * MANY);
	GC_exclude_static_roots(slots + MANY + MANY / 4, slots + 2 * MANY);
	GC_exclude_static_roots(slots + MANY, slots + MANY + MANY / 2);
	GC_exclude_static_roots(statics, statics + MANY);
	ASSERT_TRUE(keeps(slots));
	ASSERT_TRUE(drops(slots + MANY));
	ASSERT_TRUE(keeps(slots + 2 * MANY));
	ASSERT_TRUE(drops(statics));
	GC_clear_exclusion_table();
	ASSERT_TRUE(keeps(statics));
}

TEST_F(gc, all_interior_pointers_count_and_so_does_the_end)
{
	void *local[MANY];

	ASSERT_TRUE(GC_get_all_interior_pointers());
	ASSERT_TRUE(keeps_at(GC_malloc(MANY * WORD), 13));
	ASSERT_TRUE(keeps_at(GC_malloc(MANY * WORD), sizeof(struct cell)));
	ASSERT_TRUE(keeps_at(local, sizeof(struct cell)));
}

TEST(without_them_the_heap_honours_only_displacements)
{
	void *local[MANY];

	GC_all_interior_pointers = false;
	GC_register_displacement(3);
	start_logged();
	ASSERT_EQ(sizeof(struct cell), GC_size(new_cell(0)));
	ASSERT_TRUE(keeps(GC_malloc(MANY * WORD)));
	ASSERT_TRUE(keeps_at(GC_malloc(MANY * WORD), 3));
	ASSERT_TRUE(drops_at(GC_malloc(MANY * WORD), 16));
	ASSERT_TRUE(keeps_at(local, 16));
	GC_register_displacement(16);
	ASSERT_TRUE(keeps_at(GC_malloc(MANY * WORD), 16));
}

TEST_F(gc, uncollectable_objects_are_roots_until_freed)
{
	void **box = outside(WORD);
	void **links;

	*box = GC_malloc_uncollectable(MANY * WORD);
	plant(*box);
	links = watch(*box);
	churn_through_minors();
	collect_full();
	ASSERT_EQ(MANY, count_intact(*box));
	ASSERT_EQ(GC_size(*box), GC_get_non_gc_bytes());
	GC_free(*box);
	collect_full();
	ASSERT_GE(count_cleared(links), MANY - STALE);
	ASSERT_EQ(0, GC_get_non_gc_bytes());
	ASSERT_TRUE(drops(GC_malloc_atomic_uncollectable(MANY * WORD)));
}

static NOINLINE void leave_in_dead_frame(void **link)
{
	void *volatile frame[MANY];

	*link = new_cell(0);
	GC_general_register_disappearing_link(link, *link);
	/* The entry points' own frames come first, and may have padding. */
	for (size_t i = 0; i < MANY - MANY / 8; i++)
		frame[i] = *link;
	(void)frame;
}

TEST_F(gc, the_collectors_frames_bring_no_dead_ones_back)
{
	void **link = outside(WORD);

	GC_gcollect();
	leave_in_dead_frame(link);
	GC_gcollect();
	ASSERT_EQ(NULL, *link);
}

static void push_nothing(void)
{
}

TEST_F(gc, stacks_count_even_if_the_hook_does_not_chain)
{
	void *local[MANY];

	GC_set_push_other_roots(push_nothing);
	ASSERT_TRUE(keeps(local));
}

static ucontext_t caller, coroutine;
static GC_push_other_roots_proc default_hook;
static void **callers_slots;
static bool from_handler;

static void collect_both_ways(int signal)
{
	churn_through_minors();
	collect_full();
}

static void collect_in_coroutine(void)
{
	void *local[MANY];

	plant(local);
	if (from_handler)
		raise(SIGUSR1);
	else
		collect_both_ways(0);
	REQUIRE(count_intact(local) == MANY);
}

static void run_coroutine(void *stack)
{
	void *local[MANY];

	plant(local);
	callers_slots = local;
	REQUIRE(!getcontext(&coroutine));
	coroutine.uc_stack =
		(stack_t){ .ss_sp = stack, .ss_size = COROUTINE_STACK_BYTES };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, collect_in_coroutine, 0);
	REQUIRE(!swapcontext(&caller, &coroutine));
	REQUIRE(count_intact(local) == MANY);
	callers_slots = NULL;
}

/* What lies above the bottom that the client names must not be scanned. */
static void **above_coroutine(void)
{
	return (void **)((char *)coroutine.uc_stack.ss_sp +
			 COROUTINE_STACK_BYTES);
}

static void name_bottom_by_variable(void)
{
	GC_push_all_eager(callers_slots, callers_slots + MANY);
	GC_stackbottom = (char *)above_coroutine();
	default_hook();
}

static void name_bottom_by_call(void)
{
	const struct GC_stack_base base = { above_coroutine() };

	GC_push_all_eager(callers_slots, callers_slots + MANY);
	GC_set_stackbottom(NULL, &base);
	default_hook();
}

static void *run_named_coroutine(void *hook)
{
	char *stack = outside(COROUTINE_STACK_BYTES + MANY * WORD);
	void **above = (void **)(stack + COROUTINE_STACK_BYTES), **links;
	struct GC_stack_base base;

	plant(above);
	links = watch(above);
	default_hook = GC_get_push_other_roots();
	GC_set_push_other_roots((GC_push_other_roots_proc)hook);
	run_coroutine(stack);
	REQUIRE(count_cleared(links) >= MANY - STALE);
	REQUIRE(GC_get_my_stackbottom(&base) && base.mem_base == above);
	return NULL;
}

TEST_F(gc, the_hook_may_set_the_stack_bottom)
{
	run_named_coroutine(name_bottom_by_variable);
}

TEST_F(gc, and_so_it_may_for_another_thread)
{
	pthread_t thread;

	ASSERT_EQ(0, GC_pthread_create(&thread, NULL, run_named_coroutine,
				       name_bottom_by_call));
	ASSERT_EQ(0, GC_pthread_join(thread, NULL));
}

TEST_F(gc, a_handler_on_a_signal_stack_may_interrupt_a_named_coroutine)
{
	const stack_t stack = { .ss_sp = outside(COROUTINE_STACK_BYTES),
				.ss_size = COROUTINE_STACK_BYTES };
	const struct sigaction action = { .sa_handler = collect_both_ways,
					  .sa_flags = SA_ONSTACK };

	ASSERT_EQ(0, sigaltstack(&stack, NULL));
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	from_handler = true;
	default_hook = GC_get_push_other_roots();
	GC_set_push_other_roots(name_bottom_by_variable);
	run_coroutine(outside(COROUTINE_STACK_BYTES));
}

TEST_F(gc, a_coroutine_may_run_unannounced)
{
	char *stack = outside(COROUTINE_STACK_BYTES);

	GC_add_roots(stack, stack + COROUTINE_STACK_BYTES);
	run_coroutine(stack);
	run_coroutine(GC_malloc(COROUTINE_STACK_BYTES));
}

TEST_HARNESS_MAIN
