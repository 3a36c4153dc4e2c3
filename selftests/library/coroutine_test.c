// SPDX-License-Identifier: GPL-2.0
/* Added stacks and their saved registers are roots, wherever a collection runs. */
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "harness.h"
#include "planting.h"

enum { COROUTINES = 1000, LENGTH = 8 };

/* What a collection is said to need, and a page for the test's own frames. */
#define STACK_BYTES (KIB(32) + PAGE)

/* These lie in malloc's memory, so that nothing scans them unasked. */
struct coroutine {
	ucontext_t context;
	char *stack;
	uint64_t key;
	void (*errand)(void); /* to run when it is next resumed */
};

static __thread ucontext_t *home;
static __thread struct coroutine *current;

static void name_own_context(void)
{
	home = outside(sizeof(*home));
	REQUIRE(!gca_stack_add(arena, NULL, 0, home, sizeof(*home)));
}

static void resume(struct coroutine *coroutine)
{
	current = coroutine;
	REQUIRE(!swapcontext(home, &coroutine->context));
}

static NOINLINE void *new_list(uint64_t key)
{
	void *list;

	churn(arena, 2 * NODE);
	build_list(arena, &list, LENGTH, key);
	return list;
}

/* Across each switch, one list is only on the stack and one only in a register. */
static void hold_lists(void)
{
	struct coroutine *self = current;

	for (;; self->key += 2) {
		volatile uintptr_t on_stack = (uintptr_t)new_list(self->key);
		/* Calls preserve this register, so the switch saves it. */
		register void *in_register __asm__("r15");

		in_register = new_list(self->key + 1);
		__asm__ volatile("" : "+r"(in_register));
		REQUIRE(!swapcontext(&self->context, home));
		if (self->errand)
			self->errand();
		self->errand = NULL;
		__asm__ volatile("" : "+r"(in_register));
		REQUIRE(list_is(in_register, LENGTH, self->key + 1));
		REQUIRE(list_is((void *)on_stack, LENGTH, self->key));
	}
}

static char *map_guarded(size_t size)
{
	char *guard = mmap(NULL, PAGE + size, PROT_NONE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(guard != MAP_FAILED);
	REQUIRE(!mprotect(guard + PAGE, size, PROT_READ | PROT_WRITE));
	return guard + PAGE;
}

static void prepare(struct coroutine *coroutine, void (*body)(void))
{
	coroutine->stack = map_guarded(STACK_BYTES);
	coroutine->key = (uintptr_t)coroutine;
	REQUIRE(!getcontext(&coroutine->context));
	coroutine->context.uc_stack =
		(stack_t){ .ss_sp = coroutine->stack, .ss_size = STACK_BYTES };
	coroutine->context.uc_link = home;
	makecontext(&coroutine->context, body, 0);
}

static void resume_all(struct coroutine *all, size_t count)
{
	for (size_t i = 0; i < count; i++)
		resume(&all[i]);
}

static struct coroutine *spawn(size_t count)
{
	struct coroutine *all = outside(count * sizeof(*all));

	name_own_context();
	for (size_t i = 0; i < count; i++) {
		prepare(&all[i], hold_lists);
		REQUIRE(!gca_stack_add(arena, all[i].stack, STACK_BYTES,
				       &all[i].context, sizeof(ucontext_t)));
	}
	resume_all(all, count);
	return all;
}

/* clang-format off */
STATELESS_FIXTURE(stacks) { bool checked; };
FIXTURE_VARIANT_ADD(stacks, plain) { false };
FIXTURE_VARIANT_ADD(stacks, checked) { true };
/* clang-format on */

FIXTURE_SETUP(stacks)
{
	if (variant->checked)
		enable_check();
	start(GCA_ROOTS_AUTO, NULL);
}

static void shake_arena(void)
{
	shake(arena);
	churn(arena, MIB(1));
}

TEST_F(stacks, collected_from_outside_and_inside)
{
	struct coroutine *all = spawn(COROUTINES);

	shake_arena();
	resume_all(all, COROUTINES);
	all[COROUTINES / 2].errand = shake_arena;
	resume_all(all, COROUTINES);
}

TEST_F(stacks, a_removed_stack_is_no_root)
{
	struct coroutine *all = spawn(COROUTINES / 10);
	const uint64_t held = live_bytes(arena);

	for (size_t i = 0; i < COROUTINES / 10; i++) {
		ASSERT_EQ(0, gca_stack_remove(arena, all[i].stack));
		ASSERT_EQ(0, munmap(all[i].stack, STACK_BYTES));
	}
	ASSERT_LT(live_bytes(arena), held / 4);
}

static void switch_for_ever(size_t index)
{
	struct coroutine *all = spawn(COROUTINES / 2);

	advance_stage();
	while (keep_running())
		resume_all(all, COROUTINES / 2);
	resume_all(all, COROUTINES / 2);
}

/* Most of these threads' time goes to switching, so many stops fall there. */
TEST(collected_in_mid_switch)
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(2, switch_for_ever);
	block_until_stage(2);
	collect_beside_threads(scaled(80), 4);
}

static void run_errand(void (*errand)(void))
{
	struct coroutine *one = spawn(1);

	one->errand = errand;
	resume(one);
}

static void collect_in_a_coroutine(void)
{
	run_errand(require_plants_kept);
}

TEST_F(stacks, the_stack_that_a_thread_left_is_a_root)
{
	hold_plants(PLANT_COUNT, collect_in_a_coroutine);
}

static void collect_with_no_contexts(void)
{
	struct coroutine *one = outside(sizeof(*one));

	home = outside(sizeof(*home));
	prepare(one, require_plants_kept);
	REQUIRE(!gca_stack_add(arena, one->stack, STACK_BYTES, NULL, 0));
	resume(one);
}

TEST_F(stacks, without_a_context_all_of_a_stack_counts)
{
	void **idle = (void **)map_guarded(STACK_BYTES);

	ASSERT_EQ(0, gca_stack_add(arena, idle, STACK_BYTES, NULL, 0));
	plant(idle, PLANT_COUNT / 2);
	hold_plants(PLANT_COUNT / 2, collect_with_no_contexts);
}

TEST_F(stacks, with_a_context_only_the_part_in_use_counts)
{
	plant((void **)spawn(1)->stack, PLANT_COUNT);
	require_plants_dropped();
}

struct entry {
	void *key, *value;
};

GCA_TYPE(entry_type, struct entry, GCA_EPHEMERON(key, value));

static void ignore(void *object, void *data)
{
}

/* Reaches helpers, ephemerons, finalizers, compaction and meshing. */
static void collect_in_every_way(void)
{
	struct entry *chain = gca_new_array(arena, &entry_type, 100);

	build_list(arena, &root[0], scaled(MIB(4)) / NODE, 0);
	chain[99].key = root[0];
	for (size_t i = 99; i; i--) {
		chain[i].value = chain[i - 1].key = new_sparse_node(arena, i);
		REQUIRE(!gca_finalizer_set(arena, new_node(arena, i), ignore,
					   NULL, GCA_ORDERED));
	}
	shake(arena);
	REQUIRE(gca_finalizers_run(arena, SIZE_MAX));
	REQUIRE(node_is(chain[0].key, 1));
	advance_stage();
}

static void spin_in_a_coroutine(size_t index)
{
	run_errand(spin_during_check);
}

/* The other thread takes the stop's signal, and marks, on as small a stack. */
TEST(a_collection_fits_in_32_kib)
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, spin_in_a_coroutine);
	block_until_stage(1);
	run_errand(collect_in_every_way);
	finish_threads();
}

static void spin_in_handler(int signal)
{
	spin_during_check();
}

static void raise_on_signal_stack(void)
{
	const stack_t stack = { map_guarded(KIB(64)), 0, KIB(64) };
	const struct sigaction action = { .sa_handler = spin_in_handler,
					  .sa_flags = SA_ONSTACK };

	REQUIRE(!sigaltstack(&stack, NULL));
	REQUIRE(!sigaction(SIGUSR1, &action, NULL));
	REQUIRE(!raise(SIGUSR1));
}

/* These lie below the stack pointer that the context last saved. */
static void hold_a_list_and_raise(void)
{
	void *volatile lists[PAGE_WORDS] = { new_list(0) };

	raise_on_signal_stack();
	REQUIRE(list_is(lists[0], LENGTH, 0));
}

static void raise_in_a_coroutine(void)
{
	run_errand(hold_a_list_and_raise);
}

TEST_F(stacks, a_handler_on_a_signal_stack_interrupts_a_coroutine)
{
	start_threads(1, check_plants);
	hold_plants(PLANT_COUNT, raise_in_a_coroutine);
	finish_threads();
}

static void collect_on_an_unknown_stack(void)
{
	struct coroutine *one = outside(sizeof(*one));

	start(GCA_ROOTS_AUTO, NULL);
	name_own_context();
	prepare(one, shake_arena);
	resume(one);
}

TEST(an_unknown_stack_is_reported)
{
	const struct outcome outcome = run_child(collect_on_an_unknown_stack);

	ASSERT_EQ(SIGABRT, WTERMSIG(outcome.status));
	ASSERT_NE(NULL, strstr(outcome.message, "gca_stack_add"));
}

static bool is_refused(void *stack, size_t size, const void *context,
		       size_t context_size, int error)
{
	return FAILS(gca_stack_add(arena, stack, size, context, context_size),
		     -1, error);
}

TEST_F(modes, bad_arguments)
{
	char *stack = map_guarded(PAGE);

	if (variant->roots == GCA_ROOTS_EXACT) {
		ASSERT_TRUE(is_refused(stack, PAGE, NULL, 0, EINVAL));
		ASSERT_TRUE(FAILS(gca_stack_remove(arena, stack), -1, EINVAL));
		return;
	}
	ASSERT_TRUE(is_refused(NULL, 0, NULL, 0, EINVAL));
	ASSERT_TRUE(is_refused(stack, 0, NULL, 0, EINVAL));
	ASSERT_TRUE(is_refused(stack + 1, WORD, NULL, 0, EINVAL));
	ASSERT_TRUE(is_refused(stack, SIZE_MAX, NULL, 0, EINVAL));
	ASSERT_TRUE(is_refused(stack, PAGE, root, 0, EINVAL));
	ASSERT_TRUE(is_refused(new_node(arena, 0), NODE, NULL, 0, EINVAL));
	ASSERT_TRUE(FAILS(gca_stack_remove(arena, stack), -1, ENOENT));
	ASSERT_TRUE(FAILS(gca_stack_remove(arena, NULL), -1, ENOENT));
	ASSERT_EQ(0, gca_stack_add(arena, stack, PAGE, NULL, 0));
	ASSERT_TRUE(is_refused(stack, PAGE, NULL, 0, EEXIST));
	name_own_context();
	ASSERT_TRUE(is_refused(NULL, 0, root, WORD, EEXIST));
	ASSERT_EQ(0, gca_stack_remove(arena, NULL));
}

TEST_HARNESS_MAIN
