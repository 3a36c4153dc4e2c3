/* SPDX-License-Identifier: MIT */
/* Threads that help with marking. They serve one collection at a time. */
#ifndef COLLECTOR_HELPERS_H
#define COLLECTOR_HELPERS_H

#include "base/base.h"

/* Starts them if they are not running. Before a stop, with signals blocked. */
void helpers_start(void);

/*
 * Each helper that wakes in time calls @help, with a number from 1 on. Returns
 * false if there are none, or if they are busy.
 */
bool helpers_call(void (*help)(void *context, size_t number), void *context);

/* Returns once none is in @help, or can enter it. */
void helpers_dismiss(void);

void helpers_after_fork(void);

#endif
