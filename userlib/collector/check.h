/* SPDX-License-Identifier: MIT */
/* GCARENA_CHECK: finding misuse, and naming it. */
#ifndef COLLECTOR_CHECK_H
#define COLLECTOR_CHECK_H

#include "collector/arena.h"

/* If checking is on, aborts with "thread ID (NAME) @what". */
void check_misuse(const char *what);

/*
 * Aborts unless every field and root is sound. After a harvest, pointers from
 * old objects to young ones must also lie in dirty pages. Inside a stop.
 */
void check_heap(gca_arena *arena, bool harvested);

#endif
