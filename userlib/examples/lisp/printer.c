// SPDX-License-Identifier: MIT
/* Turns values into text. */
#include <inttypes.h>

#include "lisp.h"

/* Enough to recognise a value in a message. */
enum { BRIEF_ITEMS = 16, BRIEF_BYTES = 64 };

struct printer {
	FILE *file;
	bool brief;
	size_t items;
};

static void print_value(struct printer *printer, value v);

static void print_text(const struct printer *printer, const struct string *text,
		       const char *quote)
{
	bool cut = printer->brief && text->length > BRIEF_BYTES;

	fputs(quote, printer->file);
	fwrite(text->bytes, 1, cut ? BRIEF_BYTES : text->length, printer->file);
	fprintf(printer->file, "%s%s", cut ? "..." : "", quote);
}

/* Returns false if there is no room for the item or any after it. */
static bool print_item(struct printer *printer, const char *separator, value v)
{
	fputs(separator, printer->file);
	if (printer->brief && ++printer->items > BRIEF_ITEMS) {
		fputs("...", printer->file);
		return false;
	}
	print_value(printer, v);
	return true;
}

static void print_list(struct printer *printer, value list)
{
	const char *separator = "";

	fputc('(', printer->file);
	while (is_pair(list) && print_item(printer, separator, car(list))) {
		separator = " ";
		list = cdr(list);
	}
	if (list != NIL && !is_pair(list))
		print_item(printer, " . ", list);
	fputc(')', printer->file);
}

static void print_vector(struct printer *printer, value vector)
{
	int64_t length = (int64_t)vector_length(vector);

	fputs("#(", printer->file);
	for (int64_t i = 0; i < length; i++)
		if (!print_item(printer, i ? " " : "", vector_get(vector, i)))
			break;
	fputc(')', printer->file);
}

static void print_value(struct printer *printer, value v)
{
	check_stack();
	if (is_integer(v))
		fprintf(printer->file, "%" PRId64, as_integer(v));
	else if (v == NIL || is_pair(v))
		print_list(printer, v);
	else if (!is_object(v))
		fputs(v == TRUE ? "#t" : "#f", printer->file);
	else if (kind_of(v) == STRING)
		print_text(printer, object_of(v), printer->brief ? "\"" : "");
	else if (kind_of(v) == SYMBOL)
		print_text(printer, ((struct symbol *)object_of(v))->name, "");
	else if (kind_of(v) == VECTOR)
		print_vector(printer, v);
	else
		fprintf(printer->file, "#<%s>", kind_name(kind_of(v)));
}

void print(FILE *file, value v)
{
	print_value(&(struct printer){ .file = file }, v);
}

void print_briefly(FILE *file, value v)
{
	print_value(&(struct printer){ .file = file, .brief = true }, v);
}
