/* SPDX-License-Identifier: MIT */
/* Stopping and starting the threads of an arena. The caller has its turn. */
#ifndef COLLECTOR_WORLD_H
#define COLLECTOR_WORLD_H

#include "collector/mutator.h"

/* Returns the worst that any thread was stopped in the middle of. */
enum hazard world_stop(gca_arena *arena);

/* Holds the threads if all are parked already; else does nothing. */
bool world_stop_if_parked(gca_arena *arena);

void world_start(gca_arena *arena);

/* Asks up to @count idle threads to help with marking. Returns how many. */
size_t world_recruit(gca_arena *arena, size_t count);

/* Whether a stopped mutator is anywhere but at a collection point. */
static inline bool mutator_was_interrupted(const struct mutator *mutator)
{
	return !(watch_read(&mutator->thread->state) & THREAD_PARKED);
}

#endif
