/* SPDX-License-Identifier: MIT */
/* Compartments: the domains of an arena's heap, and how long they live. */
#ifndef COLLECTOR_COMPARTMENT_H
#define COLLECTOR_COMPARTMENT_H

#include "heap/heap.h"

struct gca_compartment {
	struct domain domain; /* first, so that it leads here */
	gca_arena *arena;
	size_t holds; /* relaxed: it is read with its holders stopped, or to let go */
	struct map wrappers; /* their addresses, by struct export */
	struct gca_compartment *next;
};

static inline gca_compartment *compartment_of(const struct block *block)
{
	return (gca_compartment *)block->space->domain;
}

/* These need the arena's lock. A new one is held. */
gca_compartment *compartment_create(gca_arena *arena);
void compartments_destroy(gca_arena *arena);

/* Around a full sweep. The second returns whether any has an object or is held. */
void compartments_before_sweep(gca_arena *arena);
bool compartments_sweep(gca_arena *arena);

#endif
