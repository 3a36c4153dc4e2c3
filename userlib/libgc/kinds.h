/* SPDX-License-Identifier: MIT */
/* Kinds of object: each is a gca_type that is built at run time and never freed. */
#ifndef LIBGC_KINDS_H
#define LIBGC_KINDS_H

#include "libgc/front.h"

#pragma GCC visibility push(hidden)

/* Clients know the first four numbers. */
enum {
	KIND_ATOMIC,
	KIND_NORMAL,
	KIND_UNCOLLECTABLE,
	KIND_ATOMIC_UNCOLLECTABLE,
	KIND_OWN, /* conservative, and never a leak: not the client's */
	MAX_KINDS = 256
};

/* Where objects hold pointers. All zero is nowhere. */
struct shape {
	size_t words; /* the rest of an object or element is data */
	const uint64_t *bits; /* which of those words; NULL for all */
	size_t stride; /* of an array's elements, or zero */
	/* If not zero, it is interpreted for each object, in place of @words. */
	GC_word descriptor;
	bool adds_size; /* to @descriptor */
};

struct kind {
	struct gca_type_cache cache;
	gca_type type;
	struct shape shape;
	int number; /* a typed kind passes for KIND_NORMAL */
	bool guarded; /* its objects end in a debugging record */
	struct kind *twin; /* the guarded kind of the same shape, once needed */
	struct kind *next; /* typed, with the same hash */
	GC_describe_type_fn describe;
	struct gca_field fields[];
};

/* By number. Zero for the kinds that must take the slow path. */
extern uint32_t kind_keys[MAX_KINDS];

void kinds_init(void);

/* Aborts if there is none. */
struct kind *kind_numbered(int number);

/* The rest return NULL without memory. */

/* The one typed kind of this shape. */
struct kind *kind_typed(struct shape shape);

struct kind *kind_guarded(struct kind *kind);

/* *@bits receives a bitmap, if there is one. */
struct shape shape_of_descriptor(GC_word descriptor, uint64_t *bits);

static inline struct kind *kind_of(const struct object *object)
{
	return (struct kind *)((uintptr_t)object->block->space->layout->origin -
			       offsetof(struct kind, type));
}

static inline bool kind_is_immortal(const struct kind *kind)
{
	return kind->type.flags & TYPE_IMMORTAL;
}

/* A typed kind's descriptor names the last mark procedure, and holds its address. */
#define TYPED_PROCEDURE (GC_MAX_MARK_PROCS - 1)
#define ENVIRONMENT_SHIFT (GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS)
#define TYPED_TAG (TYPED_PROCEDURE << GC_DS_TAG_BITS | GC_DS_PROC)

static inline GC_word kind_descriptor(const struct kind *kind)
{
	return (GC_word)kind << ENVIRONMENT_SHIFT | TYPED_TAG;
}

static inline bool descriptor_is_typed(GC_word descriptor)
{
	return descriptor % (1U << ENVIRONMENT_SHIFT) == TYPED_TAG;
}

static inline struct kind *descriptor_kind(GC_word descriptor)
{
	return (struct kind *)(descriptor >> ENVIRONMENT_SHIFT);
}

#pragma GCC visibility pop

#endif
