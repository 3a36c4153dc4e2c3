// SPDX-License-Identifier: MIT
#include "collector/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/os.h"
#include "base/tools.h"
#include "collector/helpers.h"

/* Longer than most minor collections, and than it takes to wake a thread. */
#define SPIN_TIME (150 * MICROSECOND)
/* How often a thread that is found copying runs on, before objects stay put. */
#define MAX_REFUSALS 4

__thread struct thread this_thread;
__thread struct gca_cursor_cache gca_cursor_cache;

static int stop_signal;
static size_t cpu_count;
static size_t threads; /* relaxed: only a hint */

void thread_init(void)
{
	cpu_count = os_cpu_count();
}

void thread_count(int change)
{
	__atomic_add_fetch(&threads, change, __ATOMIC_RELAXED);
}

bool thread_any(void)
{
	return __atomic_load_n(&threads, __ATOMIC_RELAXED);
}

uint64_t thread_spin_time(void)
{
	size_t count = __atomic_load_n(&threads, __ATOMIC_RELAXED);

	return count <= cpu_count && cpu_count > 1 ? SPIN_TIME : 0;
}

void thread_after_fork(void)
{
	threads = !!this_thread.id;
	if (this_thread.id)
		this_thread.id = gettid();
	this_thread.state.word &= THREAD_PARKED;
}

static bool is_sorting(uintptr_t stack_pointer)
{
	const struct sort_mark *mark = this_thread.sort_mark;

	return (uintptr_t)mark > stack_pointer &&
	       mark->seal == ~(uintptr_t)mark;
}

static void publish_stop(const void *registers, enum hazard hazard,
			 uint32_t flag)
{
	struct stop_point stop = { .stack_pointer = (uintptr_t)registers };
	stack_t signal_stack;

	stop.hazard = is_sorting(stop.stack_pointer) ? HAZARD_COPY : hazard;
	if (this_thread.stack.end && !sigaltstack(NULL, &signal_stack) &&
	    signal_stack.ss_flags & SS_ONSTACK)
		stop.signal_stack_end =
			(uintptr_t)signal_stack.ss_sp + signal_stack.ss_size;
	this_thread.stop = stop;
	watch_add(&this_thread.state, flag);
}

/* Waits until none of @wants is left, and then drops @flags. */
static void resume(uint32_t flags, uint32_t wants)
{
	struct watch *state = &this_thread.state;

	for (;;) {
		uint32_t seen = watch_read(state);

		if (seen & THREAD_ASKED_TO_HELP) {
			watch_clear(state, THREAD_ASKED_TO_HELP);
			helpers_answer();
		} else if (seen & wants) {
			watch_wait(state, seen, thread_spin_time(), 0);
		} else if (watch_replace(state, seen, seen & ~flags)) {
			return;
		}
	}
}

static bool suspension_wanted(void)
{
	uint32_t state = watch_read(&this_thread.state);

	return state & THREAD_AUTO_WANTS && !(state & THREAD_PARKED);
}

/* All signals are blocked. A signal's frame, if any, lies above this one. */
static NOINLINE void suspend(enum hazard hazard)
{
	struct cpu_registers registers;

	cpu_save_registers(&registers);
	this_thread.refusals = 0;
	publish_stop(&registers, hazard, THREAD_SUSPENDED);
	resume(THREAD_SUSPENDED, THREAD_AUTO_WANTS);
}

static enum hazard hazard_at(const ucontext_t *context)
{
	enum cpu_activity activity = cpu_activity(context);

	if (activity == CPU_IN_SYSTEM_CALL)
		return HAZARD_NONE;
	/* memmove() holds torn pointers in memory, and shifted ones in registers. */
	if (activity == CPU_IN_STRING_COPY ||
	    image_is_libc(cpu_program_counter(context)))
		return HAZARD_COPY;
	return HAZARD_STORES;
}

/* A thread that refuses is asked again in a moment. */
static bool refuses(enum hazard hazard)
{
	if (hazard != HAZARD_COPY)
		return false;
	/* While qsort() copies back from its scratch, some pointers are nowhere else. */
	if (is_sorting((uintptr_t)__builtin_frame_address(0)) &&
	    !this_thread.sort_mark->comparing)
		return true;
	return this_thread.refusals++ < MAX_REFUSALS;
}

static void on_stop_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	enum hazard hazard = hazard_at(context);

	(void)number;
	(void)info;
	if (this_thread.critical_depth) {
		this_thread.suspension_due = true;
		return;
	}
	if (suspension_wanted() && !refuses(hazard))
		suspend(hazard);
	watch_clear(&this_thread.state, THREAD_SIGNALLED);
	errno = saved_errno;
}

static void block_signals(sigset_t *previous)
{
	/* glibc fills only its start, and the rest would be stale roots. */
	sigset_t all = { 0 };

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, previous);
}

NOINLINE void thread_suspend_now(void)
{
	int saved_errno = errno;
	sigset_t mask = { 0 };

	block_signals(&mask);
	this_thread.suspension_due = false;
	if (suspension_wanted())
		suspend(HAZARD_NONE);
	watch_clear(&this_thread.state, THREAD_SIGNALLED);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	errno = saved_errno;
}

void thread_signal(struct thread *thread)
{
	uint32_t seen = watch_read(&thread->state);

	if (!(seen & (THREAD_PARKED | THREAD_SUSPENDED | THREAD_SIGNALLED)) &&
	    watch_replace(&thread->state, seen, seen | THREAD_SIGNALLED))
		tgkill(getpid(), thread->id, stop_signal);
}

void thread_choose_signal(int number)
{
	stop_signal = number;
}

/* Takes the highest real-time signal that is free. Valgrind owns the last. */
static void install_handler(void)
{
	struct sigaction action = { .sa_sigaction = on_stop_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	/* sigfillset() leaves out glibc's own, and cancellation must wait too. */
	memset(&action.sa_mask, UINT8_MAX, sizeof(action.sa_mask));
	if (stop_signal && !sigaction(stop_signal, &action, NULL))
		return;
	stop_signal = 0;
	for (int number = SIGRTMAX - 1; number >= SIGRTMIN; number--) {
		struct sigaction present;

		if (!sigaction(number, NULL, &present) &&
		    (present.sa_handler == SIG_DFL ||
		     present.sa_handler == SIG_IGN) &&
		    !sigaction(number, &action, NULL)) {
			stop_signal = number;
			return;
		}
	}
}

static int find_stack(struct thread *thread)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	/* The kernel puts these bytes above the first thread's frames. */
	uintptr_t top = getauxval(AT_RANDOM);
	pthread_attr_t attributes;
	void *start;
	size_t size;
	int error;

	/* For that thread glibc would need /proc, and a free descriptor. */
	if (gettid() == getpid() && here < top && os_is_mapped(here, top)) {
		thread->stack = (struct extent){ here, top };
		thread->stack_grows = true;
		return 0;
	}
	error = pthread_getattr_np(pthread_self(), &attributes);
	if (error)
		return error;
	pthread_attr_getstack(&attributes, &start, &size);
	pthread_attr_destroy(&attributes);
	thread->stack =
		(struct extent){ (uintptr_t)start, (uintptr_t)start + size };
	return 0;
}

int thread_allow_suspension(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t ours;

	pthread_once(&once, install_handler);
	if (!stop_signal)
		return EAGAIN;
	sigemptyset(&ours);
	sigaddset(&ours, stop_signal);
	pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
	this_thread.fake_stack = tools_fake_stack();
	return this_thread.stack.end ? 0 : find_stack(&this_thread);
}

/* A handler of the program's must not run while objects move under it. */
NOINLINE void thread_park(void (*call)(void *), void *context)
{
	bool parked = watch_read(&this_thread.state) & THREAD_PARKED;
	struct cpu_registers registers;
	const sigset_t *outer_mask = this_thread.program_mask;
	int saved_errno = errno, cancel_state;
	sigset_t mask = { 0 };

	cpu_save_registers(&registers);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	block_signals(&mask);
	this_thread.program_mask = &mask;
	if (!parked)
		publish_stop(&registers, HAZARD_NONE, THREAD_PARKED);
	if (call)
		call(context);
	if (!parked) {
		watch_add(&this_thread.state, THREAD_IDLE);
		resume(THREAD_PARKED | THREAD_IDLE, THREAD_ALL_WANTS);
	}
	this_thread.program_mask = outer_mask;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

bool thread_awaits_stop(void)
{
	uint32_t seen = watch_read(&this_thread.state);

	if (!(seen & THREAD_ALL_WANTS))
		watch_spin(&this_thread.state, seen, thread_spin_time());
	return watch_read(&this_thread.state) & THREAD_ALL_WANTS;
}

void thread_admit_signals(void)
{
	pthread_sigmask(SIG_SETMASK, this_thread.program_mask, NULL);
	block_signals(NULL);
}

void thread_end_blocking(void *unused)
{
	int saved_errno = errno;

	(void)unused;

	resume(THREAD_PARKED, THREAD_ALL_WANTS);
	this_thread.in_blocking_region = false;
	errno = saved_errno;
}

static void begin_blocking(const void *roots)
{
	uint32_t seen;

	this_thread.in_blocking_region = true;
	__atomic_store_n(&this_thread.blocking_regions,
			 this_thread.blocking_regions + 1, __ATOMIC_RELAXED);
	/* Relaxed: only gca_arena_destroy() writes it too, and the same value. */
	__atomic_store_n(&gca_cursor_cache.arena, NULL, __ATOMIC_RELAXED);
	critical_enter();
	publish_stop(roots, HAZARD_NONE, THREAD_PARKED);
	critical_leave();
	/* A signal that is on its way lands here, not in the program's call. */
	while ((seen = watch_read(&this_thread.state)) & THREAD_SIGNALLED &&
	       seen & THREAD_AUTO_WANTS)
		watch_wait(&this_thread.state, seen, 0, 0);
}

NOINLINE void *thread_block(void *(*call)(void *), void *argument)
{
	struct {
		struct cpu_registers registers;
		void *argument;
	} roots = { .argument = argument };
	struct _pthread_cleanup_buffer cleanup;
	void *result;

	if (watch_read(&this_thread.state) & THREAD_PARKED)
		return call(argument);
	cpu_save_registers(&roots.registers);
	begin_blocking(&roots);
	_pthread_cleanup_push(&cleanup, thread_end_blocking, NULL);
	result = call(argument);
	_pthread_cleanup_pop(&cleanup, true);
	return result;
}

void *thread_unblock(void *(*call)(void *), void *argument)
{
	const void *roots = (void *)this_thread.stop.stack_pointer;
	void *result;

	if (!this_thread.in_blocking_region)
		return call(argument);
	thread_end_blocking(NULL);
	result = call(argument);
	begin_blocking(roots);
	return result;
}
