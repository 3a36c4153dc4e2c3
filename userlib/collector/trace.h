/* SPDX-License-Identifier: MIT */
/* Finding the live objects, and evacuating those in condemned blocks. */
#ifndef COLLECTOR_TRACE_H
#define COLLECTOR_TRACE_H

#include "base/image.h"
#include "heap/heap.h"

struct trace;

/* Sets aside the memory for one trace, so that a collection needs none. */
int trace_init(void);

/* Without memory for another, it waits for one to end. */
struct trace *trace_acquire(void);

/* The heap is harvested or condemned. Unless @moving, all is marked in place. */
void trace_begin(struct trace *trace, struct heap *heap, bool full,
		 bool moving);

/* Keeps the object at @address, if any, in place. Before any trace_slots(). */
void trace_pin(struct trace *trace, uintptr_t address);

/* Pins what any word in @extent points to, into or just past. */
void trace_pin_words(struct trace *trace, struct extent extent);

/* Traces from root slots, and updates them. */
void trace_slots(struct trace *trace, word_t *slots, size_t count);

struct trace_result {
	size_t bytes_moved;
	bool was_long; /* enough for helpers to be worth waking */
};

/*
 * Traces all that the roots and dirty pages lead to, and lets go of @trace. If
 * that is much, @recruit sends up to @count threads to helpers_answer().
 */
struct trace_result trace_finish(struct trace *trace,
				 void (*recruit)(void *context, size_t count),
				 void *context);

/* Until the sweep: where the object that began at @start is, or 0 if dead. */
uintptr_t trace_survivor(const struct heap *heap, uintptr_t start);

#endif
