/* SPDX-License-Identifier: GPL-2.0 */
/* Fails each of the kernel's allocations and user copies in turn. */
#ifndef INJECTION_H
#define INJECTION_H

/*
 * Runs @trial in a new process for n = 1, 2, ... until the calls between its
 * arm() and disarm() have no nth point of failure. Exits if a trial fails or
 * leaves a page behind. A trial returns zero or an error number.
 *
 * The result names the errors in numerical order, as in "ENOMEM EFAULT". Not
 * every failure gives one: the kernel may try again, or do without.
 */
const char *fail_each(int (*trial)(void));

void arm(void);
/* Preserves errno. */
void disarm(void);

#endif /* INJECTION_H */
