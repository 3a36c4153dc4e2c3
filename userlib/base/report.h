/* SPDX-License-Identifier: MIT */
/* One-line messages, by default on standard error. Safe while threads are stopped. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include <stdarg.h>
#include <stdlib.h>

#define REPORT_PREFIX "gcarena: "

__attribute__((format(printf, 2, 0))) void
report_to(int descriptor, const char *format, va_list arguments);

__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

#define fatal(...) (report(__VA_ARGS__), abort())

#endif
