// SPDX-License-Identifier: MIT
/*
 * Runs compiled trees. Frames are heap objects, so a closure just points to one
 * and a tail call just drops one. Stores to them need no barrier.
 */
#include "lisp.h"

struct frame {
	struct frame *outer;
	value slots[];
};

struct closure {
	enum kind kind;
	const struct node *lambda;
	struct frame *frame;
};

GCA_TYPE(frame_type, struct frame, outer, GCA_TAIL(slots));
GCA_TYPE(closure_type, struct closure, lambda, frame);

static value eval_compound(const struct node *node, struct frame *frame);

static inline value *place_of(const struct node *variable, struct frame *frame)
{
	if (variable->operation == OP_GLOBAL)
		return &((struct symbol *)object_of(variable->datum))->global;
	for (int depth = variable->depth; depth; depth--)
		frame = frame->outer;
	return &frame->slots[variable->index];
}

static inline value eval_variable(const struct node *node, struct frame *frame)
{
	/* Acquire: another thread may have made the object and stored it here. */
	value v = __atomic_load_n(place_of(node, frame), __ATOMIC_ACQUIRE);

	if (v == UNBOUND)
		fail_on(node->datum, "unbound name");
	return v;
}

/* Most operands are leaves, which this evaluates without a call. */
static inline __attribute__((always_inline)) value eval(const struct node *node,
							struct frame *frame)
{
	if (node->operation == OP_CONSTANT)
		return node->datum;
	if (node->operation == OP_LOCAL || node->operation == OP_GLOBAL)
		return eval_variable(node, frame);
	return eval_compound(node, frame);
}

static value assign(const struct node *node, struct frame *frame)
{
	value v = eval(node->children[1], frame);

	if (node->operation == OP_SET)
		eval_variable(node->children[0], frame);
	/* Release: the object is complete before another thread finds it. */
	__atomic_store_n(place_of(node->children[0], frame), v,
			 __ATOMIC_RELEASE);
	return v;
}

static value closure_new(const struct node *lambda, struct frame *frame)
{
	struct closure *closure = allocated(gca_new(arena, &closure_type));

	*closure = (struct closure){ CLOSURE, lambda, frame };
	return (value)closure;
}

/* The caller fills in the first @count slots. */
static inline struct frame *frame_new(const struct closure *closure, int count)
{
	const struct node *lambda = closure->lambda;
	struct frame *frame;

	if (count != lambda->parameters)
		fail("wrong number of arguments: %d for a procedure of %d",
		     count, lambda->parameters);
	frame = allocated(gca_new_array(arena, &frame_type, lambda->slots));
	frame->outer = closure->frame;
	for (int i = count; i < lambda->slots; i++)
		frame->slots[i] = UNBOUND;
	return frame;
}

static value call_builtin(const struct builtin *builtin,
			  struct node *const *operands, int count,
			  struct frame *frame)
{
	value arguments[count + 1];

	if (count < builtin->min_count || count > builtin->max_count)
		fail("wrong number of arguments: %d for %s", count,
		     builtin->name);
	for (int i = 0; i < count; i++)
		arguments[i] = eval(operands[i], frame);
	return builtin->call(arguments, count);
}

/* Goes round its loop for whatever is in tail position. */
static value eval_compound(const struct node *node, struct frame *frame)
{
	check_stack();
	for (;;) {
		struct node *const *children = node->children;
		const struct closure *closure;
		int last = node->count - 1;
		struct frame *callee;
		value v;

		switch (node->operation) {
		case OP_CONSTANT:
			return node->datum;
		case OP_LOCAL:
		case OP_GLOBAL:
			return eval_variable(node, frame);
		case OP_SET:
		case OP_DEFINE:
			return assign(node, frame);
		case OP_LAMBDA:
			return closure_new(node, frame);
		case OP_IF:
			v = eval(children[0], frame);
			node = children[v != FALSE ? 1 : 2];
			break;
		case OP_OR:
		case OP_SEQUENCE:
			for (int i = 0; i < last; i++) {
				v = eval(children[i], frame);
				if (node->operation == OP_OR && v != FALSE)
					return v;
			}
			node = children[last];
			break;
		case OP_CALL:
			v = eval(children[0], frame);
			if (has_kind(v, BUILTIN))
				return call_builtin(object_of(v), children + 1,
						    last, frame);
			closure = as(CLOSURE, v);
			callee = frame_new(closure, last);
			for (int i = 0; i < last; i++)
				callee->slots[i] = eval(children[i + 1], frame);
			node = closure->lambda->children[0];
			frame = callee;
			break;
		}
	}
}

value eval_toplevel(const struct node *node)
{
	return eval(node, NULL);
}

value call_without_arguments(value procedure)
{
	const struct closure *closure;

	if (has_kind(procedure, BUILTIN))
		return call_builtin(object_of(procedure), NULL, 0, NULL);
	closure = as(CLOSURE, procedure);
	return eval(closure->lambda->children[0], frame_new(closure, 0));
}
