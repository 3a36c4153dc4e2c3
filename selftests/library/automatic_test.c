// SPDX-License-Identifier: GPL-2.0
/* Automatic roots: stacks, registers, static data and thread-locals. */
#include <dlfcn.h>

#include "harness.h"
#include "planting.h"
#include "plugin.h"

_Static_assert((int)PLUGIN_SLOTS == PLANT_COUNT, "a slot for each list");

static void *plugin;

static void **in_bss(void)
{
	static void *slots[PLANT_COUNT];

	return slots;
}

static void **in_data(void)
{
	static void *slots[PLANT_COUNT] = { slots };

	return slots;
}

static void **in_thread_locals(void)
{
	static __thread void *slots[PLANT_COUNT];

	return slots;
}

static void **in_plugin(const char *symbol)
{
	void **slots;

	plugin = dlopen("$ORIGIN/plugin.so", RTLD_NOW);
	REQUIRE(plugin);
	slots = dlsym(plugin, symbol);
	REQUIRE(slots);
	return slots;
}

static void **in_plugin_statics(void)
{
	return in_plugin("plugin_statics");
}

static void **in_plugin_thread_locals(void)
{
	return in_plugin("plugin_thread_locals");
}

/* clang-format off */

/* A place with no @find is the stack. */
STATELESS_FIXTURE(place) {
	void **(*find)(void);
	bool ends_with_thread;
};

FIXTURE_VARIANT_ADD(place, stack) { NULL, true };
FIXTURE_VARIANT_ADD(place, zeroed) { in_bss, false };
FIXTURE_VARIANT_ADD(place, initialized) { in_data, false };
FIXTURE_VARIANT_ADD(place, thread_local) { in_thread_locals, true };
FIXTURE_VARIANT_ADD(place, plugin_static) { in_plugin_statics, false };
FIXTURE_VARIANT_ADD(place, plugin_thread_local) { in_plugin_thread_locals, true };

/* clang-format on */

static void **(*find_place)(void);
static void (*while_holding)(void);

FIXTURE_SETUP(place)
{
	find_place = variant->find;
	start(GCA_ROOTS_AUTO, NULL);
	/* A library that is loaded after the first collection counts too. */
	shake(arena);
}

static void hold_in_place(size_t index)
{
	if (!find_place) {
		hold_plants(PLANT_COUNT, while_holding);
		return;
	}
	plant(find_place(), PLANT_COUNT);
	while_holding();
}

TEST_F(place, of_the_collecting_thread)
{
	while_holding = require_plants_kept;
	hold_in_place(0);
}

static void check_other_thread(bool ends_with_thread)
{
	start_threads(1, hold_in_place);
	check_plants(0);
	finish_threads();
	if (ends_with_thread)
		require_plants_dropped();
	else
		require_plants_kept();
}

TEST_F(place, of_a_running_thread)
{
	while_holding = spin_during_check;
	check_other_thread(variant->ends_with_thread);
}

TEST_F(place, of_a_blocked_thread)
{
	while_holding = block_during_check;
	check_other_thread(variant->ends_with_thread);
}

TEST_F(place, of_the_main_thread_while_another_collects)
{
	while_holding = spin_during_check;
	start_threads(1, check_plants);
	hold_in_place(0);
	finish_threads();
}

TEST(closed_library_is_no_root)
{
	start(GCA_ROOTS_AUTO, NULL);
	plant(in_plugin_statics(), PLANT_COUNT / 2);
	plant(dlsym(plugin, "plugin_thread_locals"), PLANT_COUNT / 2);
	require_plants_kept();
	ASSERT_EQ(0, dlclose(plugin));
	require_plants_dropped();
}

TEST(malloc_memory_is_no_root)
{
	start(GCA_ROOTS_AUTO, NULL);
	plant(outside(PLANT_COUNT * WORD), PLANT_COUNT);
	require_plants_dropped();
}

static void check_pointers_at(size_t offset)
{
	void *slots[PLANT_COUNT];

	start(GCA_ROOTS_AUTO, NULL);
	plant(slots, PLANT_COUNT);
	for (size_t i = 0; i < PLANT_COUNT; i++)
		slots[i] = (char *)slots[i] + offset;
	require_plants_kept();
	__asm__ volatile("" : : "r"(slots) : "memory");
}

TEST(interior_pointers)
{
	check_pointers_at(NODE - 1);
}

TEST(pointers_just_past)
{
	check_pointers_at(NODE);
}

static NOINLINE void *end_of_new_buffer(size_t size)
{
	char *buffer = gca_new_bytes(arena, size);

	fill(buffer, size, size);
	return buffer + size;
}

/* Such an address lies in the next block or chunk, or in none. */
TEST(pointers_just_past_large_objects)
{
	static const size_t sizes[] = { PAGE, KIB(8), KIB(64), MIB(2), MIB(4) };

	start(GCA_ROOTS_AUTO, NULL);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		root[0] = end_of_new_buffer(sizes[i]);
		scrub_stack();
		shake(arena);
		ASSERT_GE(live_bytes(arena), sizes[i]);
		ASSERT_TRUE(is_filled((char *)root[0] - sizes[i], sizes[i],
				      sizes[i]));
	}
}

/* Shared with the assembly below; x86 keeps its loads and stores in order. */
static int registers_loaded, registers_released;

static void hold_in_registers(size_t index)
{
	void **lists = outside(15 * WORD);

	plant(lists, 15);
	__asm__ volatile(
		"mov 0(%[lists]), %%rax; mov 8(%[lists]), %%rbx\n"
		"mov 16(%[lists]), %%rcx; mov 24(%[lists]), %%rdx\n"
		"mov 32(%[lists]), %%r8; mov 40(%[lists]), %%r9\n"
		"mov 48(%[lists]), %%r10; mov 56(%[lists]), %%r11\n"
		"mov 64(%[lists]), %%r12; mov 72(%[lists]), %%r15\n"
		"movups 80(%[lists]), %%xmm0\n"
		"movups 96(%[lists]), %%xmm15\n"
		/* The far end of the red zone. */
		"mov 112(%[lists]), %%r13; mov %%r13, -128(%%rsp)\n"
		"xor %%r13, %%r13\n"
		"movl $1, %[loaded]\n"
		"1: pause; cmpl $0, %[released]; je 1b"
		: [loaded] "=m"(registers_loaded)
		: [lists] "D"(lists), [released] "m"(registers_released)
		: "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12",
		  "r13", "r15", "xmm0", "xmm15", "cc", "memory");
}

TEST(registers_and_red_zone_of_a_running_thread)
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(1, hold_in_registers);
	/* Acquire: the lists are planted before the flag is set. */
	while (!__atomic_load_n(&registers_loaded, __ATOMIC_ACQUIRE))
		nap();
	require_plants_kept();
	/* Release: the check is over before the registers are reused. */
	__atomic_store_n(&registers_released, 1, __ATOMIC_RELEASE);
	finish_threads();
}

static NOINLINE void hold_in_saved_registers(void *const *lists)
{
	register void *a __asm__("rbx") = lists[0];
	register void *b __asm__("r12") = lists[1];
	register void *c __asm__("r13") = lists[2];
	register void *d __asm__("r14") = lists[3];
	register void *e __asm__("r15") = lists[4];

	__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
	gca_collect(arena, GCA_COMPACT);
	require_plants_kept();
	__asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e));
}

TEST(registers_of_the_collecting_thread)
{
	void **lists = outside(5 * WORD);

	start(GCA_ROOTS_AUTO, NULL);
	plant(lists, 5);
	hold_in_saved_registers(lists);
}

/* A dead slot's fields dangle, so a stray word must not bring it back. */
TEST(words_that_point_at_dead_slots)
{
	void **dead = outside(PLANT_COUNT * WORD);

	start(GCA_ROOTS_AUTO, NULL);
	for (size_t i = 0; i < PLANT_COUNT; i++) {
		plant(&dead[i], 1);
		root[i] = new_node(arena, i);
	}
	require_plants_dropped();
	memcpy(&root[PLANT_COUNT], dead, PLANT_COUNT * WORD);
	collect(arena, GCA_MINOR);
	require_plants_dropped();
}

TEST_HARNESS_MAIN
