/* SPDX-License-Identifier: MIT */
/* The log, warnings and fatal errors. None of it takes a lock or calls malloc. */
#ifndef LIBGC_LOG_H
#define LIBGC_LOG_H

#include "libgc/abi.h"

struct log_options {
	bool statistics, dumps, abort_on_leak;
};

extern struct log_options log_options;

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Goes to the client's procedure, so @format is a whole line with one word in it. */
void log_warning(const char *format, GC_word argument);

__attribute__((format(printf, 1, 2), noreturn)) void
log_fatal(const char *format, ...);

#endif
