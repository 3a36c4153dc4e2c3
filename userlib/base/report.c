// SPDX-License-Identifier: MIT
#include "base/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void report(const char *format, ...)
{
	char line[512] = "gcarena: ";
	size_t length = strlen(line);
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	va_end(arguments);
	/* Names and settings come from users, and must not steer a terminal. */
	for (; line[length]; length++) {
		if ((unsigned char)line[length] < ' ' || line[length] == '\177')
			line[length] = '?';
	}
	line[length++] = '\n';
	/* stdio takes a lock, and write() is a cancellation point. */
	syscall(SYS_write, STDERR_FILENO, line, length);
	errno = saved_errno;
}
