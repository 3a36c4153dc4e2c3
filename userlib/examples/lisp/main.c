// SPDX-License-Identifier: MIT
/*
 * A small Lisp on gcarena.
 *
 * Usage: lisp [--stats] FILE [ARGUMENT...]
 *
 * The program finds the arguments, read as Lisp data, in the list `arguments`.
 * --stats prints its last value and what the collector did.
 */
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lisp.h"

static void define_names(void)
{
	static const struct keyword *const keywords[] = { core_keywords,
							  derived_keywords,
							  NULL };
	static const struct builtin *const builtins[] = {
		number_builtins, data_builtins,	  vector_builtins,
		table_builtins,	 thread_builtins, NULL
	};

	for (int i = 0; keywords[i]; i++)
		for (const struct keyword *k = keywords[i]; k->name; k++)
			symbol_named(k->name)->keyword = k;
	for (int i = 0; builtins[i]; i++)
		for (const struct builtin *b = builtins[i]; b->name; b++)
			symbol_named(b->name)->global = (value)b;
}

/* Returns the forms in @file, last first, in front of @earlier. Closes @file. */
static value read_all(FILE *file, const char *path, value earlier)
{
	struct reader reader = { file, path, 1 };
	value form;

	if (!file)
		fail("%s: %m", path);
	while (read_form(&reader, &form))
		earlier = cons(form, earlier);
	fclose(file);
	return earlier;
}

static void define_arguments(char **texts)
{
	value forms = NIL;

	for (; *texts; texts++)
		forms = read_all(fmemopen(*texts, strlen(*texts), "r"),
				 "argument", forms);
	symbol_named("arguments")->global = list_reverse(forms, NIL);
}

static value run_file(const char *path)
{
	value forms = list_reverse(read_all(fopen(path, "r"), path, NIL), NIL);
	value result = NIL;

	for (; forms != NIL; forms = cdr(forms))
		result = eval_toplevel(compile_toplevel(car(forms)));
	return result;
}

static void print_stats(value result)
{
	struct gca_stats stats;

	gca_stats_read(arena, &stats);
	printf("backend: %s\nresult: ", stats.backend);
	print(stdout, result);
	printf("\ncollections: %" PRIu64 " (%" PRIu64 " full)\n",
	       stats.minor_collections + stats.full_collections,
	       stats.full_collections);
	printf("pages harvested: %" PRIu64 "\n", stats.pages_harvested);
	printf("bytes compacted: %" PRIu64 " (%" PRIu64 " remapped)\n",
	       stats.bytes_compacted, stats.bytes_remapped);
	printf("bytes released: %" PRIu64 "\n", stats.bytes_released);
	printf("total pause: %.3f ms\n", (double)stats.total_pause_ns / 1e6);
	printf("longest pause: %.3f ms\n",
	       (double)stats.longest_pause_ns / 1e6);
}

int main(int argc, char **argv)
{
	const struct gca_options options = { .encoding.low_tags =
						     POINTER_TAGS };
	int show_stats = false, option;
	const struct option flags[] = {
		{ "stats", no_argument, &show_stats, true }, { 0 }
	};
	value result;

	do
		option = getopt_long(argc, argv, "+", flags, NULL);
	while (!option);
	if (option != -1 || optind == argc)
		fail("usage: lisp [--stats] FILE [ARGUMENT...]");

	arena = gca_arena_create(GCA_ROOTS_AUTO, &options);
	if (!arena)
		fail("cannot create an arena: %m");
	stack_limit_set();
	define_names();
	define_arguments(argv + optind + 1);

	result = run_file(argv[optind]);
	if (show_stats)
		print_stats(result);
	if (fflush(stdout) || ferror(stdout))
		fail("cannot write the output");
	/* The arena is not destroyed: unjoined threads may still be using it. */
	return EXIT_SUCCESS;
}
