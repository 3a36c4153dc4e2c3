// SPDX-License-Identifier: MIT
/* Reporting a program's errors, running out of stack among them. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lisp.h"

/* Left free for builtins, the collector and its signal handler. */
#define STACK_RESERVE (256 << 10)

/* Ends a runaway recursion soon even where the stack is unlimited. */
#define MAX_STACK (16 << 20)

__thread uintptr_t stack_limit;

void stack_limit_set(void)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	pthread_attr_t attributes;
	int error = pthread_getattr_np(pthread_self(), &attributes);
	void *lowest;
	size_t size;

	if (error)
		fail("cannot find the stack: %s", strerror(error));
	pthread_attr_getstack(&attributes, &lowest, &size);
	pthread_attr_destroy(&attributes);

	stack_limit = (uintptr_t)lowest + STACK_RESERVE;
	if (stack_limit < here - MAX_STACK)
		stack_limit = here - MAX_STACK;
}

static _Noreturn void report(value culprit, const char *format, va_list details)
{
	/* A brief print fits in the reserve. */
	stack_limit = 0;
	fflush(stdout);

	/* Never unlocked: of threads that fail together, one reports. */
	flockfile(stderr);
	fputs("lisp: ", stderr);
	vfprintf(stderr, format, details);
	if (culprit != UNBOUND) {
		fputs(": ", stderr);
		print_briefly(stderr, culprit);
	}
	fputc('\n', stderr);
	_exit(EXIT_FAILURE);
}

void fail(const char *format, ...)
{
	va_list details;

	va_start(details, format);
	report(UNBOUND, format, details);
}

void fail_on(value culprit, const char *format, ...)
{
	va_list details;

	va_start(details, format);
	report(culprit, format, details);
}
