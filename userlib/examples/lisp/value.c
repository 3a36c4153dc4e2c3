// SPDX-License-Identifier: MIT
/* Making pairs, strings and symbols. */
#include <search.h>
#include <string.h>

#include "value.h"

/* A type names the fields that may point into the arena. */
GCA_TYPE(pair_type, struct pair, car, cdr);
GCA_TYPE(string_type, struct string, GCA_TAIL_DATA(bytes));
GCA_TYPE(symbol_type, struct symbol, name, global);

gca_arena *arena;

const char *kind_name(enum kind kind)
{
	static const char *const names[] = {
		[STRING] = "string",	 [SYMBOL] = "symbol",
		[CLOSURE] = "procedure", [BUILTIN] = "procedure",
		[VECTOR] = "vector",	 [TABLE] = "table",
		[THREAD] = "thread",
	};

	return names[kind];
}

value cons(value first, value rest)
{
	struct pair *pair = allocated(gca_new(arena, &pair_type));

	pair->car = first;
	pair->cdr = rest;
	return (value)pair | TAG_PAIR;
}

value list_of(const value *items, size_t count)
{
	value list = NIL;

	while (count)
		list = cons(items[--count], list);
	return list;
}

size_t list_length(value list)
{
	size_t length = 0;

	for (value rest = list; rest != NIL; rest = cdr(rest)) {
		if (!is_pair(rest))
			fail_on(list, "expected a list");
		length++;
	}
	return length;
}

value list_reverse(value list, value tail)
{
	for (; list != NIL; list = cdr(list))
		tail = cons(car(list), tail);
	return tail;
}

value string_of(const char *bytes, size_t length)
{
	struct string *string =
		allocated(gca_new_array(arena, &string_type, length));

	string->kind = STRING;
	string->length = length;
	memcpy(string->bytes, bytes, length);
	return (value)string;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct string *a = ((const struct symbol *)left)->name;
	const struct string *b = ((const struct symbol *)right)->name;

	if (a->length != b->length)
		return a->length < b->length ? -1 : 1;
	return memcmp(a->bytes, b->bytes, a->length);
}

struct symbol *symbol_named(const char *name)
{
	static void *symbols;
	struct symbol *fresh = allocated(gca_new(arena, &symbol_type));
	struct symbol *const *found;

	fresh->kind = SYMBOL;
	fresh->name = object_of(string_of(name, strlen(name)));
	fresh->global = UNBOUND;
	found = allocated(tsearch(fresh, &symbols, compare_symbols));

	/* libc's tree is malloc'd memory, where the collector does not look. */
	if (*found == fresh && gca_pin(arena, fresh))
		fail("cannot pin a symbol: %m");
	return *found;
}
