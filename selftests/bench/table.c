// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "table.h"

/* What a lean collector may hold at its peak, beside another. */
#define MAX_PEAK_RATIO 1.25
#define PEAK_ALLOWANCE_MIB 16

/* QEMU signs the hypervisor leaf so when it translates instructions. */
static const char *machine_kind(void)
{
	unsigned int words[4];

	__cpuid(0x40000000, words[0], words[1], words[2], words[3]);
	return memcmp(&words[1], "TCGTCGTCGTCG", 12) ? "native" : "emulated";
}

/* Our speed as a multiple of that of @who. */
static double speedup(const struct row *row, int who)
{
	return row->of[who].figures[WALL_S] / row->of[OURS].figures[WALL_S];
}

/*
 * All time in the kernel counts as the collector's, because the faults that
 * track writes or bring in the heap are taken in the program's own code.
 */
static double collector_ratio(const struct row *row, int who)
{
	const double *ours = row->of[OURS].figures,
		     *theirs = row->of[who].figures;

	return (ours[LIBGC_S] + ours[KERNEL_S]) /
	       (theirs[LIBGC_S] + theirs[KERNEL_S]);
}

void print_heading(enum contender_kind kind)
{
	printf("%-16s %-12s %-8s %7s %6s %8s %s\n", "workload", "backend",
	       "machine", "wall s", "CPU s", "peak MiB",
	       kind == LIBGC ? "libgc s kernel s   speed  memory collector" :
			       "pause ms total ms   speed  memory");
}

void print_row(enum contender_kind kind, const struct row *row)
{
	for (int who = 0; who < MAX_CONTENDERS; who++) {
		const double *figures = row->of[who].figures;

		if (!*row->of[who].backend)
			continue;
		printf("%-16s %-12s %-8s %7.2f %6.2f %8.0f", row->workload,
		       row->of[who].backend, machine_kind(), figures[WALL_S],
		       figures[CPU_S], figures[PEAK_MIB]);
		if (kind == LIBGC)
			printf(" %7.2f %8.2f", figures[LIBGC_S],
			       figures[KERNEL_S]);
		else
			printf(" %8.1f %8.0f", figures[PAUSE_MS],
			       figures[PAUSED_MS]);
		if (who != OURS)
			printf(" %6.2fx %6.2fx", speedup(row, who),
			       row->of[OURS].figures[PEAK_MIB] /
				       figures[PEAK_MIB]);
		if (who != OURS && kind == LIBGC)
			printf(" %8.2fx", collector_ratio(row, who));
		putchar('\n');
	}
	putchar('\n');
}

static bool is_fast(const struct row *row, int who, double limit)
{
	return speedup(row, who) >= limit;
}

static bool collects_cheaply(const struct row *row, int who, double limit)
{
	return collector_ratio(row, who) <= limit;
}

static bool is_lean(const struct row *row, int who, double limit)
{
	return row->of[OURS].figures[PEAK_MIB] <=
	       row->of[who].figures[PEAK_MIB] * limit + PEAK_ALLOWANCE_MIB;
}

static void print_verdict(const struct row *rows, int count, int who,
			  bool (*holds)(const struct row *row, int who,
					double limit),
			  double limit)
{
	int misses = 0;

	for (int i = 0; i < count; i++)
		if (!holds(&rows[i], who, limit))
			printf("%s %s", misses++ ? "," : " MISSED by",
			       rows[i].workload);
	puts(misses ? "" : " met");
}

/* The geometric mean of @ratio, over the rows that @who ran. */
static double mean(const struct row *rows, int count, int who,
		   double (*ratio)(const struct row *row, int who), int *ran)
{
	double logs = 0;

	*ran = 0;
	for (int i = 0; i < count; i++) {
		if (*rows[i].of[who].backend) {
			logs += log(ratio(&rows[i], who));
			++*ran;
		}
	}
	return exp(logs / *ran);
}

void print_summary(const struct contender *const contenders[],
		   const struct row *rows, int count, int who)
{
	const struct targets *targets = contenders[who]->targets;
	int ran;
	double speed = mean(rows, count, who, speedup, &ran);

	if (!ran)
		return;
	printf("%s: %.2fx the speed of %s (geometric mean of %d, %s)\n",
	       contenders[OURS]->name, speed, contenders[who]->name, ran,
	       machine_kind());
	if (!targets)
		return;
	printf("  target, each at least %gx:", targets->speed);
	print_verdict(rows, count, who, is_fast, targets->speed);
	if (targets->mean_speed > 0)
		printf("  target, a mean of at least %gx: %s\n",
		       targets->mean_speed,
		       speed >= targets->mean_speed ? "met" : "MISSED");
	if (targets->collector_time > 0) {
		printf("  target, collector time (mean %.2fx) at most %gx:",
		       mean(rows, count, who, collector_ratio, &ran),
		       targets->collector_time);
		print_verdict(rows, count, who, collects_cheaply,
			      targets->collector_time);
	}
	if (targets->is_lean) {
		printf("  target, peak memory within %gx plus %d MiB:",
		       MAX_PEAK_RATIO, PEAK_ALLOWANCE_MIB);
		print_verdict(rows, count, who, is_lean, MAX_PEAK_RATIO);
	}
}
