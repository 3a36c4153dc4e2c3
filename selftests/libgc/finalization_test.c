// SPDX-License-Identifier: GPL-2.0
/* Finalizers in each mode, links and toggle references. */
#include "harness.h"

typedef void registrar(void *object, GC_finalization_proc call, void *data,
		       GC_finalization_proc *old_call, void **old_data);

/* Keys below MANY are heads, and each refers to the tail with its key + MANY. */
static size_t runs[2 * MANY], order[2 * MANY], clock_now;
static void *held[MANY];

static void note(void *object, void *data)
{
	const struct cell *cell = object;

	REQUIRE(cell_is(cell, cell->key) && !runs[cell->key]++);
	REQUIRE(!cell->next || cell_is(cell->next, cell->next->key));
	REQUIRE(!data || cell_is(data, cell->key));
	order[cell->key] = ++clock_now;
}

static size_t count_run(size_t first)
{
	size_t count = 0;

	for (size_t i = first; i < first + MANY; i++)
		count += runs[i];
	return count;
}

static bool all_ran(size_t first)
{
	return count_run(first) >= MANY - STALE;
}

enum shape { CHAIN, CYCLE, SELF_LOOPS };

static NOINLINE void make_pairs(registrar *for_head, registrar *for_tail,
				enum shape shape)
{
	for (size_t i = 0; i < MANY; i++) {
		struct cell *head = new_cell(i), *tail = new_cell(MANY + i);

		head->next = tail;
		tail->next = shape == CYCLE ? head : NULL;
		if (shape == SELF_LOOPS) {
			head->item = head;
			tail->item = tail;
		}
		for_head(head, note, new_cell(i), NULL, NULL);
		for_tail(tail, note, NULL, NULL, NULL);
	}
}

static void require_heads_then_tails(void)
{
	collect_minor();
	REQUIRE(all_ran(0) && !count_run(MANY));
	collect_full();
	REQUIRE(all_ran(MANY));
	collect_full();
	for (size_t i = 0; i < MANY; i++)
		REQUIRE(!runs[MANY + i] ||
			(runs[i] && order[i] < order[MANY + i]));
}

TEST_F(gc, ordered_finalizers_go_from_head_to_tail)
{
	make_pairs(GC_register_finalizer, GC_register_finalizer, CHAIN);
	require_heads_then_tails();
}

TEST_F(gc, ordered_ones_on_cycles_never_run)
{
	make_pairs(GC_register_finalizer, GC_register_finalizer, CYCLE);
	make_pairs(GC_register_finalizer, GC_register_finalizer, SELF_LOOPS);
	collect_full();
	collect_full();
	ASSERT_EQ(0, clock_now);
	ASSERT_GT(count_logged("is on a cycle"), 0);
}

TEST_F(gc, a_pointer_to_itself_can_be_ignored)
{
	make_pairs(GC_register_finalizer_ignore_self,
		   GC_debug_register_finalizer_ignore_self, SELF_LOOPS);
	require_heads_then_tails();
}

TEST_F(gc, unordered_ones_run_together_on_cycles_too)
{
	ASSERT_TRUE(GC_get_java_finalization());
	GC_set_finalize_on_demand(true);
	make_pairs(GC_register_finalizer_no_order,
		   GC_register_finalizer_no_order, CYCLE);
	collect_minor();
	ASSERT_GE(GC_invoke_finalizers(), 2 * (MANY - STALE));
	ASSERT_TRUE(all_ran(0) && all_ran(MANY));
}

TEST_F(gc, unreachable_ones_wait_for_unordered_ones)
{
	make_pairs(GC_register_finalizer_no_order,
		   GC_register_finalizer_unreachable, CHAIN);
	require_heads_then_tails();
}

static void register_nothing(void *object, GC_finalization_proc call,
			     void *data, GC_finalization_proc *old_call,
			     void **old_data)
{
}

static size_t notices, queued;

static void count_notice(void)
{
	notices++;
}

static void count_queued(void *object)
{
	queued++;
}

TEST(on_demand_they_wait_with_their_data_and_referents)
{
	GC_java_finalization = true;
	GC_set_finalize_on_demand(true);
	GC_set_finalizer_notifier(count_notice);
	GC_set_await_finalize_proc(count_queued);
	start_logged();
	make_pairs(GC_register_finalizer_no_order, register_nothing, CHAIN);
	collect_full();
	ASSERT_EQ(1, notices);
	churn_through_minors();
	collect_full();
	ASSERT_LE(notices, collection_count());
	ASSERT_EQ(0, clock_now);
	ASSERT_TRUE(GC_should_invoke_finalizers());
	ASSERT_EQ(queued, GC_invoke_finalizers());
	ASSERT_TRUE(all_ran(0));
	ASSERT_FALSE(GC_should_invoke_finalizers());
}

TEST_F(gc, otherwise_allocation_runs_them)
{
	make_pairs(GC_register_finalizer, register_nothing, CHAIN);
	churn_through_minors();
	ASSERT_TRUE(all_ran(0));
}

static void note_busily(void *object, void *data)
{
	static bool inside;

	REQUIRE(!inside);
	inside = true;
	if (clock_now % 64 == 0)
		GC_gcollect();
	GC_noop1((GC_word)GC_malloc(KIB(20)));
	GC_invoke_finalizers();
	note(object, data);
	inside = false;
}

static NOINLINE void register_all(GC_finalization_proc call)
{
	for (size_t i = 0; i < MANY; i++)
		GC_register_finalizer(held[i], call, NULL, NULL, NULL);
}

TEST_F(gc, none_runs_inside_another)
{
	plant(held);
	register_all(note_busily);
	memset(held, 0, sizeof(held));
	collect_minor();
	ASSERT_TRUE(all_ran(0));
}

TEST_F(gc, registering_replaces_and_reports)
{
	GC_finalization_proc old_call = note;
	void *old_data = held;

	GC_register_finalizer(held, note, NULL, &old_call, &old_data);
	ASSERT_TRUE(!old_call && !old_data);
	plant(held);
	register_all(note_busily);
	GC_register_finalizer(held[0], note, held, NULL, NULL);
	GC_register_finalizer(held[0], note_busily, NULL, &old_call, &old_data);
	ASSERT_TRUE(old_call == note && old_data == held);
	register_all(NULL);
	memset(held, 0, sizeof(held));
	collect_full();
	ASSERT_EQ(0, clock_now);
}

static void resurrect(void *object, void *unused)
{
	held[((struct cell *)object)->key] = object;
}

TEST_F(gc, long_links_outlast_finalization_and_short_ones_do_not)
{
	void **lasting = outside(MANY * WORD), **brief;

	plant(held);
	register_all(resurrect);
	brief = watch(held);
	memcpy(lasting, held, sizeof(held));
	for (size_t i = 0; i < MANY; i++)
		ASSERT_EQ(GC_SUCCESS,
			  GC_register_long_link(&lasting[i], held[i]));
	memset(held, 0, sizeof(held));
	collect_minor();
	churn_through_minors();
	ASSERT_GE(count_cleared(brief), MANY - STALE);
	ASSERT_GE(count_intact(held), MANY - STALE);
	ASSERT_EQ(MANY, count_intact(lasting));
	memset(held, 0, sizeof(held));
	collect_full();
	ASSERT_GE(count_cleared(lasting), MANY - STALE);
}

TEST_F(gc, links_move_and_go)
{
	void **from, **to = outside(MANY * WORD);

	plant(held);
	from = watch(held);
	memcpy(to, from, sizeof(held));
	ASSERT_EQ(GC_DUPLICATE,
		  GC_general_register_disappearing_link(from, *from));
	ASSERT_EQ(GC_DUPLICATE, GC_move_disappearing_link(from, from + 1));
	ASSERT_EQ(GC_SUCCESS, GC_move_disappearing_link(from, from));
	ASSERT_EQ(GC_NOT_FOUND, GC_move_long_link(from, to));
	ASSERT_FALSE(GC_unregister_long_link(from));
	for (size_t i = 0; i < MANY; i++) {
		ASSERT_EQ(GC_SUCCESS,
			  GC_move_disappearing_link(&from[i], &to[i]));
		if (i % 2)
			ASSERT_TRUE(GC_unregister_disappearing_link(&to[i]));
	}
	memset(held, 0, sizeof(held));
	collect_full();
	ASSERT_EQ(0, count_cleared(from));
	ASSERT_GE(count_cleared(to), MANY / 2 - STALE);
	ASSERT_LE(count_cleared(to), MANY / 2);
}

static void register_with_link(void *object, GC_finalization_proc call,
			       void *data, GC_finalization_proc *old_call,
			       void **old_data)
{
	GC_register_disappearing_link((void **)&((struct cell *)object)->next);
	GC_register_finalizer(object, call, data, old_call, old_data);
}

TEST_F(gc, a_link_in_an_object_breaks_its_cycle)
{
	make_pairs(GC_register_finalizer, register_with_link, CYCLE);
	require_heads_then_tails();
}

static GC_ToggleRefStatus verdict;
static size_t verdicts;

static GC_ToggleRefStatus judge(void *object)
{
	REQUIRE(cell_is(object, ((struct cell *)object)->key));
	verdicts++;
	return verdict;
}

static void **add_toggles(void)
{
	void **links = outside(MANY * WORD);

	plant(links);
	for (size_t i = 0; i < MANY; i++)
		REQUIRE(GC_toggleref_add(links[i], false) == GC_SUCCESS);
	return watch(links);
}

TEST_F(gc, toggle_references)
{
	void **links;

	GC_set_toggleref_func(judge);
	links = add_toggles();
	verdict = GC_TOGGLE_REF_STRONG;
	churn_through_minors();
	collect_full();
	ASSERT_EQ(MANY, count_intact(links));
	verdict = GC_TOGGLE_REF_WEAK;
	collect_full();
	ASSERT_GE(count_cleared(links), MANY - STALE);

	links = add_toggles();
	verdict = GC_TOGGLE_REF_DROP;
	verdicts = 0;
	collect_minor();
	collect_full();
	ASSERT_GE(count_cleared(links), MANY - STALE);
	ASSERT_LE(verdicts, MANY + STALE);
}

TEST_HARNESS_MAIN
