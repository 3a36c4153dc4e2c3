/* SPDX-License-Identifier: MIT */
/* Allocation that collects when it must. Failure is NULL, with ENOMEM. */
#ifndef COLLECTOR_ALLOCATE_H
#define COLLECTOR_ALLOCATE_H

#include "collector/mutator.h"

/* @key has slots. The mutator is the caller's cached one. */
void *allocate_small(struct mutator *mutator, size_t key);

/*
 * @key has none. If there is a @source, a smaller large object that the caller
 * keeps in place, its contents move to the new one.
 */
void *allocate_large(struct mutator *mutator, size_t key, size_t bytes,
		     struct block *source);

/*
 * Stores in *@list one or more objects, linked through their first words, before
 * any collection can miss them. @key has slots.
 */
bool allocate_list(struct mutator *mutator, size_t key, void **list);

/* Frees an object of an ambiguous heap now. The mutator is the caller's. */
void deallocate(struct mutator *mutator, const struct object *object);

#endif
