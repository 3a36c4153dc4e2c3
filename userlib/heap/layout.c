// SPDX-License-Identifier: MIT
#include "heap/layout.h"

#include <errno.h>
#include <string.h>

#include "base/pool.h"

#define MAX_NAME_BYTES 128

_Static_assert(GCA_KEY_BYTES - GCA_KEY_POINTERS - LARGE_CLASS == 1,
	       "the inline keys follow the size classes");

static struct gca_type_cache pointers_cache, bytes_cache, string_cache;
static const struct gca_field pointer_fields[] = {
	{ .name = "element", .kind = GCA_FIELD_VALUE, .size = WORD_BYTES },
	{ 0 }
};

const gca_type gca_pointers = { "pointer array", WORD_BYTES, WORD_BYTES,
				pointer_fields, .cache = &pointers_cache };
const gca_type gca_bytes = { "byte array", 1, 1, &pointer_fields[1],
			     .cache = &bytes_cache };
const gca_type gca_string = { "string",
			      1,
			      1,
			      &pointer_fields[1],
			      .cache = &string_cache,
			      .flags = GCA_IMMUTABLE };

pthread_mutex_t layout_lock = SHORT_LOCK_INITIALIZER;
static struct key_meaning *meanings;
static size_t key_count = 1, key_capacity;

static const struct gca_field *tail_of(const gca_type *type)
{
	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		if (field->kind == GCA_FIELD_TAIL)
			return field;
	}
	return NULL;
}

/* The declared pointer that a WITHIN field follows, or NULL. */
static const struct gca_field *base_of(const gca_type *type,
				       const struct gca_field *within)
{
	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		if ((field->kind == GCA_FIELD_VALUE ||
		     field->kind == GCA_FIELD_RAW) &&
		    within->base - field->offset < field->size &&
		    within->base % WORD_BYTES == 0)
			return field;
	}
	return NULL;
}

/* An ephemeron is two single words, and nothing else may declare its key. */
static bool ephemeron_valid(const gca_type *type, const struct gca_field *value)
{
	const struct gca_field *tail = tail_of(type);

	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		if (field != tail &&
		    (value->base - field->offset < field->size ||
		     (field != value && field->kind == GCA_FIELD_EPHEMERON &&
		      field->base == value->base)))
			return false;
	}
	return value->size == WORD_BYTES && value->base % WORD_BYTES == 0 &&
	       value->base < (tail ? tail->offset : type->size);
}

static size_t unit_of(const struct gca_field *field)
{
	return field->kind == GCA_FIELD_RESOURCE ? sizeof(gca_resource) :
						   WORD_BYTES;
}

static bool pointer_field_valid(const gca_type *type,
				const struct gca_field *field)
{
	return field->kind < GCA_FIELD_TAIL && field->size &&
	       (field->offset | field->size | type->size) % unit_of(field) ==
		       0 &&
	       field->offset < type->size &&
	       field->size <= type->size - field->offset &&
	       (field->kind != GCA_FIELD_WITHIN || base_of(type, field)) &&
	       (field->kind != GCA_FIELD_EPHEMERON ||
		ephemeron_valid(type, field));
}

/* Checks all but the tail. */
static bool struct_valid(const gca_type *type)
{
	const struct gca_field *tail;

	if (!type->fields || type->size > UINT32_MAX || !type->alignment ||
	    type->alignment > PAGE_BYTES ||
	    (type->alignment & (type->alignment - 1)) ||
	    type->size % type->alignment)
		return false;
	tail = tail_of(type);
	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		if (field == tail)
			continue;
		if (!pointer_field_valid(type, field) ||
		    (tail && field->offset + field->size > tail->offset))
			return false;
	}
	return type->size || tail;
}

static bool has_pointers(const gca_type *type)
{
	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		if (field->kind != GCA_FIELD_TAIL ||
		    (field->element && field->element->fields &&
		     field->element->fields->kind))
			return true;
	}
	return type->trace;
}

static bool type_valid(const gca_type *type)
{
	const struct gca_field *tail;

	if (!struct_valid(type))
		return false;
	tail = tail_of(type);
	if (type->flags & ~(GCA_HEAP_ONLY | GCA_IMMUTABLE | TYPE_IMMORTAL |
			    TYPE_UNCLEARED) ||
	    (type->flags & (GCA_IMMUTABLE | TYPE_UNCLEARED) &&
	     has_pointers(type)))
		return false;
	if (!tail)
		return true;
	if (!tail->size || tail->size > UINT32_MAX || tail->offset > type->size)
		return false;
	return !tail->element ||
	       (struct_valid(tail->element) && !tail_of(tail->element) &&
		!tail->element->trace && tail->element->size == tail->size &&
		(!tail->element->fields->kind ||
		 tail->offset % (tail->size % WORD_BYTES ?
					 sizeof(gca_resource) :
					 WORD_BYTES) ==
			 0));
}

/* Names are copied, since the type may belong to a library that is unloaded. */
static const char *copy_name(const char *name)
{
	size_t length = name ? strnlen(name, MAX_NAME_BYTES) : 0;
	char *copy = length ? pool_alloc(length + 1) : NULL;

	return copy ? memcpy(copy, name, length) : "(unnamed)";
}

static bool copy_record(struct layout *layout, struct record *record,
			const gca_type *type)
{
	size_t count = 0;
	struct field *fields;

	for (const struct gca_field *field = type->fields; field->kind; field++)
		count += field->kind != GCA_FIELD_TAIL;
	fields = pool_alloc(count * sizeof(*fields));
	if (!fields)
		return false;
	*record = (struct record){ type->size, count, 0, fields };

	for (const struct gca_field *field = type->fields; field->kind;
	     field++) {
		bool within = field->kind == GCA_FIELD_WITHIN;
		bool coupled = within || field->kind == GCA_FIELD_EPHEMERON ||
			       field->kind == GCA_FIELD_RESOURCE;

		if (field->kind == GCA_FIELD_TAIL)
			continue;
		fields[coupled ? record->coupled_count++ : --count] =
			(struct field){
				.name = copy_name(field->name),
				.kind = field->kind,
				.offset = field->offset,
				.count = field->size / unit_of(field),
				.base = field->base,
				.base_kind =
					within ? base_of(type, field)->kind :
						 field->kind,
			};
		layout->has_within |= within;
		layout->has_resources |= field->kind == GCA_FIELD_RESOURCE;
		layout->irregular |= within || field->kind == GCA_FIELD_END;
	}
	return true;
}

static const struct layout *make_layout(const gca_type *type, bool array)
{
	const struct gca_field *tail = tail_of(type);
	struct layout *layout = pool_alloc(sizeof(*layout));

	if (!layout ||
	    !copy_record(layout,
			 array && !tail ? &layout->element : &layout->head,
			 type))
		return NULL;
	layout->name = copy_name(type->name);
	layout->origin = type;
	layout->site = (uintptr_t)type->cache;
	layout->trace = type->trace;
	layout->flags = type->flags;
	layout->alignment = max_size(type->alignment, WORD_BYTES);
	if (tail) {
		layout->tail_offset = tail->offset;
		layout->element.size = tail->size;
		if (tail->element &&
		    !copy_record(layout, &layout->element, tail->element))
			return NULL;
	}
	return layout;
}

static size_t class_bytes(size_t class)
{
	size_t step = class - INLINE_CLASSES;

	if (class < INLINE_CLASSES)
		return (class + 1) * GCA_CLASS_STEP;
	return (CLASSES_PER_DOUBLING + 1 + step % CLASSES_PER_DOUBLING) *
		       (GCA_INLINE_BYTES / CLASSES_PER_DOUBLING)
	       << step / CLASSES_PER_DOUBLING;
}

static bool reserve_keys(size_t count)
{
	return key_count + count <= UINT32_MAX &&
	       pool_reserve(&meanings, &key_capacity, key_count + count,
			    sizeof(*meanings));
}

static int assign_keys(const gca_type *type, bool array, uint32_t *key)
{
	size_t count = array ? LARGE_CLASS + 1 : 1;
	const struct layout *layout;

	if (!type_valid(type))
		return EINVAL;
	layout = reserve_keys(count) ? make_layout(type, array) : NULL;
	if (!layout)
		return ENOMEM;
	for (size_t class = 0; class < count; class ++) {
		size_t bytes = align_up(array ? class_bytes(class) : type->size,
					layout->alignment);

		meanings[key_count + class] = (struct key_meaning){
			layout, bytes > MAX_SMALL_BYTES ?
					0 :
					max_size(bytes, MIN_OBJECT_BYTES)
		};
	}
	if (array) {
		type->cache->head_size = (uint32_t)layout->head.size;
		type->cache->element_size = (uint32_t)layout->element.size;
	}
	/* Release: whoever sees the key sees the sizes. */
	__atomic_store_n(key, (uint32_t)key_count, __ATOMIC_RELEASE);
	key_count += count;
	return 0;
}

int layout_register(const gca_type *type, bool array)
{
	uint32_t *key = array ? &type->cache->array_key :
				&type->cache->single_key;
	int error;

	pthread_mutex_lock(&layout_lock);
	error = *key ? 0 : assign_keys(type, array, key);
	pthread_mutex_unlock(&layout_lock);
	return error;
}

int layout_init(void)
{
	int error = layout_register(&gca_pointers, true);

	return error ? error : layout_register(&gca_bytes, true);
}

struct key_meaning layout_of_key(size_t key)
{
	struct key_meaning meaning;

	pthread_mutex_lock(&layout_lock);
	meaning = meanings[key];
	pthread_mutex_unlock(&layout_lock);
	return meaning;
}
