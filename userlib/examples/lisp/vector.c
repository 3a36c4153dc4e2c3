// SPDX-License-Identifier: MIT
/* Vectors, which can grow at the end. */
#include <inttypes.h>

#include "lisp.h"

enum { MIN_GROWTH = 4 };

/*
 * Resizing may move the items, so nothing but this points to them. A thread
 * drops the lock before it fails: another's message may be printing the vector.
 */
struct vector {
	enum kind kind;
	atomic_bool locked;
	size_t length, capacity;
	value *items;
};

GCA_TYPE(vector_type, struct vector, items);

/* The items of a large vector are remapped, not copied. */
static void reserve(struct vector *vector, size_t capacity)
{
	value *items =
		gca_resize(arena, vector->items, &gca_pointers, capacity);

	if (!items)
		unlock(&vector->locked);
	vector->items = allocated(items);
	vector->capacity = capacity;
}

static struct vector *lock_vector(value v)
{
	struct vector *vector = as(VECTOR, v);

	lock(&vector->locked);
	return vector;
}

static value *item_at(struct vector *vector, int64_t index)
{
	if (index < 0 || (size_t)index >= vector->length) {
		unlock(&vector->locked);
		fail("index out of range: %" PRId64, index);
	}
	return &vector->items[index];
}

size_t vector_length(value v)
{
	struct vector *vector = lock_vector(v);
	size_t length = vector->length;

	unlock(&vector->locked);
	return length;
}

value vector_get(value v, int64_t index)
{
	struct vector *vector = lock_vector(v);
	value item = *item_at(vector, index);

	unlock(&vector->locked);
	return item;
}

/* (make-vector [length [item]]) */
DEFINE_BUILTIN(make_vector)
{
	struct vector *vector = allocated(gca_new(arena, &vector_type));
	int64_t length = count ? as_integer(arguments[0]) : 0;

	if (length < 0)
		fail_on(arguments[0], "negative length");
	vector->kind = VECTOR;
	if (length)
		reserve(vector, length);
	while (vector->length < vector->capacity)
		vector->items[vector->length++] = count > 1 ? arguments[1] :
							      NIL;
	return (value)vector;
}

DEFINE_BUILTIN(get_length)
{
	return from_integer((int64_t)vector_length(arguments[0]));
}

DEFINE_BUILTIN(get_item)
{
	return vector_get(arguments[0], as_integer(arguments[1]));
}

DEFINE_BUILTIN(set_item)
{
	int64_t index = as_integer(arguments[1]);
	struct vector *vector = lock_vector(arguments[0]);

	*item_at(vector, index) = arguments[2];
	unlock(&vector->locked);
	return arguments[2];
}

DEFINE_BUILTIN(push_item)
{
	struct vector *vector = lock_vector(arguments[0]);

	if (vector->length == vector->capacity)
		reserve(vector, 2 * vector->capacity + MIN_GROWTH);
	vector->items[vector->length++] = arguments[1];
	unlock(&vector->locked);
	return arguments[1];
}

const struct builtin vector_builtins[] = {
	{ BUILTIN, "make-vector", 0, 2, make_vector },
	{ BUILTIN, "vector-length", 1, 1, get_length },
	{ BUILTIN, "vector-ref", 2, 2, get_item },
	{ BUILTIN, "vector-set!", 3, 3, set_item },
	{ BUILTIN, "vector-push!", 2, 2, push_item },
	{ 0 }
};
