// SPDX-License-Identifier: MIT
/* Objects whose pointers a bitmap names. Without memory, all words count. */
#include <string.h>

#include "base/pool.h"
#include "libgc/malloc.h"

/* Equal layouts get equal shapes: the last word is a pointer, and no bit follows. */
EXPORT GC_word GC_make_descriptor(const GC_word *bitmap, size_t words)
{
	struct kind *kind = NULL;
	uint64_t *bits;
	size_t bytes;

	while (words && !bitmap_test(bitmap, words - 1))
		words--;
	bytes = divide_up(words, 64) * sizeof(*bits);
	front_lock();
	bits = pool_alloc(bytes);
	if (bits) {
		memcpy(bits, bitmap, bytes);
		bitmap_fill(bits, words, bytes * 8 - words, false);
		kind = kind_typed(
			(struct shape){ .words = words, .bits = bits });
		pool_free(bits, bytes);
	}
	front_unlock();
	return kind ? kind_descriptor(kind) : words * WORD_BYTES | GC_DS_LENGTH;
}

static NOINLINE void *typed_slow(size_t bytes, GC_word descriptor,
				 size_t stride)
{
	const struct kind *kind;
	struct shape shape;
	uint64_t bits;

	if (descriptor_is_typed(descriptor) && !stride)
		return malloc_slow(bytes, descriptor_kind(descriptor));
	shape = shape_of_descriptor(descriptor, &bits);
	shape.stride = stride;
	kind = kind_typed(shape);
	return kind ? malloc_slow(bytes, kind) : GC_malloc(bytes);
}

EXPORT void *GC_malloc_explicitly_typed(size_t bytes, GC_word descriptor)
{
	struct gca_cursor *cursor = NULL;

	if (likely(descriptor_is_typed(descriptor)))
		cursor = malloc_cursor(
			bytes, descriptor_kind(descriptor)->cache.array_key);
	return likely(cursor) ? cursor_take(cursor) :
				typed_slow(bytes, descriptor, 0);
}

SYNONYM(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

EXPORT void *GC_calloc_explicitly_typed(size_t count, size_t each,
					GC_word descriptor)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, each, &bytes))
		return malloc_failed(SIZE_MAX);
	return typed_slow(bytes, descriptor, count > 1 ? each : 0);
}
