// SPDX-License-Identifier: GPL-2.0
/* What libgc's clients do that would make a generational collector lose objects. */
#include <setjmp.h>
#include <sys/mman.h>

#include "harness.h"

static void *held[MANY];

static void **new_old(void *(*allocate)(size_t bytes))
{
	void **table = allocate(MANY * WORD);

	memset(table, 0, MANY * WORD);
	collect_full();
	collect_minor();
	return table;
}

/* A box's second word leads outside the heap, where its pointer is. */
struct payload {
	void *pointer;
	bool freed;
};

static size_t marks_after_free;

static struct payload *payload_of(void *box)
{
	return ((struct payload **)box)[1];
}

static struct GC_ms_entry *mark_box(GC_word *box, struct GC_ms_entry *top,
				    struct GC_ms_entry *limit, GC_word unused)
{
	struct payload *payload = payload_of(box);

	if (!payload)
		return top;
	marks_after_free += payload->freed;
	return GC_MARK_AND_PUSH(payload->pointer, top, limit,
				&payload->pointer);
}

static NOINLINE void make_boxes(void)
{
	int kind = new_marked_kind(mark_box);

	for (size_t i = 0; i < MANY; i++) {
		void **box = GC_generic_malloc(2 * WORD, kind);

		box[1] = outside(sizeof(struct payload));
		held[i] = box;
	}
}

TEST_F(gc, old_mark_procedures_see_stores_outside_the_heap)
{
	make_boxes();
	collect_full();
	for (size_t i = 0; i < MANY; i++)
		payload_of(held[i])->pointer = new_cell(i);
	churn_through_minors();
	for (size_t i = 0; i < MANY; i++)
		ASSERT_TRUE(cell_is(payload_of(held[i])->pointer, i));
}

static sigjmp_buf after_fault;
static volatile size_t faults;

static void on_fault(int number)
{
	faults++;
	siglongjmp(after_fault, 1);
}

TEST(the_client_owns_sigsegv)
{
	volatile char *guard =
		mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	signal(SIGSEGV, on_fault);
	signal(SIGBUS, on_fault);
	if (!sigsetjmp(after_fault, true)) {
		start_logged();
		held[0] = new_old(GC_malloc);
		plant(held[0]);
		churn_through_minors();
		ASSERT_EQ(MANY, count_intact(held[0]));
		*guard = 1;
	}
	ASSERT_EQ(1, faults);
	ASSERT_TRUE(held[0] && count_intact(held[0]) == MANY);
}

static size_t finalized;

static void free_payload(void *box, void *unused)
{
	payload_of(box)->freed = true;
	finalized++;
}

static NOINLINE void finalize_and_drop_held(GC_finalization_proc finalize,
					    bool old)
{
	for (size_t i = 0; i < MANY; i++)
		GC_register_finalizer_no_order(held[i], finalize, NULL, NULL,
					       NULL);
	if (old)
		collect_full();
	memset(held, 0, sizeof(held));
}

static void require_no_marks_after_free(void)
{
	GC_invoke_finalizers();
	REQUIRE(finalized >= MANY - STALE);
	GC_set_finalize_on_demand(true);
	scrub_stack();
	GC_start_incremental_collection();
	collect_minor();
	REQUIRE(marks_after_free <= STALE);
}

TEST_F(gc, young_finalized_objects_are_not_marked_again)
{
	make_boxes();
	finalize_and_drop_held(free_payload, false);
	collect_minor();
	require_no_marks_after_free();
}

TEST_F(gc, old_finalized_objects_are_not_marked_again)
{
	make_boxes();
	finalize_and_drop_held(free_payload, true);
	collect_full();
	require_no_marks_after_free();
}

TEST_F(gc, objects_that_waited_to_be_finalized_are_not_marked_again)
{
	GC_set_finalize_on_demand(true);
	make_boxes();
	finalize_and_drop_held(free_payload, false);
	collect_minor();
	collect_minor();
	require_no_marks_after_free();
}

static void do_nothing(void *object, void *unused)
{
}

TEST_F(gc, waiting_finalizers_of_plain_objects_force_no_full_collection)
{
	size_t minors;

	make_boxes();
	GC_set_finalize_on_demand(true);
	for (size_t i = 0; i < MANY; i++)
		GC_register_finalizer(new_cell(i), do_nothing, NULL, NULL,
				      NULL);
	collect_minor();
	collect_minor();
	ASSERT_GE(GC_invoke_finalizers(), MANY - STALE);
	minors = minor_count();
	collect_minor();
	ASSERT_EQ(minors + GC_is_incremental_mode(), minor_count());
}

static GC_push_other_roots_proc default_hook;
static GC_hidden_pointer hidden;

static void push_hidden_stack(void)
{
	void **stack = GC_REVEAL_POINTER(hidden);

	GC_push_conditional(stack, stack + MANY / 2, false);
	GC_push_all(stack + MANY / 2, stack + MANY - 1);
	GC_push_all_eager(stack + MANY - 1, stack + MANY);
	GC_set_mark_bit(stack);
	default_hook();
}

static NOINLINE void hide_stack(void)
{
	hidden = GC_HIDE_POINTER(
		memset(GC_malloc_atomic(MANY * WORD), 0, MANY * WORD));
	default_hook = GC_push_other_roots;
	GC_push_other_roots = push_hidden_stack;
}

TEST_F(gc, pushed_ranges_count_however_old_and_clean)
{
	hide_stack();
	collect_full();
	plant(GC_REVEAL_POINTER(hidden));
	churn_through_minors();
	collect_full();
	ASSERT_TRUE(GC_is_heap_ptr(GC_REVEAL_POINTER(hidden)));
	ASSERT_EQ(MANY, count_intact(GC_REVEAL_POINTER(hidden)));
}

static pthread_mutex_t client_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static void **unseen;
static size_t starts;

static void lock_and_store(void)
{
	REQUIRE(!pthread_mutex_lock(&client_lock));
	if (!starts++)
		memcpy(held[0], unseen, MANY * WORD);
}

static void chain_and_unlock(void)
{
	default_hook();
	REQUIRE(!pthread_mutex_unlock(&client_lock));
}

TEST_F(gc, the_start_callback_precedes_each_harvest_and_root_scan)
{
	size_t before;

	held[0] = new_old(GC_malloc);
	unseen = outside(MANY * WORD);
	plant(unseen);
	before = collection_count();
	default_hook = GC_get_push_other_roots();
	GC_set_push_other_roots(chain_and_unlock);
	GC_set_start_callback(lock_and_store);
	churn_through_minors();
	GC_gcollect_and_unmap();
	ASSERT_EQ(MANY, count_intact(held[0]));
	ASSERT_EQ(collection_count() - before, starts);
}

TEST_F(gc, cells_grow_old_on_a_list_and_are_filled_later)
{
	uint64_t filled = 0, checked = 0;

	held[0] = GC_malloc_many(sizeof(struct cell));
	GC_generic_malloc_many(2 * sizeof(struct cell), GC_I_NORMAL, &held[1]);
	collect_full();
	collect_minor();
	for (size_t list = 0; list < 2; list++) {
		for (struct cell *cell = held[list]; cell; cell = cell->next) {
			ASSERT_TRUE(is_zero(&cell->item, 3 * WORD));
			cell->item = new_cell(filled++);
		}
	}
	churn_through_minors();
	for (size_t list = 0; list < 2; list++) {
		for (struct cell *cell = held[list]; cell; cell = cell->next)
			ASSERT_TRUE(cell_is(cell->item, checked++));
	}
	ASSERT_GT(filled, 2);
	ASSERT_EQ(filled, checked);
}

TEST_F(gc, freeing_clears_one_mark_and_no_other)
{
	void **table = GC_malloc(MANY * WORD);
	void **freed = outside(MANY * WORD);

	plant(table);
	collect_full();
	memcpy(freed, table, MANY * WORD);
	for (size_t i = 0; i < MANY; i += 4) {
		GC_free(table[i]);
		table[i] = NULL;
		table[i + 1] = GC_realloc(table[i + 1], KIB(1));
		ASSERT_EQ(table[i + 2],
			  GC_realloc(table[i + 2], sizeof(struct cell) + 1));
	}
	collect_minor();
	for (size_t i = 0; i < MANY; i++)
		ASSERT_EQ(i % 4 >= 2, GC_is_marked(freed[i]));
	churn_through_minors();
	ASSERT_EQ(MANY / 4 * 3, count_intact(table));
}

TEST_F(gc, a_freed_old_object_keeps_nothing)
{
	void **cells = outside(MANY * WORD), **links;

	plant(held);
	collect_full();
	plant(cells);
	links = watch(cells);
	for (size_t i = 0; i < MANY; i++) {
		((struct cell *)held[i])->item = cells[i];
		GC_free(held[i]);
	}
	collect_minor();
	ASSERT_GE(count_cleared(links), MANY - STALE);
}

TEST_F(gc, freed_old_slots_hold_young_pointers_when_reused)
{
	size_t reused = 0;

	plant(held);
	collect_full();
	collect_minor();
	for (size_t i = 0; i < MANY; i++) {
		void *old = held[i];

		GC_free(old);
		held[i] = new_cell(i);
		reused += held[i] == old;
		((struct cell *)held[i])->item = make_cell(GC_malloc(100), i);
	}
	churn_through_minors();
	ASSERT_GT(reused, 0);
	for (size_t i = 0; i < MANY; i++)
		ASSERT_TRUE(cell_is(((struct cell *)held[i])->item, i));
}

TEST_F(gc, pages_that_change_kind_count_as_written)
{
	GC_descr sparse = descriptor_of(1);

	for (size_t round = 0; round < 4; round++) {
		held[0] = round % 2 ?
				  GC_malloc_atomic(KIB(64)) :
				  GC_malloc_explicitly_typed(KIB(64), sparse);
		collect_full();
		GC_free(held[0]);
		held[0] = GC_malloc(KIB(64));
		plant((void **)held[0] + PAGE_WORDS);
		collect_minor();
		ASSERT_EQ(MANY, count_intact((void **)held[0] + PAGE_WORDS));
	}
}

static void *allocate_unscanned(size_t bytes)
{
	return GC_malloc_explicitly_typed(bytes + WORD, descriptor_of(1));
}

static size_t clear_by_minor(void **links)
{
	plant(links);
	for (size_t i = 0; i < MANY; i++)
		GC_general_register_disappearing_link(&links[i], links[i]);
	collect_minor();
	return count_cleared(links);
}

TEST_F(gc, minor_collections_clear_links_in_old_objects)
{
	ASSERT_GE(clear_by_minor(new_old(GC_malloc_atomic)), MANY - STALE);
	ASSERT_GE(clear_by_minor(new_old(allocate_unscanned) + 1),
		  MANY - STALE);
	/* A link is weak only if its word is not scanned. */
	ASSERT_EQ(0, clear_by_minor(new_old(GC_malloc)));
}

static void count_finalized(void *object, void *unused)
{
	finalized++;
}

TEST_F(gc, gcollect_is_full)
{
	size_t minors;

	plant(held);
	finalize_and_drop_held(count_finalized, true);
	minors = minor_count();
	collect_full();
	ASSERT_GE(finalized, MANY - STALE);
	ASSERT_EQ(minors, minor_count());
}

TEST_F(gc, old_finalizable_objects_do_not_wait_for_ever)
{
	plant(held);
	finalize_and_drop_held(count_finalized, true);
	while (finalized < MANY - STALE) {
		churn_through_minors();
		ASSERT_LT(GC_get_total_bytes(), GIB(2));
	}
}

TEST_F(gc, the_count_of_collections_keeps_the_pace_of_libgc)
{
	const size_t live = MIB(48);
	size_t minors, fulls;
	GC_word first;

	held[0] = GC_malloc_atomic(live);
	collect_full();
	first = GC_get_gc_no();
	minors = minor_count();
	fulls = collection_count() - minors;
	while (GC_get_gc_no() < first + 2)
		churn_through_minors();
	/* Minor ones advance it too, but only once two thirds as much is made. */
	if (GC_is_incremental_mode()) {
		ASSERT_EQ(fulls, collection_count() - minor_count());
		ASSERT_GE(GC_get_total_bytes(), 2 * live);
		ASSERT_GT(minor_count() - minors, 4);
	}
	first = GC_get_gc_no();
	collect_full();
	ASSERT_GT(GC_get_gc_no(), first);
}

static void carry_on_without_descriptors(void)
{
	for (size_t round = 0; round < 2; round++) {
		plant(held[0]);
		churn_through_minors();
		REQUIRE(count_intact(held[0]) == MANY);
		REQUIRE(!close_range(STDERR_FILENO + 1, 100, 0));
	}
	collect_full();
}

TEST_F(gc, a_forked_child_collects_for_itself)
{
	/* Enough that the parent has started its helpers. */
	for (size_t i = 0; i < MIB(4) / sizeof(struct cell); i++) {
		struct cell *cell = new_cell(i);

		cell->next = held[1];
		held[1] = cell;
	}
	collect_full();
	held[0] = new_old(GC_malloc);
	plant(held[0]);
	ASSERT_EQ(0, run_child(carry_on_without_descriptors).status);
	churn_through_minors();
	ASSERT_EQ(MANY, count_intact(held[0]));
}

TEST_HARNESS_MAIN
