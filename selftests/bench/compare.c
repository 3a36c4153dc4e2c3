// SPDX-License-Identifier: GPL-2.0
/*
 * Runs workloads on each contender in turn, and prints the medians as a table.
 * The first is measured against each of the others. It fails if a program does,
 * or if two disagree on a result. A missed target is only reported.
 */
#include <cpuid.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "measure.h"

#define USAGE \
	"usage: compare 'CONTENDER...' FOLDER SCALE REPEATS QUEENS WORKLOAD..."

/* The targets against Boehm. */
#define MIN_MEAN_SPEEDUP 2.5
#define MAX_PEAK_RATIO 1.25
#define PEAK_ALLOWANCE_MIB 16

/* The Lisp's board at scale 1, and what one more row multiplies its work by. */
#define QUEENS_SIZE 12
#define QUEENS_GROWTH 5.4

enum { MAX_REPEATS = 99, MAX_CONTENDERS = 8 };

/* The place of the contender that is measured against the others. */
enum { OURS };

/* What ours is held to against a contender. Each includes the one before. */
enum targets { NO_TARGETS, NEVER_SLOWER, ALL_TARGETS };

struct contender {
	const char *name;
	enum targets targets;
	bool is_backend; /* of gcarena; otherwise the name is that of a folder */
};

static const struct contender known[] = {
	{ "gcarena", NO_TARGETS, false },
	{ "boehm", ALL_TARGETS, false },
	{ "boehm-inline", ALL_TARGETS, false },
	{ "mimalloc", NO_TARGETS, false },
	{ "module", NO_TARGETS, true },
	{ "userfaultfd", NEVER_SLOWER, true },
	{ "none", NO_TARGETS, true },
	{ 0 },
};

struct options {
	const struct contender *contenders[MAX_CONTENDERS];
	const char *folder;
	char *scale, *queens, queens_size[16];
	int contender_count, repeats;
};

/* The medians of one workload. A contender that lacks it has no backend. */
struct row {
	const char *workload;
	struct measurement of[MAX_CONTENDERS];
};

/* QEMU signs the hypervisor leaf so when it translates instructions. */
static const char *machine_kind(void)
{
	unsigned int words[4];

	__cpuid(0x40000000, words[0], words[1], words[2], words[3]);
	return memcmp(&words[1], "TCGTCGTCGTCG", 12) ? "native" : "emulated";
}

static struct measurement run_once(struct options *options,
				   const char *workload, int who)
{
	const struct contender *contender = options->contenders[who];
	char path[PATH_MAX];
	char *const plain[] = { path, options->scale, NULL };
	char *const lisp[] = { path, "--stats", options->queens,
			       options->queens_size, NULL };

	snprintf(path, sizeof(path), "%s/%s/%s", options->folder,
		 contender->is_backend ? "gcarena" : contender->name, workload);
	if (who != OURS && contender->targets == NO_TARGETS &&
	    access(path, F_OK))
		return (struct measurement){ 0 };
	return measure(strcmp(workload, "lisp") ? plain : lisp,
		       contender->is_backend ? contender->name : NULL);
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

static struct row run_row(struct options *options, const char *workload)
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

/* Our speed as a multiple of that of @who. */
static double speedup(const struct row *row, int who)
{
	return row->of[who].figures[WALL_S] / row->of[OURS].figures[WALL_S];
}

static void print_row(const struct row *row)
{
	for (int who = 0; who < MAX_CONTENDERS; who++) {
		const double *figures = row->of[who].figures;

		if (!*row->of[who].backend)
			continue;
		printf("%-16s %-12s %-8s %7.2f %6.2f %8.0f %8.1f",
		       row->workload, row->of[who].backend, machine_kind(),
		       figures[WALL_S], figures[CPU_S], figures[PEAK_MIB],
		       figures[PAUSE_MS]);
		if (who != OURS)
			printf(" %6.2fx %6.2fx", speedup(row, who),
			       row->of[OURS].figures[PEAK_MIB] /
				       figures[PEAK_MIB]);
		putchar('\n');
	}
	putchar('\n');
}

static bool is_no_slower(const struct row *row, int who)
{
	return speedup(row, who) >= 1;
}

static bool is_lean(const struct row *row, int who)
{
	return row->of[OURS].figures[PEAK_MIB] <=
	       row->of[who].figures[PEAK_MIB] * MAX_PEAK_RATIO +
		       PEAK_ALLOWANCE_MIB;
}

static void print_target(const struct row *rows, int count, int who,
			 bool (*holds)(const struct row *row, int who))
{
	int misses = 0;

	for (int i = 0; i < count; i++)
		if (!holds(&rows[i], who))
			printf("%s %s", misses++ ? "," : " MISSED by",
			       rows[i].workload);
	puts(misses ? "" : " met");
}

static void print_summary(const struct options *options, const struct row *rows,
			  int count, int who)
{
	const struct contender *other = options->contenders[who];
	double logs = 0, mean;
	int ran = 0;

	for (int i = 0; i < count; i++) {
		if (*rows[i].of[who].backend) {
			logs += log(speedup(&rows[i], who));
			ran++;
		}
	}
	if (!ran)
		return;
	mean = exp(logs / ran);
	printf("%s: %.2fx the speed of %s (geometric mean of %d, %s)\n",
	       options->contenders[OURS]->name, mean, other->name, ran,
	       machine_kind());
	if (other->targets < NEVER_SLOWER)
		return;
	printf("  target, never slower:");
	print_target(rows, count, who, is_no_slower);
	if (other->targets < ALL_TARGETS)
		return;
	printf("  target, a mean of at least %gx: %s\n", MIN_MEAN_SPEEDUP,
	       mean >= MIN_MEAN_SPEEDUP ? "met" : "MISSED");
	printf("  target, peak memory within %gx plus %d MiB:", MAX_PEAK_RATIO,
	       PEAK_ALLOWANCE_MIB);
	print_target(rows, count, who, is_lean);
}

static void add_contender(struct options *options, const char *name)
{
	const struct contender *contender = known;

	while (contender->name && strcmp(contender->name, name) != 0)
		contender++;
	if (!contender->name)
		errx(2, "no contender is named %s", name);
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

	printf("Scale %s, medians of %d. Speed and memory are those of %s,\n"
	       "as multiples of the row's.\n\n",
	       options.scale, options.repeats, options.contenders[OURS]->name);
	printf("%-16s %-12s %-8s %7s %6s %8s %8s %7s %7s\n", "workload",
	       "backend", "machine", "wall s", "CPU s", "peak MiB", "pause ms",
	       "speed", "memory");
	for (int i = 0; i < count; i++) {
		fflush(stdout);
		rows[i] = run_row(&options, argv[FIRST_WORKLOAD + i]);
		print_row(&rows[i]);
	}
	for (int who = OURS + 1; who < options.contender_count; who++)
		print_summary(&options, rows, count, who);
	free(rows);
	return EXIT_SUCCESS;
}
