/* SPDX-License-Identifier: MIT */
/* Everything outside the heap that keeps objects alive. */
#ifndef COLLECTOR_ROOTS_H
#define COLLECTOR_ROOTS_H

#include "collector/arena.h"
#include "collector/trace.h"

/* Slots that the program has registered. */
struct root {
	word_t *slots;
	size_t capacity;
	const size_t *live; /* NULL: all */
};

/* These two need the arena's lock, and return 0 or an errno. */
int roots_add(gca_arena *arena, struct root root);
int roots_remove(gca_arena *arena, const void *slots);

void roots_destroy(gca_arena *arena);

/* The rest run with the arena's threads stopped. */

/* With automatic roots, inside image_hold(). */
void roots_pin(gca_arena *arena, struct trace *trace, bool full,
	       enum hazard hazard);

/* Both pin what the words of @extent refer to. In the second, some may be unset. */
void roots_pin_words(void *trace, struct extent extent);
void roots_pin_extent(void *trace, struct extent extent);

/* Visits the registered roots and the handles. */
void roots_visit_slots(gca_arena *arena,
		       void (*visit)(void *context, word_t *slots,
				     size_t count),
		       void *context);

#endif
