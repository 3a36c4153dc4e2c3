/* SPDX-License-Identifier: MIT */
/*
 * A thread that gives memory back while a program collects seldom, or not at all;
 * and that backs pages ahead of a heap that grows.
 */
#ifndef COLLECTOR_JANITOR_H
#define COLLECTOR_JANITOR_H

#include "base/base.h"

/* Starts it if a heap of @bytes is worth it. Not inside a stop, nor with a lock. */
void janitor_notice(size_t bytes);

void janitor_after_fork(void);

#endif
