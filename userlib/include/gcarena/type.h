/* SPDX-License-Identifier: MIT */
/* Describing where a struct holds pointers. Include <gcarena.h>, not this. */
#ifndef GCARENA_TYPE_H
#define GCARENA_TYPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum gca_field_kind {
	GCA_FIELD_VALUE = 1,
	GCA_FIELD_RAW,
	GCA_FIELD_END,
	GCA_FIELD_WITHIN,
	GCA_FIELD_WEAK,
	GCA_FIELD_EPHEMERON,
	GCA_FIELD_RESOURCE,
	GCA_FIELD_TAIL
};

/* A handle for an outside resource, or zero. Copies may share it. */
typedef uint32_t gca_resource;

/* GCA_TYPE fills these. A runtime may, too: the first allocation copies them. */
struct gca_field {
	const char *name;
	enum gca_field_kind kind;
	size_t offset;
	size_t size; /* of the field, or of one element of a tail */
	size_t base; /* offset of what a WITHIN follows, or an EPHEMERON's key */
	const struct gca_type *element; /* TAIL: its type, or NULL for data */
};

/* Zero at first; the library notes here how to allocate the type inline. */
struct gca_type_cache {
	uint32_t single_key, array_key;
	uint32_t head_size, element_size;
};

typedef struct gca_tracer gca_tracer;

/*
 * Passes each slot of @object that may hold a pointer to gca_trace(). It runs
 * while the program is stopped, on any thread and on several at once, and must
 * not wait, or call malloc or anything else of the library. A new object is all
 * zero. @size is at least what was asked for.
 */
typedef void gca_trace_function(gca_tracer *tracer, void *object, size_t size);

/* Keeps alive what *@slot refers to, and updates it. Only then may it be followed. */
void gca_trace(gca_tracer *tracer, void *slot);

/* All slots lie in the object, so it is traced again only once it is written. */
#define GCA_HEAP_ONLY 1U
/* Without pointers, and never changed once shared: it has no compartment. */
#define GCA_IMMUTABLE 2U

typedef struct gca_type {
	const char *name;
	size_t size;
	size_t alignment;
	const struct gca_field *fields; /* ends with a zero kind */
	struct gca_type_cache *cache;
	gca_trace_function *trace; /* finds the pointers that are not fields */
	unsigned int flags;
} gca_type;

/* The element types of gca_new_pointers() and gca_new_bytes(). */
extern const gca_type gca_pointers, gca_bytes;

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/*
 * GCA_TYPE(name, struct type, fields...) defines a gca_type at file scope. A
 * field, of which there may be 0 to 32, is the name of a pointer, of a value in
 * the arena's encoding or of a fixed array of those; or one of the forms below.
 */
#define GCA_TYPE(name, ...) GCA_TRACED_TYPE(name, NULL, 0, __VA_ARGS__)

/* The same with a gca_trace_function, which may be NULL, and flags. */
#define GCA_TRACED_TYPE(name, trace, flags, ...) \
	GCA_DEFINE(name, trace, flags, GCA_FIRST(__VA_ARGS__, ~), __VA_ARGS__)

/* A plain pointer, whatever the arena's encoding. */
#define GCA_RAW(field) (GCA_AS_RAW, field, ~)

/* A plain pointer that belongs to the byte before it: never an object's start. */
#define GCA_END(field) (GCA_AS_END, field, ~)

/* Anywhere from the start to the end of what field @base points to, or NULL. */
#define GCA_WITHIN(field, base) (GCA_AS_WITHIN, field, base)

/* Keeps nothing alive, and becomes zero when its object is unreachable. */
#define GCA_WEAK(field) (GCA_AS_WEAK, field, ~)

/* Two fields: @key is weak, and @value lasts as long as the key's object. */
#define GCA_EPHEMERON(key, value) (GCA_AS_EPHEMERON, value, key)

/* A gca_resource, or a fixed array of them. */
#define GCA_RESOURCE(field) (GCA_AS_RESOURCE, field, ~)

/* A flexible array: of pointers, of structs of a gca_type, or of plain data. */
#define GCA_TAIL(field) (GCA_AS_TAIL, field, &gca_pointers)
#define GCA_TAIL_OF(field, element_type) (GCA_AS_TAIL, field, &element_type)
#define GCA_TAIL_DATA(field) (GCA_AS_TAIL, field, NULL)

/* The rest is how those expand. */

/* clang-format off */
#define GCA_DEFINE(name, trace, flags, t, ...)					\
	static struct gca_type_cache gca_cache_of_##name;			\
	static const struct gca_field gca_fields_of_##name[] = {		\
		GCA_EACH(__VA_ARGS__)						\
		{ NULL, (enum gca_field_kind)0, 0, 0, 0, NULL }			\
	};									\
	__attribute__((unused)) static const gca_type name = {			\
		GCA_STRING(t), sizeof(t), __alignof__(t),			\
		gca_fields_of_##name, &gca_cache_of_##name, trace, flags	\
	}

/* Fails to compile for a field that is not whole, aligned words. */
#define GCA_WORDS(t, f)								\
	(sizeof(((t *)0)->f) *							\
	 sizeof(char[(sizeof(((t *)0)->f) | offsetof(t, f)) % 8 ? -1 : 1]))
#define GCA_AS(kind, t, f, base)						\
	{ #f, kind, offsetof(t, f), GCA_WORDS(t, f), base, NULL },
#define GCA_AS_RAW(t, f, unused) GCA_AS(GCA_FIELD_RAW, t, f, 0)
#define GCA_AS_END(t, f, unused) GCA_AS(GCA_FIELD_END, t, f, 0)
#define GCA_AS_WITHIN(t, f, base) GCA_AS(GCA_FIELD_WITHIN, t, f, offsetof(t, base))
#define GCA_AS_WEAK(t, f, unused) GCA_AS(GCA_FIELD_WEAK, t, f, 0)
#define GCA_AS_EPHEMERON(t, f, key) GCA_AS(GCA_FIELD_EPHEMERON, t, f, offsetof(t, key))
#define GCA_AS_RESOURCE(t, f, unused)						\
	{ #f, GCA_FIELD_RESOURCE, offsetof(t, f), sizeof(((t *)0)->f), 0, NULL },
#define GCA_AS_TAIL(t, f, element)						\
	{ #f, GCA_FIELD_TAIL, offsetof(t, f), sizeof(((t *)0)->f[0]), 0, element },

/* The forms are parenthesised, which a bare name never is. */
#define GCA_FIELD(t, f) GCA_SECOND(GCA_IF_FORM f, GCA_NAMED, ~)(t, f)
#define GCA_IF_FORM(...) ~, GCA_FORM
#define GCA_NAMED(t, f) GCA_AS(GCA_FIELD_VALUE, t, f, 0)
#define GCA_FORM(t, form) GCA_APPLY(t, GCA_OPEN form)
#define GCA_OPEN(...) __VA_ARGS__
#define GCA_APPLY(...) GCA_APPLY_(__VA_ARGS__)
#define GCA_APPLY_(t, as, f, extra) as(t, f, extra)
#define GCA_FIRST(first, ...) first
#define GCA_SECOND(...) GCA_SECOND_(__VA_ARGS__)
#define GCA_SECOND_(first, second, ...) second
#define GCA_STRING(text) #text

#define GCA_EACH(...)								\
	GCA_PICK(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21,	\
		 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4,	\
		 3, 2, 1, 0, ~)(__VA_ARGS__)
#define GCA_PICK(t, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, u,	\
		 v, w, x, y, z, aa, ab, ac, ad, ae, af, ag, count, ...)		\
	GCA_EACH_##count
#define GCA_EACH_0(t)
#define GCA_EACH_1(t, f) GCA_FIELD(t, f)
#define GCA_EACH_2(t, f, ...) GCA_FIELD(t, f) GCA_EACH_1(t, __VA_ARGS__)
#define GCA_EACH_3(t, f, ...) GCA_FIELD(t, f) GCA_EACH_2(t, __VA_ARGS__)
#define GCA_EACH_4(t, f, ...) GCA_FIELD(t, f) GCA_EACH_3(t, __VA_ARGS__)
#define GCA_EACH_5(t, f, ...) GCA_FIELD(t, f) GCA_EACH_4(t, __VA_ARGS__)
#define GCA_EACH_6(t, f, ...) GCA_FIELD(t, f) GCA_EACH_5(t, __VA_ARGS__)
#define GCA_EACH_7(t, f, ...) GCA_FIELD(t, f) GCA_EACH_6(t, __VA_ARGS__)
#define GCA_EACH_8(t, f, ...) GCA_FIELD(t, f) GCA_EACH_7(t, __VA_ARGS__)
#define GCA_EACH_9(t, f, ...) GCA_FIELD(t, f) GCA_EACH_8(t, __VA_ARGS__)
#define GCA_EACH_10(t, f, ...) GCA_FIELD(t, f) GCA_EACH_9(t, __VA_ARGS__)
#define GCA_EACH_11(t, f, ...) GCA_FIELD(t, f) GCA_EACH_10(t, __VA_ARGS__)
#define GCA_EACH_12(t, f, ...) GCA_FIELD(t, f) GCA_EACH_11(t, __VA_ARGS__)
#define GCA_EACH_13(t, f, ...) GCA_FIELD(t, f) GCA_EACH_12(t, __VA_ARGS__)
#define GCA_EACH_14(t, f, ...) GCA_FIELD(t, f) GCA_EACH_13(t, __VA_ARGS__)
#define GCA_EACH_15(t, f, ...) GCA_FIELD(t, f) GCA_EACH_14(t, __VA_ARGS__)
#define GCA_EACH_16(t, f, ...) GCA_FIELD(t, f) GCA_EACH_15(t, __VA_ARGS__)
#define GCA_EACH_17(t, f, ...) GCA_FIELD(t, f) GCA_EACH_16(t, __VA_ARGS__)
#define GCA_EACH_18(t, f, ...) GCA_FIELD(t, f) GCA_EACH_17(t, __VA_ARGS__)
#define GCA_EACH_19(t, f, ...) GCA_FIELD(t, f) GCA_EACH_18(t, __VA_ARGS__)
#define GCA_EACH_20(t, f, ...) GCA_FIELD(t, f) GCA_EACH_19(t, __VA_ARGS__)
#define GCA_EACH_21(t, f, ...) GCA_FIELD(t, f) GCA_EACH_20(t, __VA_ARGS__)
#define GCA_EACH_22(t, f, ...) GCA_FIELD(t, f) GCA_EACH_21(t, __VA_ARGS__)
#define GCA_EACH_23(t, f, ...) GCA_FIELD(t, f) GCA_EACH_22(t, __VA_ARGS__)
#define GCA_EACH_24(t, f, ...) GCA_FIELD(t, f) GCA_EACH_23(t, __VA_ARGS__)
#define GCA_EACH_25(t, f, ...) GCA_FIELD(t, f) GCA_EACH_24(t, __VA_ARGS__)
#define GCA_EACH_26(t, f, ...) GCA_FIELD(t, f) GCA_EACH_25(t, __VA_ARGS__)
#define GCA_EACH_27(t, f, ...) GCA_FIELD(t, f) GCA_EACH_26(t, __VA_ARGS__)
#define GCA_EACH_28(t, f, ...) GCA_FIELD(t, f) GCA_EACH_27(t, __VA_ARGS__)
#define GCA_EACH_29(t, f, ...) GCA_FIELD(t, f) GCA_EACH_28(t, __VA_ARGS__)
#define GCA_EACH_30(t, f, ...) GCA_FIELD(t, f) GCA_EACH_29(t, __VA_ARGS__)
#define GCA_EACH_31(t, f, ...) GCA_FIELD(t, f) GCA_EACH_30(t, __VA_ARGS__)
#define GCA_EACH_32(t, f, ...) GCA_FIELD(t, f) GCA_EACH_31(t, __VA_ARGS__)
/* clang-format on */

#endif /* GCARENA_TYPE_H */
