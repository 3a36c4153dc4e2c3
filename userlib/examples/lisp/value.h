/* SPDX-License-Identifier: MIT */
/*
 * How Lisp values are represented. A value is one word, told by its low bits:
 *
 *	xx1	an integer of 63 bits
 *	000	an object that starts with its kind; the null pointer is ()
 *	010	a pair, which has no room for a kind
 *	110	a constant
 *
 * The arena has automatic roots, so C locals and statics hold values freely.
 */
#ifndef LISP_VALUE_H
#define LISP_VALUE_H

#include <gcarena.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef uintptr_t value;

enum { TAG_OBJECT = 0, TAG_PAIR = 2, TAG_CONSTANT = 6, TAG_MASK = 7 };

/* For gca_encoding. Plain C pointers have tag 0, so they are followed too. */
#define POINTER_TAGS (1 << TAG_OBJECT | 1 << TAG_PAIR)

#define NIL ((value)0)
#define FALSE ((value)(0 << 3 | TAG_CONSTANT))
#define TRUE ((value)(1 << 3 | TAG_CONSTANT))
/* What a name holds until it is defined. No program sees it. */
#define UNBOUND ((value)(2 << 3 | TAG_CONSTANT))

#define INTEGER_MAX (INT64_MAX / 2)
#define INTEGER_MIN (INT64_MIN / 2)

enum kind { STRING = 1, SYMBOL, CLOSURE, BUILTIN, VECTOR, TABLE, THREAD };

/* Programs cannot change a pair, so every list ends. */
struct pair {
	value car, cdr;
};

struct string {
	enum kind kind;
	size_t length;
	char bytes[];
};

struct symbol {
	enum kind kind;
	const struct keyword *keyword; /* if it names a special form */
	struct string *name;
	value global;
};

/* These are static. The collector ignores addresses outside its arenas. */
struct builtin {
	enum kind kind;
	const char *name;
	int min_count, max_count;
	value (*call)(const value *arguments, int count);
};

extern gca_arena *arena;

static inline bool is_integer(value v)
{
	return v & 1;
}

static inline bool is_pair(value v)
{
	return (v & TAG_MASK) == TAG_PAIR;
}

static inline bool is_object(value v)
{
	return v != NIL && (v & TAG_MASK) == TAG_OBJECT;
}

static inline void *object_of(value v)
{
	return (void *)(v & ~(value)TAG_MASK);
}

static inline enum kind kind_of(value object)
{
	return *(const enum kind *)object_of(object);
}

static inline bool has_kind(value v, enum kind kind)
{
	return is_object(v) && kind_of(v) == kind;
}

static inline value from_bool(bool truth)
{
	return truth ? TRUE : FALSE;
}

static inline value from_integer(int64_t integer)
{
	return (value)integer << 1 | 1;
}

/* error.c: each reports on standard error and ends the program. */

_Noreturn void fail(const char *format, ...)
	__attribute__((format(printf, 1, 2)));
_Noreturn void fail_on(value culprit, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The rest of these check their argument. */

static inline void *allocated(void *object)
{
	if (!object)
		fail("out of memory");
	return object;
}

static inline int64_t as_integer(value v)
{
	if (!is_integer(v))
		fail_on(v, "expected an integer");
	return (int64_t)v >> 1;
}

static inline struct pair *as_pair(value v)
{
	if (!is_pair(v))
		fail_on(v, "expected a pair");
	return object_of(v);
}

static inline value car(value pair)
{
	return as_pair(pair)->car;
}

static inline value cdr(value pair)
{
	return as_pair(pair)->cdr;
}

/* value.c */

const char *kind_name(enum kind kind);
value cons(value first, value rest);
value list_of(const value *items, size_t count);
size_t list_length(value list);
value list_reverse(value list, value tail);

value string_of(const char *bytes, size_t length);

/* Returns the one symbol with @name. Only the main thread may call this. */
struct symbol *symbol_named(const char *name);

static inline void *as(enum kind kind, value v)
{
	if (!has_kind(v, kind))
		fail_on(v, "expected a %s", kind_name(kind));
	return object_of(v);
}

#define LIST(...)                               \
	list_of((const value[]){ __VA_ARGS__ }, \
		sizeof((const value[]){ __VA_ARGS__ }) / sizeof(value))

#endif /* LISP_VALUE_H */
