// SPDX-License-Identifier: MIT
#include "libgc/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/report.h"
#include "libgc/front.h"

#define MESSAGE_BYTES 256

struct log_options log_options;

static int descriptor = STDERR_FILENO;

EXPORT void GC_set_log_fd(int value)
{
	descriptor = value;
}

void log_line(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report_to(descriptor, format, arguments);
	va_end(arguments);
}

static void print_warning(char *format, GC_word argument)
{
	char text[MESSAGE_BYTES];
	size_t skipped;

	snprintf(text, sizeof(text), format, argument);
	skipped = strncmp(text, REPORT_PREFIX, strlen(REPORT_PREFIX)) ?
			  0 :
			  strlen(REPORT_PREFIX);
	text[strcspn(text, "\n")] = '\0';
	log_line("%s", text + skipped);
}

static GC_warn_proc warn = print_warning;
LOCKED_ACCESSORS(GC_warn_proc, warn_proc, warn)

EXPORT void GC_ignore_warn_proc(char *format, GC_word argument)
{
	if (log_options.statistics)
		print_warning(format, argument);
}

void log_warning(const char *format, GC_word argument)
{
	GC_get_warn_proc()((char *)format, argument);
}

static void print_last_words(const char *message)
{
	if (message)
		report("%s", message);
}

static GC_abort_func on_abort = print_last_words;
LOCKED_ACCESSORS(GC_abort_func, abort_func, on_abort)

void log_fatal(const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	GC_get_abort_func()(message);
	abort();
}

EXPORT void GC_abort_on_oom(void)
{
	report("out of memory");
	GC_get_abort_func()(NULL);
	exit(EXIT_FAILURE);
}
