/* SPDX-License-Identifier: MIT */
/* Finalizers: registered with objects, queued by collections, run on request. */
#ifndef COLLECTOR_FINALIZERS_H
#define COLLECTOR_FINALIZERS_H

#include "collector/aged_map.h"
#include "collector/trace.h"

/* All but the first hold back the finalizers of what their object refers to. */
enum finalizer_order {
	FINALIZE_UNORDERED,
	FINALIZE_ORDERED, /* of a cycle, one goes first */
	FINALIZE_ACYCLIC, /* on a cycle, it never runs */
	FINALIZE_IGNORING_SELF, /* the same, but for the object's own fields */
	FINALIZE_LAST /* as acyclic, and held back by unordered ones too */
};

struct finalizer {
	void (*call)(void *object, void *data); /* NULL: none */
	void *data;
	enum finalizer_order order;
};

struct finalization {
	struct finalizer finalizer;
	uintptr_t object; /* once it is queued */
	struct finalization *next;
};

struct finalizers {
	struct aged_map registered; /* struct finalization, by object */
	/* Those from @first_young on have not waited through a collection. */
	struct finalization *first, *first_young, *last;
	size_t waiting;
	/* An old object may have lost what its trace function reads. */
	bool old_one_ran;
};

struct mutator;

/* Under the lock. Swaps *@finalizer with the object's. Returns 0 or ENOMEM. */
int finalizers_exchange(gca_arena *arena, uintptr_t object,
			struct finalizer *finalizer);

/* Needs no lock. Relaxed: finalizers_run() looks again. */
static inline size_t finalizers_waiting(const struct finalizers *finalizers)
{
	return __atomic_load_n(&finalizers->waiting, __ATOMIC_RELAXED);
}

/* Runs up to @most, unless the caller is inside one. Returns how many. */
size_t finalizers_run(struct mutator *mutator, size_t most);

/* Pins the finalizers' data, and the objects that wait or are being finalized. */
void finalizers_pin(gca_arena *arena, struct trace *trace, bool full);

/* After trace_settle(): queues those that are due, and keeps what they need. */
void finalizers_queue(gca_arena *arena, struct trace *trace, bool full);

/* Once the trace is over. The result is that of aged_map_sift(). */
bool finalizers_age(struct finalizers *finalizers, const struct heap *heap,
		    bool full);

void finalizers_destroy(struct finalizers *finalizers);

#endif
