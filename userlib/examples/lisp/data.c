// SPDX-License-Identifier: MIT
/* Built-in procedures on lists and strings, and those that take any value. */
#include <stdlib.h>
#include <string.h>

#include "lisp.h"

DEFINE_BUILTIN(make_pair)
{
	return cons(arguments[0], arguments[1]);
}

DEFINE_BUILTIN(first)
{
	return car(arguments[0]);
}

DEFINE_BUILTIN(rest)
{
	return cdr(arguments[0]);
}

DEFINE_BUILTIN(make_list)
{
	return list_of(arguments, count);
}

DEFINE_BUILTIN(length)
{
	return from_integer((int64_t)list_length(arguments[0]));
}

DEFINE_BUILTIN(reverse)
{
	return list_reverse(arguments[0], NIL);
}

DEFINE_BUILTIN(test_pair)
{
	return from_bool(is_pair(arguments[0]));
}

DEFINE_BUILTIN(test_null)
{
	return from_bool(arguments[0] == NIL);
}

DEFINE_BUILTIN(test_false)
{
	return from_bool(arguments[0] == FALSE);
}

DEFINE_BUILTIN(test_identical)
{
	return from_bool(arguments[0] == arguments[1]);
}

/* Joins what its arguments print as. */
DEFINE_BUILTIN(make_string)
{
	char *bytes;
	size_t size;
	FILE *stream = allocated(open_memstream(&bytes, &size));
	value string;

	for (int i = 0; i < count; i++)
		print(stream, arguments[i]);
	if (ferror(stream) || fclose(stream))
		fail("out of memory");
	string = string_of(allocated(bytes), size);
	free(bytes);
	return string;
}

DEFINE_BUILTIN(string_length)
{
	const struct string *string = as(STRING, arguments[0]);

	return from_integer((int64_t)string->length);
}

DEFINE_BUILTIN(substring)
{
	const struct string *string = as(STRING, arguments[0]);
	int64_t start = as_integer(arguments[1]),
		end = as_integer(arguments[2]);

	if (start < 0 || end < start || (size_t)end > string->length)
		fail_on(list_of(arguments + 1, 2), "index out of range");
	return string_of(string->bytes + start, end - start);
}

DEFINE_BUILTIN(strings_equal)
{
	const struct string *a = as(STRING, arguments[0]);
	const struct string *b = as(STRING, arguments[1]);

	return from_bool(a->length == b->length &&
			 !memcmp(a->bytes, b->bytes, a->length));
}

DEFINE_BUILTIN(print_line)
{
	const struct string *line = object_of(make_string(arguments, count));

	/* Keeps the lines of different threads apart. */
	flockfile(stdout);
	fwrite(line->bytes, 1, line->length, stdout);
	putchar('\n');
	funlockfile(stdout);
	return (value)line;
}

DEFINE_BUILTIN(raise_error)
{
	const struct string *message = object_of(make_string(arguments, count));

	fail("%.*s", (int)message->length, message->bytes);
}

DEFINE_BUILTIN(compact_heap)
{
	if (gca_collect(arena, GCA_COMPACT))
		fail("cannot collect: %m");
	return TRUE;
}

const struct builtin data_builtins[] = {
	{ BUILTIN, "cons", 2, 2, make_pair },
	{ BUILTIN, "car", 1, 1, first },
	{ BUILTIN, "cdr", 1, 1, rest },
	{ BUILTIN, "list", 0, MAX_ARGUMENTS, make_list },
	{ BUILTIN, "length", 1, 1, length },
	{ BUILTIN, "reverse", 1, 1, reverse },
	{ BUILTIN, "pair?", 1, 1, test_pair },
	{ BUILTIN, "null?", 1, 1, test_null },
	{ BUILTIN, "not", 1, 1, test_false },
	{ BUILTIN, "eq?", 2, 2, test_identical },
	{ BUILTIN, "string", 0, MAX_ARGUMENTS, make_string },
	{ BUILTIN, "string-length", 1, 1, string_length },
	{ BUILTIN, "substring", 3, 3, substring },
	{ BUILTIN, "string=?", 2, 2, strings_equal },
	{ BUILTIN, "print", 0, MAX_ARGUMENTS, print_line },
	{ BUILTIN, "error", 1, MAX_ARGUMENTS, raise_error },
	{ BUILTIN, "compact-heap", 0, 0, compact_heap },
	{ 0 }
};
