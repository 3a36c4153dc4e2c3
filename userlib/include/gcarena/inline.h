/* SPDX-License-Identifier: MIT */
/* The allocation fast path. Nothing here is for programs to name. */
#ifndef GCARENA_INLINE_H
#define GCARENA_INLINE_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Arrays up to this size have a class for each multiple of the step. */
enum { GCA_CLASS_STEP = 16, GCA_INLINE_BYTES = 256 };

/*
 * A key indexes a thread's cursors. An array type has one for each size class,
 * and these two come first. The cursor of key 0 is always empty.
 */
enum { GCA_KEY_POINTERS = 1, GCA_KEY_BYTES = 38 };

/* A run of zeroed slots that one thread owns. */
struct gca_cursor {
	char *next, *limit;
	void *block;
	uint32_t slot; /* the first of the run */
	uint32_t slot_size;
};

/* The thread's cursors in the arena that it last allocated in. */
struct gca_cursor_cache {
	gca_arena *arena;
	struct gca_cursor *cursors;
	size_t count;
};

extern __thread struct gca_cursor_cache gca_cursor_cache
	__attribute__((tls_model("initial-exec")));

void *gca_new_slow(gca_arena *arena, const gca_type *type);
void *gca_new_array_slow(gca_arena *arena, const gca_type *type, size_t count);

#pragma GCC visibility pop

/* A collection must know of a sort, which hides pointers in malloc'd memory. */
#pragma redefine_extname qsort gca_qsort
#pragma redefine_extname qsort_r gca_qsort_r

#define GCA_INLINE static inline __attribute__((always_inline))

GCA_INLINE void *gca_cursor_take(struct gca_cursor *cursor, size_t slot_size)
{
	char *object = cursor->next;

	/*
	 * A collection may stop the thread between any two instructions, and
	 * then leaves the cursor alone. So the address must be in sight before
	 * the slot is claimed, and the object not be written until after.
	 */
	__asm__ volatile("" : "+r"(object));
	cursor->next = object + slot_size;
	__asm__ volatile("" : "+r"(object) : "m"(cursor->next));
	return object;
}

/* Returns the cursor for @key if it has a slot. */
GCA_INLINE struct gca_cursor *gca_cursor_ready(gca_arena *arena, size_t key)
{
	const struct gca_cursor_cache *cache = &gca_cursor_cache;

	if (__builtin_expect(cache->arena == arena && key < cache->count &&
				     cache->cursors[key].next !=
					     cache->cursors[key].limit,
			     1))
		return &cache->cursors[key];
	return NULL;
}

/* An array of @count elements of @each bytes after a head of @head bytes. */
GCA_INLINE void *gca_new_classed(gca_arena *arena, const gca_type *type,
				 size_t key, size_t head, size_t each,
				 size_t count)
{
	size_t last_byte = head + count * each - 1;

	if (count <= GCA_INLINE_BYTES && last_byte < GCA_INLINE_BYTES) {
		struct gca_cursor *cursor = gca_cursor_ready(
			arena, key + last_byte / GCA_CLASS_STEP);

		if (cursor)
			return gca_cursor_take(
				cursor, (last_byte | (GCA_CLASS_STEP - 1)) + 1);
	}
	return gca_new_array_slow(arena, type, count);
}

GCA_INLINE void *gca_new(gca_arena *arena, const gca_type *type)
{
	/* Relaxed: the key only indexes the thread's own cursors. */
	struct gca_cursor *cursor = gca_cursor_ready(
		arena,
		__atomic_load_n(&type->cache->single_key, __ATOMIC_RELAXED));
	size_t size = type->size < GCA_CLASS_STEP ?
			      (size_t)GCA_CLASS_STEP :
			      (type->size + 7) & ~(size_t)7;

	return cursor ? gca_cursor_take(cursor, size) :
			gca_new_slow(arena, type);
}

GCA_INLINE void *gca_new_array(gca_arena *arena, const gca_type *type,
			       size_t count)
{
	const struct gca_type_cache *cache = type->cache;
	/* Acquire: the sizes are written before the key. */
	size_t key = __atomic_load_n(&cache->array_key, __ATOMIC_ACQUIRE);

	if (!key || type->alignment > GCA_CLASS_STEP)
		return gca_new_array_slow(arena, type, count);
	return gca_new_classed(arena, type, key, cache->head_size,
			       cache->element_size, count);
}

GCA_INLINE void **gca_new_pointers(gca_arena *arena, size_t count)
{
	return (void **)gca_new_classed(arena, &gca_pointers, GCA_KEY_POINTERS,
					0, sizeof(void *), count);
}

GCA_INLINE void *gca_new_bytes(gca_arena *arena, size_t count)
{
	return gca_new_classed(arena, &gca_bytes, GCA_KEY_BYTES, 0, 1, count);
}

#ifdef __cplusplus
}
#endif

#endif /* GCARENA_INLINE_H */
