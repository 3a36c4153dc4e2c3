/* SPDX-License-Identifier: MIT */
/* Collections, from the request to the last page released. */
#ifndef COLLECTOR_COLLECT_H
#define COLLECTOR_COLLECT_H

#include "collector/arena.h"

/* Runs a collection that the program has asked for. */
void collect_now(gca_arena *arena, enum gca_collection kind);

/* Collects only if that stops no thread. The caller is parked. */
bool collect_if_parked(gca_arena *arena);

/* Wipes the addresses that a collection has left below the caller's frame. */
void collect_clear_stale_frames(void);

/* One allocation's attempts to find room. Starts zeroed, but for @bytes. */
struct shortage {
	size_t bytes;
	bool had_full, had_compaction, thrashing;
	uint64_t collections; /* that had run when the last attempt began */
};

static inline void shortage_begin_attempt(struct shortage *shortage,
					  const gca_arena *arena)
{
	shortage->collections =
		__atomic_load_n(&arena->collections, __ATOMIC_RELAXED);
}

/* Collects after an attempt failed. Returns false if nothing is left to try. */
bool collect_for(gca_arena *arena, struct shortage *shortage,
		 bool out_of_memory);

#endif
