/* SPDX-License-Identifier: MIT */
/* When to collect, what, and how much memory to keep. */
#ifndef COLLECTOR_POLICY_H
#define COLLECTOR_POLICY_H

#include "heap/condemn.h"

/* One stop: what it is to do, and then what it found. */
struct cycle {
	bool full;
	enum evacuation evacuation;
	bool meshing; /* of the sparse pages that are left */
	bool thorough; /* cleans every dirty page */
	bool release_all;
	bool requested; /* by the program, or for want of memory */
	bool asked_by_program;

	uint64_t started;
	uint64_t pause; /* once it is over */
	size_t young_bytes, old_bytes;
	size_t dirty_pages;
	uint64_t tracking_time;
};

/* Changed under the heap's lock, nearly always by collections. */
struct policy {
	size_t live; /* at the last full collection */
	size_t earned_room; /* by those objects */
	size_t expected; /* by the program, of the heap */
	size_t room; /* what may be added to that before the next */
	size_t left; /* of the room, at the last collection */
	size_t used_pages, outside_bytes; /* at the last full collection */
	size_t nursery;
	bool full_is_due;
	bool fragmented;
	bool pressed; /* full collections take much of the time */
	bool growing; /* most of what the last cycle promoted is live */

	unsigned int untracked_cycles; /* still to go */
	unsigned int next_untracked_cycles;
	uint64_t minors;
	size_t allocated; /* since the last full collection */
	size_t stubborn_hole_bytes; /* that evacuation has failed to close */
	unsigned int futile_collections;

	uint64_t resumed; /* when the last collection ended */
	uint64_t full_ended, full_time;
	uint64_t cleaning_time;
};

void policy_init(struct policy *policy, struct heap *heap);

/* After a change to the heap's limit, or to what is expected. */
void policy_refit(struct policy *policy, struct heap *heap);

/*
 * Whether to make room for @bytes with a full collection; which comes sooner if
 * the program is @waiting to hear of old objects that die.
 */
bool policy_wants_full(const struct policy *policy, size_t bytes, bool waiting);

/* For a collection that was due but is not allowed. */
void policy_postpone(struct policy *policy, struct heap *heap);

bool policy_wants_thorough(const struct policy *policy);

/* Whether an allocation should fail rather than collect yet again. */
bool policy_gives_up(struct policy *policy);

/* Between collections: the resident pages that are still worth having. */
size_t policy_pages_to_keep(const struct policy *policy,
			    const struct heap *heap);

/* Whether the last collection is long enough ago for one that nobody needs. */
bool policy_is_idle(const struct policy *policy);

/* After the sweep: sets the heap's budgets, and whether it tracks writes. */
void policy_update(struct policy *policy, struct heap *heap,
		   const struct cycle *cycle);

#endif
