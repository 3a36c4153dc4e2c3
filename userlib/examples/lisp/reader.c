// SPDX-License-Identifier: MIT
/* Turns text into forms. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lisp.h"

enum { FIRST_TOKEN_BYTES = 32 };

/* Always has room for a null byte after it. */
struct token {
	char *bytes;
	size_t length, capacity;
};

static value read_datum(struct reader *reader);

static _Noreturn void syntax_error(const struct reader *reader, long line,
				   const char *message)
{
	fail("%s:%ld: %s", reader->path, line, message);
}

static int peek(const struct reader *reader)
{
	int c = getc(reader->file);

	if (ferror(reader->file))
		fail("%s: %m", reader->path);
	return ungetc(c, reader->file);
}

static int take(struct reader *reader)
{
	int c = peek(reader);

	if (c == '\n')
		reader->line++;
	return c == EOF ? EOF : getc(reader->file);
}

/* Returns the first character after spaces and comments, and leaves it. */
static int skip_blanks(struct reader *reader)
{
	for (bool in_comment = false;; take(reader)) {
		int c = peek(reader);

		in_comment = c == ';' || (in_comment && c != '\n');
		if (c == EOF || !(in_comment || isspace(c)))
			return c;
	}
}

static void append(struct token *token, int c)
{
	if (token->length + 1 >= token->capacity) {
		token->capacity = 2 * token->capacity + FIRST_TOKEN_BYTES;
		token->bytes = allocated(gca_resize(
			arena, token->bytes, &gca_bytes, token->capacity));
	}
	token->bytes[token->length++] = (char)c;
	token->bytes[token->length] = '\0';
}

static value read_string(struct reader *reader)
{
	struct token token = { 0 };
	long first_line = reader->line;

	for (int c = take(reader); c != '"'; c = take(reader)) {
		if (c == EOF)
			syntax_error(reader, first_line, "unclosed string");
		if (c == '\\') {
			c = take(reader);
			if (c == 'n')
				c = '\n';
			else if (c != '"' && c != '\\')
				syntax_error(reader, reader->line,
					     "unknown escape");
		}
		append(&token, c);
	}
	return string_of(token.bytes ? token.bytes : "", token.length);
}

static bool ends_atom(int c)
{
	return c == EOF || isspace(c) || strchr("()'\";", c);
}

static value read_atom(struct reader *reader, int first)
{
	struct token token = { 0 };
	long long integer;
	char *rest;

	append(&token, first);
	while (!ends_atom(peek(reader)))
		append(&token, take(reader));

	integer = strtoll(token.bytes, &rest, 10);
	if (!*rest) {
		if (integer < INTEGER_MIN || integer > INTEGER_MAX)
			syntax_error(reader, reader->line, "integer too large");
		return from_integer(integer);
	}
	if (!strcmp(token.bytes, "#t"))
		return TRUE;
	if (!strcmp(token.bytes, "#f"))
		return FALSE;
	if (!strcmp(token.bytes, "."))
		syntax_error(reader, reader->line,
			     "dotted pairs cannot be read");
	return (value)symbol_named(token.bytes);
}

static value read_list(struct reader *reader)
{
	long first_line = reader->line;
	value reversed = NIL;

	for (int c = skip_blanks(reader); c != ')'; c = skip_blanks(reader)) {
		if (c == EOF)
			syntax_error(reader, first_line, "unclosed (");
		reversed = cons(read_datum(reader), reversed);
	}
	take(reader);
	return list_reverse(reversed, NIL);
}

static value read_datum(struct reader *reader)
{
	int c;

	check_stack();
	skip_blanks(reader);
	c = take(reader);
	switch (c) {
	case EOF:
		syntax_error(reader, reader->line, "nothing to quote");
	case '\0':
		syntax_error(reader, reader->line, "unexpected null byte");
	case ')':
		syntax_error(reader, reader->line, "unexpected )");
	case '(':
		return read_list(reader);
	case '"':
		return read_string(reader);
	case '\'':
		return LIST((value)symbol_named("quote"), read_datum(reader));
	default:
		return read_atom(reader, c);
	}
}

bool read_form(struct reader *reader, value *form)
{
	if (skip_blanks(reader) == EOF)
		return false;
	*form = read_datum(reader);
	return true;
}
