/* SPDX-License-Identifier: GPL-2.0 */
/* Random changes to a world, each made to the heap and to its shadow. */
#ifndef SELFTESTS_LIBRARY_MUTATIONS_H
#define SELFTESTS_LIBRARY_MUTATIONS_H

#include "choices.h"

/* Makes the sites of a few forms old, directly or through a merge. */
void declare_sites(struct mutator *mutator);

void mutate(struct mutator *mutator);

/* Drops every root, pin, anchor and loan of @world. */
void clear_world(struct world *world);

/* Collects until none is due, and returns how many have never run. */
size_t finish_finalizers(void);

void require_unique_identities(void);

#endif /* SELFTESTS_LIBRARY_MUTATIONS_H */
