// SPDX-License-Identifier: GPL-2.0
#include "planting.h"

enum { LENGTH = 32 };

/* Inverted, so that this record keeps nothing alive. */
static uintptr_t heads[PLANT_COUNT];
static size_t planted;

static NOINLINE void plant_one(void **slot)
{
	struct node *head;

	REQUIRE(planted < PLANT_COUNT);
	build_list(arena, slot, LENGTH - 1, planted + 1);
	head = new_sparse_node(arena, planted);
	head->next = *slot;
	*slot = head;
	heads[planted++] = ~(uintptr_t)head;
	churn(arena, 4 * NODE);
}

void plant(void **slots, size_t count)
{
	for (size_t i = 0; i < count; i++)
		plant_one(&slots[i]);
	scrub_stack();
}

void hold_plants(size_t count, void (*action)(void))
{
	void *slots[PLANT_COUNT] = { 0 };

	plant(slots, count);
	action();
	/* Keeps the array in its frame until here. */
	__asm__ volatile("" : : "r"(slots) : "memory");
}

void require_plants_kept(void)
{
	REQUIRE(planted);
	shake(arena);
	REQUIRE(live_bytes(arena) >= planted * LENGTH * NODE);
	for (size_t i = 0; i < planted; i++)
		REQUIRE(list_is((struct node *)~heads[i], LENGTH, i));
}

void require_plants_dropped(void)
{
	scrub_stack();
	REQUIRE(live_bytes(arena) < planted * LENGTH * NODE / 4);
}

void spin_during_check(void)
{
	advance_stage();
	spin_until_stage(2);
}

void block_during_check(void)
{
	advance_stage();
	block_until_stage(2);
}

void check_plants(size_t thread_index)
{
	block_until_stage(1);
	require_plants_kept();
	advance_stage();
}
