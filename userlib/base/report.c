// SPDX-License-Identifier: MIT
#include "base/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void report_to(int descriptor, const char *format, va_list arguments)
{
	char line[512] = REPORT_PREFIX;
	size_t length = strlen(line);
	int saved_errno = errno;

	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	/* Names and settings come from users, and must not steer a terminal. */
	for (; line[length]; length++) {
		if ((unsigned char)line[length] < ' ' || line[length] == '\177')
			line[length] = '?';
	}
	line[length++] = '\n';
	/* stdio takes a lock, and write() is a cancellation point. */
	syscall(SYS_write, descriptor, line, length);
	errno = saved_errno;
}

void report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	report_to(STDERR_FILENO, format, arguments);
	va_end(arguments);
}
