// SPDX-License-Identifier: GPL-2.0
/*
 * Runs workloads on each contender in turn, and prints the medians as a table.
 * The first is measured against each of the others. It fails if a program does,
 * or if two disagree on a result. A missed target is only reported.
 */
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "table.h"

#define USAGE \
	"usage: compare 'CONTENDER...' FOLDER SCALE REPEATS QUEENS WORKLOAD..."

/* The Lisp's board at scale 1, and what one more row multiplies its work by. */
#define QUEENS_SIZE 12
#define QUEENS_GROWTH 5.4

enum { MAX_REPEATS = 99 };

static const struct targets for_boehm = { .speed = 1,
					  .mean_speed = 2.5,
					  .is_lean = true };
static const struct targets for_userfaultfd = { .speed = 1 };
static const struct targets for_libgc = {
	.speed = 0.95,
	.mean_speed = 1.3,
	.collector_time = 0.5,
	.is_lean = true,
};
static const struct targets for_no_learning = { .speed = 0.97 };

static const struct contender known[] = {
	{ "gcarena", BUILD, .targets = NULL },
	{ "boehm", BUILD, .targets = &for_boehm },
	{ "boehm-inline", BUILD, .targets = &for_boehm },
	{ "mimalloc", BUILD, .targets = NULL },
	{ "no-learning", SETTING, &for_no_learning, { "GCARENA_LEARN", "0" } },
	{ "module", SETTING, NULL, { "GCARENA_BACKEND", "module" } },
	{ "userfaultfd",
	  SETTING,
	  &for_userfaultfd,
	  { "GCARENA_BACKEND", "userfaultfd" } },
	{ "none", SETTING, NULL, { "GCARENA_BACKEND", "none" } },
	{ "our-libgc", LIBGC, .targets = NULL },
	{ "stock-libgc", LIBGC, .targets = &for_libgc },
	{ 0 },
};

struct options {
	const struct contender *contenders[MAX_CONTENDERS];
	const char *folder;
	char *scale, *queens, queens_size[16];
	int contender_count, repeats;
};

static struct measurement run_client(struct options *options, char *program,
				     const char *libgc)
{
	char profile[PATH_MAX], launch[PATH_MAX], libraries[PATH_MAX] = "";
	char *const command[] = { profile, launch, program, options->scale,
				  NULL };
	struct measurement run;

	snprintf(profile, sizeof(profile), "%s/profile", options->folder);
	snprintf(launch, sizeof(launch), "%s/launch", options->folder);
	if (!strcmp(libgc, "our-libgc"))
		snprintf(libraries, sizeof(libraries), "%s/../lib/gcarena",
			 options->folder);
	run = measure_client(command, libraries);
	snprintf(run.backend, sizeof(run.backend), "%s", libgc);
	return run;
}

static struct measurement run_once(struct options *options, char *workload,
				   int who)
{
	const struct contender *contender = options->contenders[who];
	char path[PATH_MAX];
	char *const plain[] = { path, options->scale, NULL };
	char *const lisp[] = { path, "--stats", options->queens,
			       options->queens_size, NULL };
	struct measurement run;

	if (contender->kind == LIBGC)
		return run_client(options, workload, contender->name);
	snprintf(path, sizeof(path), "%s/%s/%s", options->folder,
		 contender->kind == SETTING ? "gcarena" : contender->name,
		 workload);
	if (who != OURS && !contender->targets && access(path, F_OK))
		return (struct measurement){ 0 };
	run = measure(strcmp(workload, "lisp") ? plain : lisp,
		      contender->setting);
	if (contender->kind == SETTING)
		snprintf(run.backend, sizeof(run.backend), "%s",
			 contender->name);
	return run;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static struct measurement medians(const struct measurement *runs, int count)
{
	struct measurement middle = runs[0];
	double sorted[MAX_REPEATS];

	for (int figure = 0; figure < FIGURES; figure++) {
		for (int i = 0; i < count; i++)
			sorted[i] = runs[i].figures[figure];
		qsort(sorted, count, sizeof(*sorted), compare_doubles);
		middle.figures[figure] =
			(sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
	}
	return middle;
}

static struct row run_row(struct options *options, char *workload)
{
	struct measurement runs[MAX_CONTENDERS][MAX_REPEATS] = { 0 };
	const int count = options->contender_count;
	struct row row = { .workload = workload };
	const char *expected = runs[OURS][0].result;

	/* Interleaved, so that a busy spell of the machine hits all alike. */
	for (int i = 0; i < options->repeats * count; i++) {
		struct measurement *run = &runs[i % count][i / count];

		*run = run_once(options, workload, i % count);
		if (*run->backend && strcmp(run->result, expected) != 0)
			errx(EXIT_FAILURE, "%s: %s gave \"%s\", not \"%s\"",
			     workload, run->backend, run->result, expected);
	}
	for (int who = 0; who < count; who++)
		row.of[who] = medians(runs[who], options->repeats);
	return row;
}

static void add_contender(struct options *options, const char *name)
{
	const struct contender *contender = known;

	while (contender->name && strcmp(contender->name, name) != 0)
		contender++;
	if (!contender->name)
		errx(2, "no contender is named %s", name);
	if (options->contender_count &&
	    (contender->kind == LIBGC) !=
		    (options->contenders[OURS]->kind == LIBGC))
		errx(2, "%s runs other programs than the first", name);
	if (options->contender_count == MAX_CONTENDERS)
		errx(2, "at most %d contenders can run", MAX_CONTENDERS);
	options->contenders[options->contender_count++] = contender;
}

static struct options parse_options(char **words)
{
	struct options options = { .folder = words[1],
				   .scale = words[2],
				   .queens = words[4] };
	char *after_scale, *after_repeats;
	double scale = strtod(words[2], &after_scale);
	long repeats = strtol(words[3], &after_repeats, 10);

	for (char *name = strtok(words[0], " "); name; name = strtok(NULL, " "))
		add_contender(&options, name);
	if (!options.contender_count)
		errx(2, USAGE);
	if (*after_scale || !isnormal(scale) || scale < 0)
		errx(2, "the scale must be a number above 0");
	if (*after_repeats || repeats < 1 || repeats > MAX_REPEATS)
		errx(2, "the repeats must be from 1 to %d", MAX_REPEATS);
	options.repeats = (int)repeats;
	snprintf(options.queens_size, sizeof(options.queens_size), "%.0f",
		 fmax(1, QUEENS_SIZE + log(scale) / log(QUEENS_GROWTH)));
	return options;
}

int main(int argc, char **argv)
{
	enum { FIRST_WORKLOAD = 6 };
	int count = argc - FIRST_WORKLOAD;
	struct options options;
	struct row *rows;

	if (count < 1)
		errx(2, USAGE);
	options = parse_options(argv + 1);
	rows = calloc(count, sizeof(*rows));
	if (!rows)
		err(EXIT_FAILURE, "calloc");

	printf("Scale %s, medians of %d. Each ratio is the figure of %s,\n"
	       "as a multiple of the row's.\n\n",
	       options.scale, options.repeats, options.contenders[OURS]->name);
	print_heading(options.contenders[OURS]->kind);
	for (int i = 0; i < count; i++) {
		fflush(stdout);
		rows[i] = run_row(&options, argv[FIRST_WORKLOAD + i]);
		print_row(options.contenders[OURS]->kind, &rows[i]);
	}
	for (int who = OURS + 1; who < options.contender_count; who++)
		print_summary(options.contenders, rows, count, who);
	free(rows);
	return EXIT_SUCCESS;
}
