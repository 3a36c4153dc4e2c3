// SPDX-License-Identifier: MIT
#include "libgc/debug.h"

#include "libgc/inspect.h"
#include "libgc/log.h"
#include "libgc/malloc.h"

#define GUARD_BYTE 0xfd
/* At least a word of them is left once the size is rounded up. */
#define LEAST_GUARD_BYTES (2 * WORD_BYTES - 1)

/*
 * It ends the slot, and guard bytes fill the gap before it. With no header, a
 * debugging object is like any other to the calls that do not care.
 */
struct origin {
	const char *file;
	size_t line, bytes;
	uintptr_t seal; /* zero until the rest is written */
};

EXPORT const size_t GC_debug_header_size;
EXPORT int GC_find_leak;

ACCESSORS(int, find_leak, GC_find_leak)

static bool in_use; /* relaxed: a stop orders it */

EXPORT size_t GC_get_debug_header_size(void)
{
	return 0;
}

static struct origin *origin_of(const struct object *object)
{
	return (struct origin *)(object->start +
				 block_object_size(object->block)) -
	       1;
}

static uintptr_t seal_of(const struct origin *origin)
{
	return ~((uintptr_t)origin->file ^ origin->line << 32 ^ origin->bytes);
}

static bool is_sealed(const struct object *object)
{
	return kind_of(object)->guarded &&
	       origin_of(object)->seal == seal_of(origin_of(object));
}

/* As under libgc, a client may use the whole of its last word. */
static uint8_t *guard_start(const struct object *object, size_t bytes)
{
	return (uint8_t *)object->start + align_up(bytes, WORD_BYTES);
}

static void guard(const struct object *object, size_t bytes, const char *file,
		  int line)
{
	struct origin *origin = origin_of(object);
	uint8_t *end = guard_start(object, bytes);

	memset(end, GUARD_BYTE, (size_t)((uint8_t *)origin - end));
	origin->file = file;
	origin->line = (size_t)line;
	origin->bytes = bytes;
	/* Release: a collection may stop this thread anywhere, and look. */
	__atomic_store_n(&origin->seal, seal_of(origin), __ATOMIC_RELEASE);
}

static void describe(const struct object *object, const char *trouble)
{
	const struct kind *kind = kind_numbered(kind_of(object)->number);
	const struct origin *origin = origin_of(object);
	char type[GC_TYPE_DESCR_LEN + 1] = "object";

	if (kind->describe)
		kind->describe((void *)object->start, type);
	if (is_sealed(object))
		log_line("%s %s at %#lx: %zu bytes from %s:%zu", trouble, type,
			 object->start, origin->bytes,
			 origin->file ? origin->file : "?", origin->line);
	else
		log_line("%s %s at %#lx: at most %zu bytes", trouble, type,
			 object->start, block_object_size(object->block));
}

static bool is_overrun(const struct object *object)
{
	const struct origin *origin = origin_of(object);

	if (!kind_of(object)->guarded || !origin->seal)
		return false;
	if (!is_sealed(object))
		return true;
	for (const uint8_t *at = guard_start(object, origin->bytes);
	     at < (const uint8_t *)origin; at++) {
		if (*at != GUARD_BYTE)
			return true;
	}
	return false;
}

/* Breaking the seal has it reported only once. */
static bool check_guard(const struct object *object)
{
	if (!is_overrun(object))
		return false;
	describe(object, "overrun");
	origin_of(object)->seal = 0;
	return true;
}

static void inspect(void *context, const struct object *object)
{
	bool *found = context;

	*found |= check_guard(object);
	if (GC_find_leak && !inspect_is_marked(object) &&
	    kind_of(object)->number != KIND_OWN) {
		describe(object, "leaked");
		*found = true;
	}
}

/* A leak is reported by the collection that frees it, which may be a minor one. */
void debug_inspect_heap(const struct cycle *cycle)
{
	bool found = false;

	if (GC_find_leak ||
	    (cycle->full && __atomic_load_n(&in_use, __ATOMIC_RELAXED)))
		inspect_objects(inspect, &found);
	if (found && log_options.abort_on_leak)
		log_fatal("GC_ABORT_ON_LEAK is set");
}

static void *allocate_guarded(struct kind *kind, size_t bytes, const char *file,
			      int line)
{
	size_t padded =
		malloc_padded(min_size(bytes, ADDRESS_MASK) +
			      LEAST_GUARD_BYTES + sizeof(struct origin));
	const struct kind *twin = kind_guarded(kind);
	void *result = twin ? malloc_try(twin, padded) : NULL;
	struct object object;

	if (!front_find(result, &object))
		return malloc_failed(bytes);
	__atomic_store_n(&in_use, true, __ATOMIC_RELAXED);
	guard(&object, bytes, file, line);
	return result;
}

EXPORT void *GC_debug_generic_or_special_malloc(size_t bytes, int number,
						const char *file, int line)
{
	return allocate_guarded(kind_numbered(number), bytes, file, line);
}

EXPORT void *GC_debug_malloc(size_t bytes, const char *file, int line)
{
	return allocate_guarded(kind_numbered(KIND_NORMAL), bytes, file, line);
}

EXPORT void *GC_debug_malloc_atomic(size_t bytes, const char *file, int line)
{
	return allocate_guarded(kind_numbered(KIND_ATOMIC), bytes, file, line);
}

EXPORT void *GC_debug_malloc_uncollectable(size_t bytes, const char *file,
					   int line)
{
	return allocate_guarded(kind_numbered(KIND_UNCOLLECTABLE), bytes, file,
				line);
}

EXPORT void *GC_debug_malloc_atomic_uncollectable(size_t bytes,
						  const char *file, int line)
{
	return allocate_guarded(kind_numbered(KIND_ATOMIC_UNCOLLECTABLE), bytes,
				file, line);
}

SYNONYM(GC_debug_malloc_stubborn, GC_debug_malloc);
SYNONYM(GC_debug_malloc_ignore_off_page, GC_debug_malloc);
SYNONYM(GC_debug_malloc_atomic_ignore_off_page, GC_debug_malloc_atomic);

EXPORT void *GC_debug_malloc_replacement(size_t bytes)
{
	return GC_debug_malloc(bytes, NULL, 0);
}

EXPORT char *GC_debug_strndup(const char *text, size_t most, const char *file,
			      int line)
{
	size_t length = strnlen(text, most);

	return malloc_fill_string(
		GC_debug_malloc_atomic(length + 1, file, line), text, length);
}

EXPORT char *GC_debug_strdup(const char *text, const char *file, int line)
{
	return text ? GC_debug_strndup(text, PTRDIFF_MAX, file, line) : NULL;
}

static struct object find_start(void *pointer, const char *caller)
{
	struct object object;

	if (!front_find(pointer, &object) || object.start != (uintptr_t)pointer)
		log_fatal("%s: no object starts at %p", caller, pointer);
	return object;
}

EXPORT void GC_debug_free(void *pointer)
{
	struct object object;

	if (!pointer)
		return;
	object = find_start(pointer, __func__);
	check_guard(&object);
	GC_free(pointer);
}

EXPORT void *GC_debug_realloc(void *pointer, size_t bytes, const char *file,
			      int line)
{
	void *resized = NULL;
	struct object object;

	if (!pointer)
		return GC_debug_malloc(bytes, file, line);
	object = find_start(pointer, __func__);
	if (bytes) {
		size_t size = is_sealed(&object) ?
				      origin_of(&object)->bytes :
				      block_object_size(object.block);

		resized = allocate_guarded(kind_of(&object), bytes, file, line);
		if (!resized)
			return NULL;
		memcpy(resized, pointer, min_size(size, bytes));
	}
	GC_debug_free(pointer);
	return resized;
}

EXPORT void *GC_debug_realloc_replacement(void *pointer, size_t bytes)
{
	return GC_debug_realloc(pointer, bytes, NULL, 0);
}
