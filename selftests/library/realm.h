/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A graph of cells across three arenas of two compartments each, and its shadow.
 * The first arena is the one that all worlds share; the others come and go.
 */
#ifndef SELFTESTS_LIBRARY_REALM_H
#define SELFTESTS_LIBRARY_REALM_H

#include "choices.h"

struct realm *realm_create(enum gca_roots roots);
void realm_destroy(struct realm *realm);

/* Changes the realm of the mutator's world, and compares it with its shadow. */
void mutate_realm(struct mutator *mutator);

#endif /* SELFTESTS_LIBRARY_REALM_H */
