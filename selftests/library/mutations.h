/* SPDX-License-Identifier: GPL-2.0 */
/* Random changes to a world, each made to the heap and to its shadow. */
#ifndef SELFTESTS_LIBRARY_MUTATIONS_H
#define SELFTESTS_LIBRARY_MUTATIONS_H

#include "model.h"

struct mutator {
	uint64_t random;
	struct world *world; /* locked by this mutator's thread */
};

void mutate(struct mutator *mutator);

/* Drops every root, pin and anchor of @world. */
void clear_world(struct world *world);

/* Collects until none is due, and returns how many have never run. */
size_t finish_finalizers(void);

void require_unique_identities(void);

#endif /* SELFTESTS_LIBRARY_MUTATIONS_H */
