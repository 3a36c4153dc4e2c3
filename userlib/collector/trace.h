/* SPDX-License-Identifier: MIT */
/* Finding the live objects, and evacuating those in condemned blocks. */
#ifndef COLLECTOR_TRACE_H
#define COLLECTOR_TRACE_H

#include "base/image.h"
#include "collector/aged_map.h"
#include "collector/resources.h"
#include "heap/heap.h"

struct gca_tracer {
	void (*visit)(gca_tracer *tracer, word_t *slot);
};

struct trace;

/* Sets aside the memory for one trace, so that a collection needs none. */
int trace_init(void);

/* Without memory for another, it waits for one to end. */
struct trace *trace_acquire(void);

/* One more, for a single use; or NULL. */
struct trace *trace_create(void);

/* Gives back a trace from either call. */
void trace_release(struct trace *trace);

struct trace_setup {
	struct heap *heap; /* is harvested or condemned */
	struct resources *resources;
	bool full;
	bool moving; /* if not, all is marked in place */
	/* Sends up to @count threads to helpers_answer(). */
	void (*recruit)(void *context, size_t count);
	void *context;
};

void trace_begin(struct trace *trace, const struct trace_setup *setup);

/* Keeps the object at @address, if any, in place. Not once objects have moved. */
void trace_pin(struct trace *trace, uintptr_t address);

/* Pins what any word in @extent points to or into; or just past, unless ambiguous. */
void trace_pin_words(struct trace *trace, struct extent extent);

/* Pins the objects of immortal types. */
void trace_pin_immortals(struct trace *trace);

/* Traces from root slots, and updates them. */
void trace_slots(struct trace *trace, word_t *slots, size_t count);

/* Traces from a plain address. The object may move: see trace_fate(). */
void trace_address(struct trace *trace, uintptr_t address);

/* Traces all that the roots and dirty pages lead to, with help if that is much. */
void trace_drain(struct trace *trace);

/* After that: traces the values of all ephemerons whose keys are or get marked. */
void trace_follow_ephemerons(struct trace *trace);

/* Rounds of that in which objects can still move, and markers can share the work. */
#define PLAIN_ROUNDS 2

/* Between these two, the third also traces the value of each key that it marks. */
void trace_begin_watching(struct trace *trace);
void trace_end_watching(struct trace *trace);
void trace_drain_woken(struct trace *trace);

/* Follows ephemerons, and then clears or updates the weak fields. */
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

/* Rewrites the handles that move, which is the last step. */
struct trace_result trace_end(struct trace *trace);

/* Until the sweep: what becomes of the object at *@address, which it updates. */
enum fate trace_fate(const struct heap *heap, uintptr_t *address);

#endif
