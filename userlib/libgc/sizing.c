// SPDX-License-Identifier: MIT
#include "libgc/sizing.h"

/* Clients divide by the size, so it is never zero. */
#define LEAST_HEAP_BYTES (64 * KIB)

EXPORT GC_on_heap_resize_proc GC_on_heap_resize;

LOCKED_ACCESSORS(GC_on_heap_resize_proc, on_heap_resize, GC_on_heap_resize)

static size_t early_maximum, announced_bytes;
/* What the client has asked for counts, though it is backed only when used. */
static size_t promised_bytes = LEAST_HEAP_BYTES;

/* These need no lock. Relaxed: each is only a figure. */
static size_t bytes_in(const size_t *pages)
{
	return __atomic_load_n(pages, __ATOMIC_RELAXED) * PAGE_BYTES;
}

EXPORT size_t GC_get_heap_size(void)
{
	const gca_arena *arena = front_arena_if_any();

	if (!arena)
		return 0;
	return max_size(bytes_in(&arena->heap.resident_pages),
			__atomic_load_n(&promised_bytes, __ATOMIC_RELAXED));
}

EXPORT size_t GC_get_memory_use(void)
{
	const gca_arena *arena = front_arena_if_any();

	return arena ? bytes_in(&arena->heap.used_pages) : 0;
}

EXPORT size_t GC_get_free_bytes(void)
{
	return excess(GC_get_heap_size(), GC_get_memory_use());
}

EXPORT int GC_expand_hp(size_t bytes)
{
	gca_arena *arena = front_lock();
	size_t size = GC_get_heap_size();
	bool fits = bytes <= excess(arena->limit_bytes, size);

	if (fits) {
		__atomic_store_n(&promised_bytes, size + bytes,
				 __ATOMIC_RELAXED);
		arena_expect(arena, size + bytes);
	}
	front_unlock();
	return fits;
}

EXPORT void GC_set_max_heap_size(GC_word bytes)
{
	if (!front_arena_if_any()) {
		early_maximum = bytes;
		return;
	}
	arena_set_limit(front_lock(), bytes);
	front_unlock();
}

void sizing_init(size_t maximum)
{
	if (maximum || early_maximum)
		GC_set_max_heap_size(maximum ? maximum : early_maximum);
}

void sizing_notice_change(void)
{
	size_t size = GC_get_heap_size();

	if (size != announced_bytes && GC_on_heap_resize)
		GC_on_heap_resize(size);
	announced_bytes = size;
}
