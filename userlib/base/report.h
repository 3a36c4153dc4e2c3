/* SPDX-License-Identifier: MIT */
/* One-line messages on standard error. Safe while threads are stopped. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include <stdlib.h>

__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

#define fatal(...) (report(__VA_ARGS__), abort())

#endif
