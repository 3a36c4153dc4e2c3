/* SPDX-License-Identifier: MIT */
/* Finding the live objects, and evacuating those in condemned blocks. */
#ifndef COLLECTOR_TRACE_H
#define COLLECTOR_TRACE_H

#include "base/image.h"
#include "collector/aged_map.h"
#include "heap/heap.h"

struct gca_tracer {
	void (*visit)(gca_tracer *tracer, word_t *slot);
};

struct trace;

/* Sets aside the memory for one trace, so that a collection needs none. */
int trace_init(void);

/* Without memory for another, it waits for one to end. */
struct trace *trace_acquire(void);

/* Sends up to @count threads to helpers_answer(). */
typedef void recruiter(void *context, size_t count);

/* The heap is harvested or condemned. Unless @moving, all is marked in place. */
void trace_begin(struct trace *trace, struct heap *heap, bool full, bool moving,
		 recruiter *recruit, void *context);

/* Keeps the object at @address, if any, in place. Not once objects have moved. */
void trace_pin(struct trace *trace, uintptr_t address);

/* Pins what any word in @extent points to or into; or just past, unless ambiguous. */
void trace_pin_words(struct trace *trace, struct extent extent);

/* Pins the objects of immortal types. */
void trace_pin_immortals(struct trace *trace);

/* Traces from root slots, and updates them. */
void trace_slots(struct trace *trace, word_t *slots, size_t count);

/* Traces all that the roots and dirty pages lead to, with help if that is much. */
void trace_drain(struct trace *trace);

/* After that: follows ephemerons, and then clears or updates the weak fields. */
void trace_settle(struct trace *trace);

/* As in heap/reprieve.h. Pins are allowed again, of objects that are unmarked. */
void trace_begin_reprieve(struct trace *trace);
void trace_restart_reprieve(struct trace *trace);

/* In a reprieve: traces what an unmarked object refers to. */
void trace_referents(struct trace *trace, uintptr_t start, bool ignoring_self);

struct trace_result {
	size_t bytes_moved;
	bool was_long; /* enough for helpers to be worth waking */
};

/* Lets go of @trace. */
struct trace_result trace_end(struct trace *trace);

/* Until the sweep: what becomes of the object at *@address, which it updates. */
enum fate trace_fate(const struct heap *heap, uintptr_t *address);

#endif
