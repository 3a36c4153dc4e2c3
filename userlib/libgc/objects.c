// SPDX-License-Identifier: MIT
/* Finding, freeing and resizing objects. */
#include "collector/allocate.h"
#include "libgc/finalization.h"
#include "libgc/log.h"
#include "libgc/malloc.h"
#include "libgc/statistics.h"

EXPORT void *GC_base(void *address)
{
	struct object object;

	return front_find(address, &object) ? (void *)object.start : NULL;
}

EXPORT int GC_is_heap_ptr(const void *address)
{
	struct object object;

	return front_find(address, &object);
}

EXPORT size_t GC_size(const void *pointer)
{
	struct object object;

	return front_find(pointer, &object) ? block_object_size(object.block) :
					      0;
}

static struct object find_or_abort(const void *pointer, const char *caller)
{
	struct object object;

	if (!front_find(pointer, &object))
		log_fatal("%s: %p is not an object", caller, pointer);
	return object;
}

EXPORT int GC_get_kind_and_size(const void *pointer, size_t *size)
{
	struct object object = find_or_abort(pointer, __func__);

	if (size)
		*size = block_object_size(object.block);
	return kind_of(&object)->number;
}

static void *free_unblocked(void *pointer)
{
	GC_free(pointer);
	return NULL;
}

EXPORT void GC_free(void *pointer)
{
	struct mutator *mutator;
	struct object object;
	size_t size;

	if (!front_find(pointer, &object))
		return;
	mutator = mutator_get(front.arena);
	if (unlikely(!mutator)) {
		if (this_thread.in_blocking_region)
			thread_unblock(free_unblocked, pointer);
		return;
	}
	size = block_object_size(object.block);
	if (kind_is_immortal(kind_of(&object)))
		malloc_count_immortal(-(ptrdiff_t)size);
	statistics_count_freed(size);
	deallocate(mutator, &object);
}

/* Between two large sizes the collector can add or remap pages, with no copy. */
static void *resize_large(const struct kind *kind, void *pointer, size_t size,
			  size_t padded)
{
	size_t count = divide_up(excess(padded, kind->cache.head_size),
				 kind->cache.element_size);
	void *resized;

	finalization_attend();
	resized = gca_resize(front.arena, pointer, &kind->type, count);
	/* What stays at @pointer, if anything, is taken off when it is freed. */
	if (resized && kind_is_immortal(kind))
		malloc_count_immortal(
			(ptrdiff_t)(GC_size(resized) - size +
				    (resized == pointer ? 0 :
							  GC_size(pointer))));
	return resized;
}

/* What lies past the new end must read as zero if the object grows again. */
static void *trim(const struct kind *kind, void *pointer, size_t bytes,
		  size_t size)
{
	if (bytes < size && !(kind->type.flags & TYPE_UNCLEARED))
		memset((char *)pointer + bytes, 0, size - bytes);
	return pointer;
}

EXPORT void *GC_realloc(void *pointer, size_t bytes)
{
	size_t padded = malloc_padded(bytes), size;
	const struct kind *kind;
	void *resized = NULL;
	struct object object;

	if (!pointer)
		return GC_malloc(bytes);
	if (!bytes) {
		GC_free(pointer);
		return NULL;
	}
	object = find_or_abort(pointer, __func__);
	kind = kind_of(&object);
	size = block_object_size(object.block);
	if (padded <= size && padded >= size / 2)
		return trim(kind, pointer, bytes, size);
	if (min_size(size, padded) > MAX_SMALL_BYTES)
		resized = resize_large(kind, pointer, size, padded);
	if (resized) {
		trim(kind, resized, bytes, min_size(size, padded));
	} else {
		resized = malloc_slow(bytes, kind);
		if (!resized)
			return NULL;
		memcpy(resized, pointer, min_size(size, bytes));
	}
	if (resized != pointer)
		GC_free(pointer);
	return resized;
}
