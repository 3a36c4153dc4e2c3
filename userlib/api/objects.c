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

static void *fail(int error)
{
	errno = error;
	return NULL;
}

/* Returns zero, with errno set, if the type is bad. Acquire: see inline.h. */
static size_t key_of(const gca_type *type, bool array)
{
	const uint32_t *key;

	if (!type || !type->cache)
		return (size_t)fail(EINVAL);
	key = array ? &type->cache->array_key : &type->cache->single_key;
	if (unlikely(!__atomic_load_n(key, __ATOMIC_ACQUIRE))) {
		int error;

		critical_enter();
		error = layout_register(type, array);
		critical_leave();
		if (error)
			return (size_t)fail(error);
	}
	return *key;
}

static bool is_large(const gca_type *type, size_t bytes)
{
	return align_up(bytes, type->alignment) > MAX_SMALL_BYTES;
}

void *gca_new_slow(gca_arena *arena, const gca_type *type)
{
	struct mutator *mutator = mutator_get(arena);
	size_t key = mutator ? key_of(type, false) : 0;

	if (!key)
		return NULL;
	if (is_large(type, type->size))
		return allocate_large(mutator, key, type->size, NULL);
	return allocate_small(mutator, key);
}

/* A size that can never fit is refused without a collection. */
static bool measure(const gca_arena *arena, const gca_type *type, size_t count,
		    struct array_size *size)
{
	size->first_key = key_of(type, true);
	if (!size->first_key)
		return false;
	if (__builtin_mul_overflow(count, type->cache->element_size,
				   &size->bytes) ||
	    __builtin_add_overflow(size->bytes, type->cache->head_size,
				   &size->bytes) ||
	    size->bytes > arena->limit_bytes)
		return fail(ENOMEM);
	size->key = size->first_key + layout_size_class(size->bytes);
	return true;
}

static void *allocate_array(struct mutator *mutator,
			    const struct array_size *size)
{
	if (size->bytes > MAX_SMALL_BYTES)
		return allocate_large(mutator, size->key, size->bytes, NULL);
	return allocate_small(mutator, size->key);
}

void *gca_new_array_slow(gca_arena *arena, const gca_type *type, size_t count)
{
	struct mutator *mutator = mutator_get(arena);
	struct array_size size;

	if (!mutator || !measure(arena, type, count, &size))
		return NULL;
	return allocate_array(mutator, &size);
}

/* Under the lock. The bytes past an array's end are always zero. */
static bool resize_in_place(struct heap *heap, const struct object *object,
			    const struct array_size *size)
{
	struct block *block = object->block;

	if (block->space->key != size->key)
		return false;
	if (block_is_large(block))
		return large_resize(heap, block, size->bytes);
	memset((char *)object->start + size->bytes, 0,
	       block->slot_size - size->bytes);
	return true;
}

static void *resize_by_moving(struct mutator *mutator,
			      const struct object *object,
			      const struct array_size *size, bool pinned)
{
	size_t kept = min_size(block_object_size(object->block), size->bytes);
	void *resized;

	if (!pinned && block_is_large(object->block) &&
	    size->bytes > MAX_SMALL_BYTES)
		return allocate_large(mutator, size->key, size->bytes,
				      object->block);
	resized = allocate_array(mutator, size);
	if (resized) {
		critical_enter();
		memcpy(resized, (void *)object->start, kept);
		critical_leave();
	}
	return resized;
}

void *gca_resize(gca_arena *arena, void *pointer, const gca_type *type,
		 size_t count)
{
	struct mutator *mutator = mutator_get(arena);
	struct array_size size;
	struct object object;
	bool valid, pinned, done;

	if (!mutator || !measure(arena, type, count, &size))
		return NULL;
	if (!pointer)
		return allocate_array(mutator, &size);

	arena_lock(arena);
	valid = object_find(&arena->heap, (uintptr_t)pointer, &object) &&
		object.start == (uintptr_t)pointer &&
		object.block->space->key - size.first_key <= LARGE_CLASS;
	/* Whoever has pinned an object relies on all of it staying where it is. */
	pinned = valid && object_table_find(&arena->pins, &object);
	done = valid && !pinned &&
	       resize_in_place(&arena->heap, &object, &size);
	arena_unlock(arena);
	if (!valid) {
		check_misuse(
			"resizes what is not an array of the type that it names");
		return fail(EINVAL);
	}
	if (done)
		return pointer;

	mutator->resizing = object.start;
	pointer = resize_by_moving(mutator, &object, &size, pinned);
	mutator->resizing = 0;
	return pointer;
}
