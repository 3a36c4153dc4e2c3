/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of libgc.so.1 share. Each test runs in a process of its own. */
#ifndef SELFTESTS_LIBGC_SUPPORT_H
#define SELFTESTS_LIBGC_SUPPORT_H

#include "../library/helpers.h"
#include "libgc_headers.h"

/* How many objects a test makes, and how many of them stale words may keep. */
enum { MANY = 256, STALE = 16 };

/* Starts the collector with its log in a file that the next three read. */
void start_logged(void);
size_t count_logged(const char *text);
size_t minor_count(void);
size_t collection_count(void);

/* Where the backend has no minor collections, these two run full ones. */
void collect_minor(void);
/* Allocates until two have come unasked. Its garbage fills any slot freed. */
void churn_through_minors(void);

/* After wiping the stack. */
void collect_full(void);

struct cell {
	struct cell *next;
	void *item;
	uint64_t key, seal;
};

struct cell *make_cell(void *memory, uint64_t key);
struct cell *new_cell(uint64_t key);
bool cell_is(const struct cell *cell, uint64_t key);

/* Stores a new cell in each of MANY slots, with its index as key. */
void plant(void **slots);
/* How many of those are intact. */
size_t count_intact(void *const *slots);

/* Returns MANY short links, outside the heap, to the objects in @slots. */
void **watch(void *const *slots);
size_t count_cleared(void *const *links);

/* A kind whose objects @procedure marks. */
int new_marked_kind(GC_mark_proc procedure);

/* A descriptor for objects whose pointers are the set bits of @bitmap. */
GC_descr descriptor_of(GC_word bitmap);

/* Whether @body aborts with a message that holds @text. */
bool aborts_with(void (*body)(void), const char *text);

#endif
