/* SPDX-License-Identifier: MIT */
/* The count of collections, and figures about allocation. */
#ifndef LIBGC_STATISTICS_H
#define LIBGC_STATISTICS_H

#include "libgc/front.h"

#pragma GCC visibility push(hidden)

/* A thread reports what it frees in lots of this, to share no cache line. */
#define FREED_LOT_BYTES (64 * KIB)

extern __thread size_t statistics_unreported_bytes;

void statistics_report_freed(void);

static inline void statistics_count_freed(size_t bytes)
{
	statistics_unreported_bytes += bytes;
	if (unlikely(statistics_unreported_bytes >= FREED_LOT_BYTES))
		statistics_report_freed();
}

/* Under the lock. Before a collection too, when the heap is at its largest. */
void statistics_update(void);

/* After the sweep, with the threads still stopped. */
void statistics_record(const struct cycle *cycle);

/* Once they run again, under the lock. */
void statistics_print(const struct cycle *cycle);

#pragma GCC visibility pop

#endif
