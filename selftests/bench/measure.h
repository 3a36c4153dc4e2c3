/* SPDX-License-Identifier: GPL-2.0 */
/* Running a benchmark program once, and what that cost. */
#ifndef MEASURE_H
#define MEASURE_H

enum figure { WALL_S, CPU_S, PEAK_MIB, PAUSE_MS, FIGURES };

struct measurement {
	double figures[FIGURES];
	char backend[32];
	char result[128];
};

/*
 * Runs @command, with GCARENA_BACKEND set to @backend unless that is NULL.
 * Exits if it fails, or leaves out its backend, result or longest pause.
 */
struct measurement measure(char *const command[], const char *backend);

#endif /* MEASURE_H */
