/* SPDX-License-Identifier: MIT */
/* A thread's stack of root slots. They keep their addresses as it grows. */
#ifndef COLLECTOR_HANDLES_H
#define COLLECTOR_HANDLES_H

#include "base/base.h"

/* With its link, a segment is a power of two in size. */
#define SEGMENT_HANDLES 255

struct handle_segment {
	struct handle_segment *below;
	word_t slots[SEGMENT_HANDLES];
};

/* All zero is an empty one. Changes are made in a critical section. */
struct handles {
	struct handle_segment *top;
	struct handle_segment *spare; /* so that a loop on the edge is cheap */
	size_t depth;
	size_t in_top;
};

word_t *handles_push(struct handles *handles, uintptr_t value);
void handles_truncate(struct handles *handles, size_t depth);
void handles_destroy(struct handles *handles);

#endif
