// SPDX-License-Identifier: MIT
#include "heap/freed.h"

#include <string.h>

#include "base/pool.h"

bool freed_add(struct allocator *allocator, const struct object *object)
{
	size_t key = object->block->space->key;
	word_t *slot = (word_t *)object->start;
	struct freed_list *list;

	if (unlikely(key >= allocator->freed_count) &&
	    !pool_reserve(&allocator->freed, &allocator->freed_count, key,
			  sizeof(*list)))
		return false;
	list = &allocator->freed[key];
	/* Freed twice in a row, it would be handed out twice. */
	if (unlikely(list->first == slot))
		return true;
	if (!list->first)
		list->last = slot;
	*slot = (uintptr_t)list->first;
	list->first = slot;
	list->slot_size = object->block->slot_size;
	return true;
}

void *freed_take(struct allocator *allocator, size_t key)
{
	struct freed_list *list = &allocator->freed[key];
	word_t *slot = list->first;

	if (!slot)
		return NULL;
	list->first = (word_t *)*slot;
	allocator_count(allocator, (ptrdiff_t)list->slot_size);
	return memset(slot, 0, list->slot_size);
}

void freed_hand_over(struct allocator *allocator, struct heap *heap)
{
	for (size_t key = 0; key < allocator->freed_count; key++) {
		struct freed_list *list = &allocator->freed[key];

		if (list->first) {
			*list->last = (uintptr_t)heap->freed;
			heap->freed = list->first;
			list->first = NULL;
		}
	}
}

void freed_add_to_heap(struct heap *heap, uintptr_t start)
{
	*(word_t *)start = (uintptr_t)heap->freed;
	heap->freed = (word_t *)start;
}

/* A block's count of old objects is put right when it is next swept. */
void freed_release(struct heap *heap)
{
	struct object object;

	/* A slot that was freed twice closes a loop, and is found free. */
	for (uintptr_t start = (uintptr_t)heap->freed;
	     object_find(heap, start, &object); start = *(word_t *)start) {
		bitmap_clear(block_allocated(object.block), object.slot);
		bitmap_clear(object.block->marked, object.slot);
	}
	heap->freed = NULL;
}
