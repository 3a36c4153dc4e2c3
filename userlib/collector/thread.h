/* SPDX-License-Identifier: MIT */
/*
 * How a thread comes to a stop, for any number of arenas at once.
 *
 * A thread is *parked* at a collection point, which every arena accepts, or
 * *suspended* anywhere by a signal, which only automatic roots accept. A thread
 * that collects, or waits its turn to, is parked all the while; so stops need
 * no order among them. The library takes its locks only while parked or in a
 * critical section, which puts off suspension; so no stopped thread holds one.
 */
#ifndef COLLECTOR_THREAD_H
#define COLLECTOR_THREAD_H

#include <gcarena.h>
#include <signal.h>

#include "base/image.h"
#include "base/map.h"
#include "base/watch.h"

/* A thread's state: some flags, and how many arenas of each mode want it. */
#define THREAD_PARKED (WATCH_ONE << 0)
#define THREAD_SUSPENDED (WATCH_ONE << 1)
#define THREAD_SIGNALLED (WATCH_ONE << 2)
#define THREAD_IDLE (WATCH_ONE << 3) /* parked, with nothing to do but wait */
#define THREAD_ASKED_TO_HELP (WATCH_ONE << 4)
#define THREAD_WANTED_AUTO (1U << 6)
#define THREAD_WANTED_EXACT (1U << 19)
#define THREAD_AUTO_WANTS (THREAD_WANTED_EXACT - THREAD_WANTED_AUTO)
#define THREAD_ALL_WANTS (~(THREAD_WANTED_AUTO - 1))

/* What a stopped thread may have half done, from the least to the most. */
enum hazard {
	HAZARD_NONE,
	HAZARD_STORES, /* two stores that belong together */
	HAZARD_COPY /* a copy or a sort, with pointers where no scan sees them */
};

/* Written before a thread's state says that it has stopped. */
struct stop_point {
	uintptr_t stack_pointer; /* its registers lie above this */
	uintptr_t signal_stack_end; /* zero unless it runs on one */
	enum hazard hazard;
};

/* In the frame of a running qsort(). */
struct sort_mark {
	/* Its address inverted, so that one that longjmp has left is recognised. */
	uintptr_t seal;
	bool comparing;
};

struct thread {
	struct watch state;
	unsigned int critical_depth;
	bool suspension_due;
	bool in_blocking_region;
	unsigned int refusals;
	uint64_t blocking_regions; /* entered so far; others read it, relaxed */
	struct stop_point stop;
	const struct sort_mark *sort_mark;
	const sigset_t *program_mask; /* while the library blocks signals */

	pid_t id;
	pthread_t handle;
	struct extent stack; /* empty until it joins an automatic arena */
	bool stack_grows; /* below that, as far as it is mapped */
	uintptr_t foreign_stack_end; /* a front's word on where it runs instead */
	void *fake_stack;
	struct gca_cursor_cache *cache;
	struct mutator *cached; /* whose cursors those are */
	struct map mutators; /* by arena */
};

extern __thread struct thread this_thread __attribute__((visibility("hidden")));

/* Before any thread joins: stops use this signal, not a free real-time one. */
void thread_choose_signal(int number);

/* Makes the caller ready for suspension. Returns 0 or an errno. */
int thread_allow_suspension(void);

/* Asks @thread to suspend itself, unless it has been asked. */
void thread_signal(struct thread *thread);

void thread_suspend_now(void);

/* The fences order these against the thread's own signal handler. */
static inline void critical_enter(void)
{
	this_thread.critical_depth++;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void critical_leave(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	this_thread.critical_depth--;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (unlikely(this_thread.suspension_due) && !this_thread.critical_depth)
		thread_suspend_now();
}

/* Unlike the macros, these run on longjmp() too, and need no unwinder linked. */
/* NOLINTBEGIN(bugprone-reserved-identifier): glibc exports but does not declare them */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer,
			   void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier) */

/* Runs the library's @call, if any, parked and with signals blocked. */
void thread_park(void (*call)(void *), void *context);

/* Runs the program's @call parked. */
void *thread_block(void *(*call)(void *), void *argument);

/* Runs the program's @call outside the blocking region, if it is in one. */
void *thread_unblock(void *(*call)(void *), void *argument);

/* For a thread that an exception has taken out of a blocking region. */
void thread_end_blocking(void *unused);

/* Lets the program's pending signals in, during a wait that has grown long. */
void thread_admit_signals(void);

static inline void thread_poll(void)
{
	if (unlikely(watch_read(&this_thread.state) & THREAD_ALL_WANTS))
		thread_park(NULL, NULL);
}

/* For a parked thread: whether a stop wants it, now or within a moment. */
bool thread_awaits_stop(void);

/* Counts threads in and out of the library. */
void thread_count(int change);
bool thread_any(void);

/* How long to wait busily for another thread: not at all if CPUs are short. */
uint64_t thread_spin_time(void);

void thread_init(void);
void thread_after_fork(void);

#endif
