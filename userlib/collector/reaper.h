/* SPDX-License-Identifier: MIT */
/* Ending the arenas that the program has released, once nothing in them lives. */
#ifndef COLLECTOR_REAPER_H
#define COLLECTOR_REAPER_H

#include "collector/arena.h"

/* The caller has left @arena. */
void reaper_release(gca_arena *arena);

/*
 * Under export_lock: no other arena refers to this one. With @lost_holder, a wrapper
 * or a hold has just gone.
 */
void reaper_notice(gca_arena *arena, bool lost_holder);

/*
 * Collects the released arenas that may have died, but for @in_use. Those that only
 * their own roots keep are tried again after @full collections, ever more seldom.
 * With @full, the caller is parked.
 */
void reaper_run(const gca_arena *in_use, bool full);

/* As gca_collect_together(). Returns 0 or an errno. */
int reaper_collect_together(gca_arena *const *arenas, size_t count);

#endif
