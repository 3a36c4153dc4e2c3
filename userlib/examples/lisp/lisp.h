/* SPDX-License-Identifier: MIT */
/* The parts of the interpreter: text is read, compiled to a tree, evaluated. */
#ifndef LISP_H
#define LISP_H

#include <stdio.h>

#include "value.h"

#define UNUSED __attribute__((unused))

/* A builtin's arguments lie on the C stack, so their number has a limit. */
enum { MAX_ARGUMENTS = 255 };

/* reader.c */

struct reader {
	FILE *file;
	const char *path;
	long line;
};

/* Returns false at the end of the file. */
bool read_form(struct reader *reader, value *form);

/* printer.c */

void print(FILE *file, value v);

/* For messages: quotes strings, and cuts large values short. */
void print_briefly(FILE *file, value v);

/* compiler.c, syntax.c */

enum operation {
	OP_CONSTANT, /* datum */
	OP_LOCAL, /* slot index of the frame depth steps out; datum names it */
	OP_GLOBAL, /* datum is the symbol */
	OP_SET, /* children: a local or global, and its new value */
	OP_DEFINE, /* likewise, but it may be unbound */
	OP_IF, /* children: test, consequent, alternative */
	OP_OR,
	OP_SEQUENCE,
	OP_LAMBDA, /* the child is the body */
	OP_CALL /* children: procedure, arguments */
};

struct node {
	enum operation operation;
	int count; /* of children */
	union {
		struct {
			int depth, index;
		};
		struct {
			int parameters, slots;
		};
	};
	value datum;
	struct node *children[];
};

struct scope;

/* A special form has either a compiler or a rewriting into simpler forms. */
struct keyword {
	const char *name;
	size_t min_operands, max_operands;
	struct node *(*compile)(value operands, struct scope *scope);
	value (*rewrite)(value operands);
};

/* Each of these tables ends with a null name. */
extern const struct keyword core_keywords[], derived_keywords[];

struct node *compile_toplevel(value form);

/* eval.c */

value eval_toplevel(const struct node *node);
value call_without_arguments(value procedure);

/* error.c */

extern __thread uintptr_t stack_limit;

/* Each thread calls this first. */
void stack_limit_set(void);

/* Each function that recurses calls this. */
static inline void check_stack(void)
{
	if ((uintptr_t)__builtin_frame_address(0) < stack_limit)
		fail("recursion too deep");
}

/* thread.c. A lock guards each vector and table, which threads may share. */

void lock_contended(atomic_bool *locked);

static inline void lock(atomic_bool *locked)
{
	/* Acquire: sees what the last holder wrote. */
	if (atomic_exchange_explicit(locked, true, memory_order_acquire))
		lock_contended(locked);
}

static inline void unlock(atomic_bool *locked)
{
	/* Release: hands the holder's writes to the next. */
	atomic_store_explicit(locked, false, memory_order_release);
}

/* vector.c */

size_t vector_length(value vector);
value vector_get(value vector, int64_t index);

/* Built-in procedures. Each table ends with a null name. */

#define DEFINE_BUILTIN(name) \
	static value name(UNUSED const value *arguments, UNUSED int count)

extern const struct builtin number_builtins[], data_builtins[],
	vector_builtins[], table_builtins[], thread_builtins[];

#endif /* LISP_H */
