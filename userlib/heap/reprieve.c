// SPDX-License-Identifier: MIT
#include "heap/reprieve.h"

#include <string.h>

static void copy_marks(struct heap *heap, bool full, bool back)
{
	heap_for_each_chunk(heap, chunk) {
		if (!full && !chunk->has_young)
			continue;
		chunk_for_each_block_in(chunk, full ? NULL : chunk->young,
					block) {
			uint64_t *reached = block_reached(block);

			if (block->action != ACTION_NONE)
				memcpy(back ? block->marked : reached,
				       back ? reached : block->marked,
				       sizeof(block->marked));
		}
	}
}

void heap_begin_reprieve(struct heap *heap, bool full)
{
	heap->reprieving = true;
	copy_marks(heap, full, false);
}

void heap_restart_reprieve(struct heap *heap, bool full)
{
	copy_marks(heap, full, true);
}
