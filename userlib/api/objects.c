// SPDX-License-Identifier: MIT
/* Allocating and resizing, beyond the inline fast path. */
#include <string.h>

#include "api/result.h"
#include "collector/allocate.h"
#include "collector/check.h"
#include "heap/large.h"

/* What an array of some type and count comes to. */
struct array_size {
	size_t first_key, key, bytes;
};

static NOINLINE size_t register_type(const gca_type *type, bool array)
{
	int error = EINVAL;

	critical_enter();
	if (type && type->cache)
		error = layout_register(type, array);
	critical_leave();
	if (error)
		return (size_t)fail(error);
	return array ? type->cache->array_key : type->cache->single_key;
}

/* Returns zero, with errno set, if the type is bad. Acquire: see inline.h. */
ALWAYS_INLINE size_t key_of(const gca_type *type, bool array)
{
	size_t key = 0;

	if (likely(type && type->cache))
		key = __atomic_load_n(array ? &type->cache->array_key :
					      &type->cache->single_key,
				      __ATOMIC_ACQUIRE);
	return likely(key) ? key : register_type(type, array);
}

static bool is_large(const gca_type *type, size_t bytes)
{
	return align_up(bytes, type->alignment) > MAX_SMALL_BYTES;
}

/* After a failure: whether the program has made room, and wants another try. */
static NOINLINE bool may_retry(gca_arena *arena, size_t bytes)
{
	const struct gca_options *options = &arena->options;

	if (errno != ENOMEM || !options->on_out_of_memory)
		return false;
	return options->on_out_of_memory(arena, bytes, options->context) ||
	       fail(ENOMEM);
}

void *gca_new_slow(gca_arena *arena, const gca_type *type)
{
	void *object;

	do {
		struct mutator *mutator = mutator_get(arena);
		size_t key = mutator ? key_of(type, false) : 0;

		if (!key)
			return NULL;
		object =
			is_large(type, type->size) ?
				allocate_large(mutator, key, type->size, NULL) :
				allocate_small(mutator, key);
	} while (unlikely(!object) && may_retry(arena, type->size));
	return object;
}

/* A size that can never fit is refused without a collection. */
ALWAYS_INLINE bool measure(const gca_arena *arena, const gca_type *type,
			   size_t count, struct array_size *size)
{
	size->bytes = 0;
	size->first_key = key_of(type, true);
	if (!size->first_key)
		return false;
	if (__builtin_mul_overflow(count, type->cache->element_size,
				   &size->bytes) ||
	    __builtin_add_overflow(size->bytes, type->cache->head_size,
				   &size->bytes))
		size->bytes = SIZE_MAX;
	if (size->bytes > arena->limit_bytes)
		return fail(ENOMEM);
	size->key = size->first_key + layout_size_class(size->bytes);
	return true;
}

ALWAYS_INLINE void *allocate_array(struct mutator *mutator,
				   const struct array_size *size)
{
	struct gca_cursor *cursor;

	if (size->bytes > MAX_SMALL_BYTES)
		return allocate_large(mutator, size->key, size->bytes, NULL);
	cursor = gca_cursor_ready(mutator->arena, size->key);
	return cursor ? cursor_take(cursor) :
			allocate_small(mutator, size->key);
}

void *gca_new_array_slow(gca_arena *arena, const gca_type *type, size_t count)
{
	struct array_size size;
	void *array;

	do {
		struct mutator *mutator = mutator_get(arena);

		if (!mutator)
			return NULL;
		array = measure(arena, type, count, &size) ?
				allocate_array(mutator, &size) :
				NULL;
	} while (unlikely(!array) && may_retry(arena, size.bytes));
	return array;
}

/*
 * Finds the array that starts at @pointer. No lock is needed: the caller is a
 * running member of the arena, so nothing changes the block of a live object.
 */
static bool find_array(const gca_arena *arena, const void *pointer,
		       const struct array_size *size, struct object *object)
{
	return slot_find(&arena->heap, (uintptr_t)pointer, object) &&
	       object->start == (uintptr_t)pointer &&
	       object->block->space->key - size->first_key <= LARGE_CLASS;
}

static bool is_pinned(gca_arena *arena, const struct object *object)
{
	bool pinned;

	if (aged_map_is_empty(&arena->pins))
		return false;
	arena_lock(arena);
	pinned = aged_map_find(&arena->pins, object->start);
	arena_unlock(arena);
	return pinned;
}

/* Elements may begin in the padding that ends the head. */
static size_t end_of_elements(const struct object *object,
			      const struct array_size *size)
{
	const struct layout *layout = object->block->space->layout;

	return size->bytes - (layout->head.size - layout->tail_offset);
}

/* The bytes past an array's end are always zero. */
static bool resize_in_place(gca_arena *arena, const struct object *object,
			    const struct array_size *size)
{
	size_t end = end_of_elements(object, size);
	struct block *block = object->block;
	bool resized = block->space->key == size->key;

	if (resized && block_is_large(block)) {
		arena_lock(arena);
		resized = large_resize(&arena->heap, block, size->bytes);
		arena_unlock(arena);
	}
	if (resized)
		memset((char *)object->start + end, 0,
		       block_object_size(block) - end);
	return resized;
}

static void *resize_by_moving(struct mutator *mutator,
			      const struct object *object,
			      const struct array_size *size, bool pinned)
{
	size_t old_bytes = block_object_size(object->block);
	void *resized;

	if (!pinned && block_is_large(object->block) && size->bytes > old_bytes)
		return allocate_large(mutator, size->key, size->bytes,
				      object->block);
	resized = allocate_array(mutator, size);
	if (resized)
		memcpy(resized, (void *)object->start,
		       min_size(old_bytes, end_of_elements(object, size)));
	return resized;
}

/* An object that has chunks of its own should be worth them. */
static bool wastes_chunks(const struct object *object,
			  const struct array_size *size)
{
	return size->bytes <= CHUNK_BYTES / 2 &&
	       block_is_large(object->block) &&
	       block_chunk(object->block)->huge;
}

static void *resize(struct mutator *mutator, void *pointer,
		    const struct array_size *size)
{
	gca_arena *arena = mutator->arena;
	struct object object;
	bool pinned;

	if (!find_array(arena, pointer, size, &object)) {
		check_misuse(
			"resizes what is not an array of the type that it names");
		return fail(EINVAL);
	}
	if (object.block->space->domain &&
	    object.block->space->domain != mutator->allocator.table.domain)
		return fail(EXDEV);
	/* Whoever has pinned an object relies on all of it staying where it is. */
	pinned = is_pinned(arena, &object);
	if (!pinned && !wastes_chunks(&object, size) &&
	    resize_in_place(arena, &object, size))
		return pointer;
	return resize_by_moving(mutator, &object, size, pinned);
}

/* The callback may collect. If it leaves by longjmp, an outer scope drops the handle. */
static bool may_retry_holding(gca_arena *arena, void **array, size_t bytes)
{
	const struct encoding *encoding = &arena->heap.encoding;
	/* What makes an address a value that a handle follows. */
	uintptr_t tag = (encoding->least & ~ADDRESS_MASK) +
			(uintptr_t)__builtin_ctz(encoding->low_tags);
	gca_scope scope;
	void **handle;
	bool retry;

	if (arena->mode == GCA_ROOTS_AUTO)
		return may_retry(arena, bytes);
	scope = gca_scope_open(arena);
	handle = gca_handle(arena, (char *)*array + tag);
	if (!handle)
		return false;
	retry = may_retry(arena, bytes);
	*array = (char *)*handle - tag;
	gca_scope_close(arena, scope);
	return retry;
}

void *gca_resize(gca_arena *arena, void *array, const gca_type *type,
		 size_t count)
{
	struct array_size size;
	void *resized = NULL;

	if (!array)
		return gca_new_array_slow(arena, type, count);
	do {
		struct mutator *mutator = mutator_get(arena);

		if (!mutator)
			return NULL;
		if (!measure(arena, type, count, &size))
			continue;
		mutator->resizing = (uintptr_t)array;
		thread_poll();
		resized = resize(mutator, array, &size);
		mutator->resizing = 0;
	} while (!resized && may_retry_holding(arena, &array, size.bytes));
	return resized;
}
