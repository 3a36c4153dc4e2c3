// SPDX-License-Identifier: MIT
#include "collector/handles.h"

#include "base/pool.h"

word_t *handles_push(struct handles *handles, uintptr_t value)
{
	word_t *slot;

	if (!handles->top || handles->in_top == SEGMENT_HANDLES) {
		struct handle_segment *segment = handles->spare;

		if (!segment)
			segment = pool_alloc(sizeof(*segment));
		if (!segment)
			return NULL;
		segment->below = handles->top;
		handles->top = segment;
		handles->spare = NULL;
		handles->in_top = 0;
	}
	handles->depth++;
	slot = &handles->top->slots[handles->in_top++];
	*slot = value;
	return slot;
}

void handles_truncate(struct handles *handles, size_t depth)
{
	while (handles->depth - depth > handles->in_top) {
		pool_free(handles->spare, sizeof(*handles->spare));
		handles->spare = handles->top;
		handles->top = handles->top->below;
		handles->depth -= handles->in_top;
		handles->in_top = SEGMENT_HANDLES;
	}
	handles->in_top -= handles->depth - depth;
	handles->depth = depth;
}

void handles_destroy(struct handles *handles)
{
	handles_truncate(handles, 0);
	pool_free(handles->top, sizeof(*handles->top));
	pool_free(handles->spare, sizeof(*handles->spare));
	*handles = (struct handles){ 0 };
}
