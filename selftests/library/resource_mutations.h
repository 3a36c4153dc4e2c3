/* SPDX-License-Identifier: GPL-2.0 */
/* Random uses of outside resources by the objects of a world. */
#ifndef SELFTESTS_LIBRARY_RESOURCE_MUTATIONS_H
#define SELFTESTS_LIBRARY_RESOURCE_MUTATIONS_H

#include "choices.h"

/* Gives the word a new resource, or shares another object's. */
void store_handle(struct mutator *mutator, uint64_t *word,
		  struct shadow_word *shadow);

void close_one(struct mutator *mutator);
void borrow_one(struct mutator *mutator);
/* Makes many that die, so that the next ones lie where a compaction moves them. */
void flood_table(struct mutator *mutator);

void return_loans(struct world *world);

#endif /* SELFTESTS_LIBRARY_RESOURCE_MUTATIONS_H */
