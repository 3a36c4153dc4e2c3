/* SPDX-License-Identifier: MIT */
/* One stop of one arena, or of several together, from its start to its end. */
#ifndef COLLECTOR_COLLECTION_H
#define COLLECTOR_COLLECTION_H

#include "collector/collect.h"

/* How much a collection is asked to do. */
enum effort {
	EFFORT_AS_DUE,
	EFFORT_MINOR,
	EFFORT_FULL,
	EFFORT_DEFRAGMENT,
	EFFORT_COMPACT
};

/* What one stop came to. */
struct outcome {
	bool full, thrashing;
	bool refused; /* by the front */
	bool fragmented; /* enough for a second stop */
	bool loose; /* enough for one that keeps nobody waiting */
	bool empty; /* nothing in the arena is alive or held */
};

struct collection {
	gca_arena *arena;
	enum effort effort;
	const struct shortage *shortage; /* NULL: no allocation waits for it */
	bool only_if_parked;
	struct trace *trace; /* given, if there are several */

	bool stopped;
	enum hazard hazard;
	struct cycle cycle;
	size_t resident_bytes; /* at its end */
	struct outcome outcome;
};

/*
 * The caller is parked. With several, it holds all arenas, and each is asked for
 * a full collection with no more.
 */
void collections_run(struct collection *collections, size_t count);

/* The steps of one, in steps.c. The first takes the heap's lock; the last drops it. */
void collection_pin(struct collection *collection);
void collection_trace_roots(struct collection *collection);
void collection_settle(struct collection *collection);
void collection_sweep(struct collection *collection);

void collection_notify(const struct collection *collection, enum phase phase);

#endif
