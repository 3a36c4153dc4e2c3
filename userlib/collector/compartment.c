// SPDX-License-Identifier: MIT
#include "collector/compartment.h"

#include "base/pool.h"
#include "collector/mutator.h"

gca_compartment *compartment_create(gca_arena *arena)
{
	gca_compartment *compartment = pool_alloc(sizeof(*compartment));

	if (!compartment)
		return NULL;
	compartment->arena = arena;
	compartment->holds = 1;
	compartment->next = arena->first_compartment.next;
	arena->first_compartment.next = compartment;
	arena->stats.compartments++;
	return compartment;
}

static void free_tables(gca_compartment *compartment)
{
	map_destroy(&compartment->domain.spaces);
	map_destroy(&compartment->wrappers);
}

static void remove_compartments(gca_arena *arena, bool all)
{
	for (gca_compartment **link = &arena->first_compartment.next; *link;) {
		gca_compartment *compartment = *link;

		if (all || compartment->domain.doomed) {
			*link = compartment->next;
			free_tables(compartment);
			pool_free(compartment, sizeof(*compartment));
			arena->stats.compartments--;
		} else {
			link = &compartment->next;
		}
	}
}

void compartments_destroy(gca_arena *arena)
{
	remove_compartments(arena, true);
	free_tables(&arena->first_compartment);
}

void compartments_before_sweep(gca_arena *arena)
{
	arena->heap.own_domain.occupied = false;
	for (gca_compartment *each = &arena->first_compartment; each;
	     each = each->next)
		each->domain.occupied = false;
}

bool compartments_sweep(gca_arena *arena)
{
	bool any = arena->heap.own_domain.occupied;

	for (gca_compartment *each = &arena->first_compartment; each;
	     each = each->next) {
		each->domain.doomed =
			!each->domain.occupied &&
			!__atomic_load_n(&each->holds, __ATOMIC_RELAXED);
		any |= !each->domain.doomed;
		if (each->wrappers.capacity)
			map_reserve(&each->wrappers, each->wrappers.count);
	}
	arena->first_compartment.domain.doomed = false;
	arena_for_each_mutator(arena, mutator)
		mutator->allocator.table.domain->doomed = false;
	if (arena->first_compartment.next) {
		spaces_remove_doomed(&arena->heap);
		remove_compartments(arena, false);
	}
	return any;
}
