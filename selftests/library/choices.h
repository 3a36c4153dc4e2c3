/* SPDX-License-Identifier: GPL-2.0 */
/* A mutator's random choices of numbers, objects and words. */
#ifndef SELFTESTS_LIBRARY_CHOICES_H
#define SELFTESTS_LIBRARY_CHOICES_H

#include "model.h"

struct mutator {
	uint64_t random;
	struct world *world; /* locked by this mutator's thread */
};

uint64_t below(struct mutator *mutator, uint64_t bound);
size_t pick_word(struct mutator *mutator, const struct shadow *shadow);
struct reference *pick_anchor(struct mutator *mutator);
/* Walks at random from a root, a pin or an anchor. May find nothing. */
struct reference pick_object(struct mutator *mutator);
/* One that others may point to. */
struct reference pick_target(struct mutator *mutator);
uint64_t pick_offset(struct mutator *mutator, struct reference target);

#endif /* SELFTESTS_LIBRARY_CHOICES_H */
