// SPDX-License-Identifier: MIT
/* What the macros for pointer arithmetic and stores call, checks included. */
#include "libgc/front.h"
#include "libgc/log.h"

static void abort_as_strangers(void *first, void *second)
{
	log_fatal("%p and %p are not in one object", first, second);
}

static void abort_as_displaced(void *pointer)
{
	log_fatal("%p would keep no object alive", pointer);
}

static void abort_as_unseen(void *slot)
{
	log_fatal("no collection looks at %p", slot);
}

EXPORT void (*GC_same_obj_print_proc)(void *first,
				      void *second) = abort_as_strangers;
EXPORT void (*GC_is_valid_displacement_print_proc)(void *pointer) =
	abort_as_displaced;
EXPORT void (*GC_is_visible_print_proc)(void *slot) = abort_as_unseen;

static bool is_in_chunk(const void *address)
{
	return heap_of((uintptr_t)address) == &front_arena()->heap;
}

EXPORT void *GC_same_obj(void *first, void *second)
{
	if (GC_base(first) != GC_base(second))
		GC_same_obj_print_proc(first, second);
	return first;
}

EXPORT void *GC_is_valid_displacement(void *pointer)
{
	const uint64_t *offsets = front_arena()->heap.offsets;
	uintptr_t start = (uintptr_t)GC_base(pointer);
	size_t offset = (uintptr_t)pointer - start;
	bool valid = !offsets ||
		     (offset < MAX_OFFSETS && bitmap_test(offsets, offset));

	if (start ? !valid : is_in_chunk(pointer))
		GC_is_valid_displacement_print_proc(pointer);
	return pointer;
}

/* Outside the heap it may be on any thread's stack, so it passes. */
EXPORT void *GC_is_visible(void *slot)
{
	if ((uintptr_t)slot % WORD_BYTES ||
	    (is_in_chunk(slot) && !GC_is_heap_ptr(slot)))
		GC_is_visible_print_proc(slot);
	return slot;
}

EXPORT void *GC_pre_incr(void **slot, ptrdiff_t bytes)
{
	*slot = GC_is_valid_displacement(
		GC_same_obj((char *)*slot + bytes, *slot));
	return *slot;
}

EXPORT void *GC_post_incr(void **slot, ptrdiff_t bytes)
{
	void *before = *slot;

	GC_pre_incr(slot, bytes);
	return before;
}

EXPORT void GC_debug_ptr_store_and_dirty(void *slot, const void *value)
{
	*(void **)GC_is_visible(slot) = GC_is_valid_displacement((void *)value);
}

EXPORT void GC_ptr_store_and_dirty(void *slot, const void *value)
{
	*(const void **)slot = value;
}

/* Passing a pointer to it is what keeps the object alive. */
EXPORT void GC_noop1(GC_word word)
{
	(void)word;
}
