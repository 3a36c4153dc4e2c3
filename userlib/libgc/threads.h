/* SPDX-License-Identifier: MIT */
/* Clients' threads, and how many of ours help to mark. */
#ifndef LIBGC_THREADS_H
#define LIBGC_THREADS_H

#include "libgc/front.h"

/* On the first thread, once it has joined. */
void threads_init(void);

/* Under the lock. */
void threads_notice_mark_procedure(void);

/* These two run with the threads stopped. */

/* Where the client last said that the thread's stack ends. */
uintptr_t threads_stack_bottom(const struct thread *thread);

/* Pins what threads have returned that nobody has joined yet. */
void threads_pin_results(struct trace *trace);

#endif
