/* SPDX-License-Identifier: MIT */
/*
 * Help with marking, for one collection at a time. It comes from the arena's own
 * stopped threads, which are awake already, and then from threads of our own.
 */
#ifndef COLLECTOR_HELPERS_H
#define COLLECTOR_HELPERS_H

#include "base/base.h"

/* In a forked child too. */
void helpers_init(void);

/* No more than @count help from now on, in a forked child too. */
void helpers_limit(size_t count);
size_t helpers_most(void);

/* Starts our own, unless they run. Not inside a stop. */
void helpers_start(void);

/*
 * From now on each thread that answers runs @help, with a number from 1 on.
 * Returns how many may, which is zero if another collection has called.
 */
size_t helpers_call(void (*help)(void *context, size_t number), void *context);

/* Makes our own threads answer. */
void helpers_wake(void);

/* Helps, if help is still wanted. */
void helpers_answer(void);

/* Returns once none is in @help, or can enter it. */
void helpers_dismiss(void);

#endif
