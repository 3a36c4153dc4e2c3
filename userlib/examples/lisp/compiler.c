// SPDX-License-Identifier: MIT
/* Checks forms, and turns them into trees in which each name has its place. */
#include <limits.h>

#include "lisp.h"

GCA_TYPE(node_type, struct node, datum, GCA_TAIL(children));

/* The names in one procedure's frame. The newest is first and has the last slot. */
struct scope {
	struct scope *outer;
	value names;
	int count;
};

static struct node *compile(value form, struct scope *scope);

static struct node *node_new(enum operation operation, size_t count,
			     value datum)
{
	struct node *node = allocated(gca_new_array(arena, &node_type, count));

	node->operation = operation;
	node->count = (int)count;
	node->datum = datum;
	return node;
}

static struct node *compile_each(enum operation operation, value forms,
				 struct scope *scope)
{
	struct node *node = node_new(operation, list_length(forms), NIL);

	for (int i = 0; forms != NIL; forms = cdr(forms))
		node->children[i++] = compile(car(forms), scope);
	return node;
}

static void check_name(value name)
{
	const struct symbol *symbol = as(SYMBOL, name);

	if (symbol->keyword)
		fail_on(name, "a keyword cannot be a variable");
}

/* Returns -1 if @name has no slot in @scope. */
static int slot_of(value name, const struct scope *scope)
{
	int slot = scope->count - 1;

	for (value rest = scope->names; rest != NIL && car(rest) != name;
	     rest = cdr(rest))
		slot--;
	return slot;
}

static void declare(value name, struct scope *scope)
{
	check_name(name);
	if (slot_of(name, scope) >= 0)
		fail_on(name, "declared twice");
	if (scope->count == MAX_ARGUMENTS)
		fail_on(name, "more than %d names in a procedure",
			MAX_ARGUMENTS);
	scope->names = cons(name, scope->names);
	scope->count++;
}

static struct node *compile_variable(value name, const struct scope *scope)
{
	struct node *node = node_new(OP_GLOBAL, 0, name);

	check_name(name);
	for (; scope; scope = scope->outer, node->depth++) {
		node->index = slot_of(name, scope);
		if (node->index >= 0) {
			node->operation = OP_LOCAL;
			break;
		}
	}
	return node;
}

static const struct keyword *keyword_of(value form)
{
	const struct symbol *head;

	if (!is_pair(form) || !has_kind(car(form), SYMBOL))
		return NULL;
	head = object_of(car(form));
	if (head->keyword) {
		size_t operands = list_length(cdr(form));

		if (operands < head->keyword->min_operands ||
		    operands > head->keyword->max_operands)
			fail_on(form, "malformed %s", head->keyword->name);
	}
	return head->keyword;
}

static struct node *compile_stray_define(value operands,
					 UNUSED struct scope *scope)
{
	fail_on(car(operands), "define outside a body or the top level");
}

/* Returns (name expression) for a definition, and () for any other form. */
static value definition_in(value form)
{
	const struct keyword *keyword = keyword_of(form);
	value target, body;

	if (!keyword || keyword->compile != compile_stray_define)
		return NIL;
	target = car(cdr(form));
	body = cdr(cdr(form));
	if (is_pair(target))
		return LIST(car(target), cons((value)symbol_named("lambda"),
					      cons(cdr(target), body)));
	if (cdr(body) != NIL)
		fail_on(form, "malformed define");
	return cdr(form);
}

static struct node *compile_set(value operands, struct scope *scope)
{
	check_name(car(operands));
	return compile_each(OP_SET, operands, scope);
}

/* Compiles a form that may be a definition. */
static struct node *compile_statement(value form, struct scope *scope)
{
	value definition = definition_in(form);

	if (definition == NIL)
		return compile(form, scope);
	check_name(car(definition));
	return compile_each(OP_DEFINE, definition, scope);
}

static struct node *compile_body(value forms, struct scope *scope)
{
	struct node *body = node_new(OP_SEQUENCE, list_length(forms), NIL);

	/* Names come first, so that definitions may refer to later ones. */
	for (value rest = forms; rest != NIL; rest = cdr(rest)) {
		value definition = definition_in(car(rest));

		if (definition != NIL)
			declare(car(definition), scope);
	}
	for (int i = 0; forms != NIL; forms = cdr(forms))
		body->children[i++] = compile_statement(car(forms), scope);
	return body->count == 1 ? body->children[0] : body;
}

static struct node *compile_lambda(value operands, struct scope *outer)
{
	struct node *node = node_new(OP_LAMBDA, 1, NIL);
	struct scope scope = { .outer = outer };

	node->parameters = (int)list_length(car(operands));
	for (value rest = car(operands); rest != NIL; rest = cdr(rest))
		declare(car(rest), &scope);
	node->children[0] = compile_body(cdr(operands), &scope);
	node->slots = scope.count;
	return node;
}

static struct node *compile_quote(value operands, UNUSED struct scope *scope)
{
	return node_new(OP_CONSTANT, 0, car(operands));
}

static struct node *compile_if(value operands, struct scope *scope)
{
	if (cdr(cdr(operands)) == NIL)
		operands = LIST(car(operands), car(cdr(operands)), FALSE);
	return compile_each(OP_IF, operands, scope);
}

static struct node *compile_or(value operands, struct scope *scope)
{
	return compile_each(OP_OR, operands, scope);
}

static struct node *compile_begin(value operands, struct scope *scope)
{
	return compile_each(OP_SEQUENCE, operands, scope);
}

const struct keyword core_keywords[] = {
	{ "quote", 1, 1, .compile = compile_quote },
	{ "if", 2, 3, .compile = compile_if },
	{ "or", 1, INT_MAX, .compile = compile_or },
	{ "begin", 1, INT_MAX, .compile = compile_begin },
	{ "lambda", 2, INT_MAX, .compile = compile_lambda },
	{ "set!", 2, 2, .compile = compile_set },
	{ "define", 2, INT_MAX, .compile = compile_stray_define },
	{ 0 }
};

static struct node *compile(value form, struct scope *scope)
{
	const struct keyword *keyword = keyword_of(form);

	check_stack();
	if (keyword && keyword->rewrite)
		return compile(keyword->rewrite(cdr(form)), scope);
	if (keyword)
		return keyword->compile(cdr(form), scope);
	if (has_kind(form, SYMBOL))
		return compile_variable(form, scope);
	if (!is_pair(form))
		return node_new(OP_CONSTANT, 0, form);
	if (list_length(cdr(form)) > MAX_ARGUMENTS)
		fail_on(form, "more than %d arguments", MAX_ARGUMENTS);
	return compile_each(OP_CALL, form, scope);
}

struct node *compile_toplevel(value form)
{
	return compile_statement(form, NULL);
}
