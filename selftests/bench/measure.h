/* SPDX-License-Identifier: GPL-2.0 */
/* Running a benchmark program, and what that cost. */
#ifndef MEASURE_H
#define MEASURE_H

enum figure {
	WALL_S,
	CPU_S,
	PEAK_MIB,
	PAUSE_MS,
	PAUSED_MS,
	LIBGC_S,
	KERNEL_S,
	FIGURES
};

struct measurement {
	double figures[FIGURES];
	char backend[32];
	char result[128];
};

/* A variable of the environment. With no value, it is left as it is. */
struct setting {
	const char *name, *value;
};

/*
 * Runs @command. Exits if it fails, or leaves out its backend, its result, or its
 * longest or total pause.
 */
struct measurement measure(char *const command[], struct setting setting);

/*
 * The same for a program that links libgc and reports nothing, so its result is
 * a digest of its output. LD_LIBRARY_PATH is @libraries. The first word of
 * @profiled is the profiler, and the rest the command: it runs with and without.
 */
struct measurement measure_client(char *const profiled[],
				  const char *libraries);

#endif /* MEASURE_H */
