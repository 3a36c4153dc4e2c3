// SPDX-License-Identifier: MIT
#include "libgc/malloc.h"

#include <errno.h>

#include "collector/allocate.h"
#include "libgc/finalization.h"
#include "libgc/log.h"

static void *give_up(size_t bytes)
{
	(void)bytes;
	return NULL;
}

EXPORT GC_oom_func GC_oom_fn = give_up;
EXPORT GC_word GC_non_gc_bytes;

LOCKED_ACCESSORS(GC_oom_func, oom_fn, GC_oom_fn)
ACCESSORS(GC_word, non_gc_bytes, GC_non_gc_bytes)

struct request {
	const struct kind *kind;
	size_t bytes;
};

static void *try_unblocked(void *context)
{
	const struct request *request = context;

	return malloc_try(request->kind, request->bytes);
}

static NOINLINE void *try_in_blocking_region(const struct kind *kind,
					     size_t bytes)
{
	struct request request = { kind, bytes };

	return thread_unblock(try_unblocked, &request);
}

static void *take(struct mutator *mutator, const struct kind *kind,
		  size_t bytes)
{
	size_t key = kind->cache.array_key + layout_size_class(bytes);
	struct gca_cursor *cursor;

	if (bytes > mutator->arena->limit_bytes)
		return NULL;
	if (bytes > MAX_SMALL_BYTES)
		return allocate_large(mutator, key, bytes, NULL);
	cursor = gca_cursor_ready(mutator->arena, key);
	return cursor ? cursor_take(cursor) : allocate_small(mutator, key);
}

void *malloc_try(const struct kind *kind, size_t bytes)
{
	struct mutator *mutator;
	struct object object;
	void *result;

	if (unlikely(this_thread.in_blocking_region))
		return try_in_blocking_region(kind, bytes);
	finalization_attend();
	mutator = mutator_get(front.arena);
	result = mutator ? take(mutator, kind, bytes) : NULL;
	if (kind_is_immortal(kind) && front_find(result, &object))
		malloc_count_immortal(
			(ptrdiff_t)block_object_size(object.block));
	return result;
}

/* No lock is held and no frame has anything to undo, so the handler may throw. */
void *malloc_failed(size_t bytes)
{
	log_warning("gcarena: no memory for %lu bytes\n", bytes);
	errno = ENOMEM;
	return GC_get_oom_fn()(bytes);
}

NOINLINE void *malloc_slow(size_t bytes, const struct kind *kind)
{
	void *result = malloc_try(kind, malloc_padded(bytes));

	return likely(result) ? result : malloc_failed(bytes);
}

static NOINLINE void *numbered_slow(size_t bytes, int number)
{
	return malloc_slow(bytes, kind_numbered(number));
}

static NOINLINE void *numbered_in_block(size_t bytes, int number)
{
	size_t last_byte = bytes + front.extra_bytes - 1;
	void *object = NULL;

	if (last_byte < GCA_INLINE_BYTES && (unsigned int)number < MAX_KINDS &&
	    kind_keys[number] && gca_cursor_cache.arena == front.arena)
		object = allocate_in_block(this_thread.cached,
					   kind_keys[number] +
						   last_byte / GCA_CLASS_STEP);
	return likely(object) ? object : numbered_slow(bytes, number);
}

ALWAYS_INLINE void *numbered_fast(size_t bytes, int number)
{
	struct gca_cursor *cursor =
		likely((unsigned int)number < MAX_KINDS) ?
			malloc_cursor(bytes, kind_keys[number]) :
			NULL;

	return likely(cursor) ? cursor_take(cursor) :
				numbered_in_block(bytes, number);
}

EXPORT void *GC_malloc(size_t bytes)
{
	return numbered_fast(bytes, KIND_NORMAL);
}

SYNONYM(GC_malloc_ignore_off_page, GC_malloc);
SYNONYM(GC_malloc_stubborn, GC_malloc);

EXPORT void *GC_malloc_atomic(size_t bytes)
{
	return numbered_fast(bytes, KIND_ATOMIC);
}

SYNONYM(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);

EXPORT void *GC_malloc_kind(size_t bytes, int number)
{
	return numbered_fast(bytes, number);
}

SYNONYM(GC_malloc_kind_global, GC_malloc_kind);
SYNONYM(GC_generic_malloc, GC_malloc_kind);
SYNONYM(GC_generic_malloc_ignore_off_page, GC_malloc_kind);
SYNONYM(GC_generic_malloc_uncollectable, GC_malloc_kind);
SYNONYM(GC_generic_or_special_malloc, GC_malloc_kind);

EXPORT void *GC_malloc_uncollectable(size_t bytes)
{
	return numbered_slow(bytes, KIND_UNCOLLECTABLE);
}

EXPORT void *GC_malloc_atomic_uncollectable(size_t bytes)
{
	return numbered_slow(bytes, KIND_ATOMIC_UNCOLLECTABLE);
}

/* The caller has added any extra byte, and sees to a failure. */
EXPORT void GC_generic_malloc_many(size_t bytes, int number, void **list)
{
	const struct kind *kind = kind_numbered(number);
	struct mutator *mutator;

	if (bytes > MAX_SMALL_BYTES || kind_is_immortal(kind) ||
	    this_thread.in_blocking_region) {
		void **only = malloc_try(kind, bytes);

		if (only)
			*only = NULL;
		*list = only;
		return;
	}
	finalization_attend();
	mutator = mutator_get(front.arena);
	if (!mutator ||
	    !allocate_list(mutator,
			   kind->cache.array_key + layout_size_class(bytes),
			   list))
		*list = NULL;
}

EXPORT void *GC_malloc_many(size_t bytes)
{
	void *list = NULL;

	front_arena();
	GC_generic_malloc_many(malloc_padded(bytes), KIND_NORMAL, &list);
	return likely(list) ? list : malloc_failed(bytes);
}

/* Blocks start on pages, and a size class divides by whatever its request does. */
EXPORT void *GC_memalign(size_t alignment, size_t bytes)
{
	const struct kind *kind = kind_numbered(KIND_NORMAL);
	size_t unit = (size_t)1
		      << log2_ceiling(min_size(alignment, PAGE_BYTES));
	size_t padded = align_up(max_size(malloc_padded(bytes), 1), unit);
	void *result = alignment <= PAGE_BYTES ? malloc_try(kind, padded) :
						 NULL;

	return result ? result : malloc_failed(bytes);
}

EXPORT int GC_posix_memalign(void **result, size_t alignment, size_t bytes)
{
	void *object;

	if (alignment < WORD_BYTES || alignment & (alignment - 1))
		return EINVAL;
	object = GC_memalign(alignment, bytes);
	if (!object)
		return ENOMEM;
	*result = object;
	return 0;
}

EXPORT char *GC_strndup(const char *text, size_t most)
{
	size_t length = strnlen(text, most);

	return malloc_fill_string(GC_malloc_atomic(length + 1), text, length);
}

EXPORT char *GC_strdup(const char *text)
{
	return text ? GC_strndup(text, PTRDIFF_MAX) : NULL;
}
