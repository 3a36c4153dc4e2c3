/* SPDX-License-Identifier: GPL-2.0 */
/* Stores to a random word, in the way that its role asks for. */
#ifndef SELFTESTS_LIBRARY_STORES_H
#define SELFTESTS_LIBRARY_STORES_H

#include "choices.h"

/* The first roots hold the objects that are resized. */
enum { RESIZABLE_ROOTS = 4 };

void store_somewhere(struct mutator *mutator, struct reference holder,
		     struct reference target);
void store_root(struct mutator *mutator, struct reference target);
/* Stores @target in a random object, or now and then in a root. */
void attach(struct mutator *mutator, struct reference target);

#endif /* SELFTESTS_LIBRARY_STORES_H */
