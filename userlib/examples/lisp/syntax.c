// SPDX-License-Identifier: MIT
/* The special forms that are rewritten into simpler ones. */
#include <limits.h>

#include "lisp.h"

static value form(const char *keyword, value operands)
{
	return cons((value)symbol_named(keyword), operands);
}

/* (let [name] ((variable expression)...) body...) */
static value rewrite_let(value operands)
{
	value name = car(operands), variables = NIL, expressions = NIL;
	bool named = has_kind(name, SYMBOL);
	value procedure;

	if (named)
		operands = cdr(operands);
	for (value rest = list_reverse(car(operands), NIL); rest != NIL;
	     rest = cdr(rest)) {
		if (list_length(car(rest)) != 2)
			fail_on(car(rest), "malformed binding");
		variables = cons(car(car(rest)), variables);
		expressions = cons(car(cdr(car(rest))), expressions);
	}
	procedure = form("lambda", cons(variables, cdr(operands)));
	if (named) {
		value definition = form("define", LIST(name, procedure));

		procedure = form("let", LIST(NIL, definition, name));
	}
	return cons(procedure, expressions);
}

static value rewrite_sequential_let(value operands)
{
	value nested = form("let", cons(NIL, cdr(operands)));

	for (value rest = list_reverse(car(operands), NIL); rest != NIL;
	     rest = cdr(rest))
		nested = form("let", LIST(LIST(car(rest)), nested));
	return nested;
}

/* (cond (test body...)... [(else body...)]) */
static value rewrite_cond(value clauses)
{
	value nested = FALSE;

	for (value rest = list_reverse(clauses, NIL); rest != NIL;
	     rest = cdr(rest)) {
		value test = car(car(rest));
		value body = form("begin", cdr(car(rest)));

		if (test == (value)symbol_named("else"))
			nested = body;
		else
			nested = form("if", LIST(test, body, nested));
	}
	return nested;
}

static value rewrite_and(value operands)
{
	value reversed = list_reverse(operands, NIL), nested = car(reversed);

	for (value rest = cdr(reversed); rest != NIL; rest = cdr(rest))
		nested = form("if", LIST(car(rest), nested));
	return nested;
}

static value rewrite_when(value operands)
{
	return form("if", LIST(car(operands), form("begin", cdr(operands))));
}

const struct keyword derived_keywords[] = {
	{ "let", 2, INT_MAX, .rewrite = rewrite_let },
	{ "let*", 2, INT_MAX, .rewrite = rewrite_sequential_let },
	{ "cond", 1, INT_MAX, .rewrite = rewrite_cond },
	{ "and", 1, INT_MAX, .rewrite = rewrite_and },
	{ "when", 2, INT_MAX, .rewrite = rewrite_when },
	{ 0 }
};
