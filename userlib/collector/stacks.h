/* SPDX-License-Identifier: MIT */
/* The stacks and thread-locals that automatic roots scan, coroutines' too. */
#ifndef COLLECTOR_STACKS_H
#define COLLECTOR_STACKS_H

#include "collector/arena.h"

struct stack {
	struct extent extent;
	struct extent context; /* where a switch saves the registers */
	bool running;
};

/* These two need the arena's lock, and return 0 or an errno. */
int stacks_add(gca_arena *arena, struct stack stack);
int stacks_remove(gca_arena *arena, uintptr_t start);

void stacks_destroy(gca_arena *arena);

/*
 * With the threads stopped, inside image_hold(). In an ambiguous heap, a thread
 * may also be on a stack that ends at its foreign_stack_end, or is an object.
 */
void stacks_pin(gca_arena *arena, struct trace *trace);

#endif
