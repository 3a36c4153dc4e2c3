/* SPDX-License-Identifier: GPL-2.0 */
/* Printing what the contenders cost, and whether ours meets its targets. */
#ifndef TABLE_H
#define TABLE_H

#include <stdbool.h>

#include "measure.h"

/* The first contender is the one that is measured against the others. */
enum { OURS, MAX_CONTENDERS = 8 };

/* Our figures as multiples of a contender's. Only @speed cannot be left out. */
struct targets {
	double speed; /* at least this on each workload */
	double mean_speed;
	double collector_time; /* at most this on each workload */
	bool is_lean;
};

enum contender_kind {
	BUILD, /* its programs are in a folder of its name */
	SETTING, /* gcarena's build, with a variable set */
	LIBGC, /* a libgc.so.1, for programs that Debian linked */
};

struct contender {
	const char *name;
	enum contender_kind kind;
	const struct targets *targets; /* or NULL */
	struct setting setting;
};

/* The medians of one workload. A contender that lacks it has no backend. */
struct row {
	const char *workload;
	struct measurement of[MAX_CONTENDERS];
};

void print_heading(enum contender_kind kind);
void print_row(enum contender_kind kind, const struct row *row);
void print_summary(const struct contender *const contenders[],
		   const struct row *rows, int count, int who);

#endif /* TABLE_H */
