// SPDX-License-Identifier: MIT
/* Settings that are kept for their getters, and calls with nothing to do here. */
#include "libgc/abi.h"

/* The defaults are libgc's, since clients compute with them. */
EXPORT int GC_dont_expand;
EXPORT int GC_dont_precollect;
EXPORT int GC_use_entire_heap;
EXPORT int GC_full_freq = 19;
EXPORT GC_word GC_free_space_divisor = 3;
EXPORT GC_word GC_max_retries;
EXPORT unsigned long GC_time_limit = GC_TIME_UNLIMITED;

static unsigned long time_limit_ns;
static GC_word bytes_per_finalizer = 10000;
static size_t least_allocation = 1;
static int rate = 10, prior_attempts = 1, manual_dirty_bits;

ACCESSORS(int, dont_expand, GC_dont_expand)
ACCESSORS(int, dont_precollect, GC_dont_precollect)
ACCESSORS(int, full_freq, GC_full_freq)
ACCESSORS(GC_word, free_space_divisor, GC_free_space_divisor)
ACCESSORS(GC_word, max_retries, GC_max_retries)
ACCESSORS(unsigned long, time_limit, GC_time_limit)
ACCESSORS(GC_word, allocd_bytes_per_finalizer, bytes_per_finalizer)
ACCESSORS(size_t, min_bytes_allocd, least_allocation)
ACCESSORS(int, rate, rate)
ACCESSORS(int, max_prior_attempts, prior_attempts)
ACCESSORS(int, manual_vdb_allowed, manual_dirty_bits)

EXPORT struct GC_timeval_s GC_get_time_limit_tv(void)
{
	return (struct GC_timeval_s){ GC_time_limit, time_limit_ns };
}

EXPORT void GC_set_time_limit_tv(struct GC_timeval_s limit)
{
	GC_time_limit = limit.tv_ms;
	time_limit_ns = limit.tv_nsec;
}

/* The getter is how a client learns that the platform has refused. */
EXPORT void GC_set_pages_executable(int value)
{
	(void)value;
}

EXPORT int GC_get_pages_executable(void)
{
	return false;
}

/* The collector's own handlers see to every fork(). */
EXPORT void GC_set_handle_fork(int value)
{
	(void)value;
}

EXPORT void GC_atfork_prepare(void)
{
}

SYNONYM(GC_atfork_parent, GC_atfork_prepare);
SYNONYM(GC_atfork_child, GC_atfork_prepare);

/* A stopped thread asks the kernel about its signal stack. */
EXPORT void GC_register_altstack(void *stack, GC_word size, void *signal_stack,
				 GC_word signal_size)
{
	(void)stack;
	(void)size;
	(void)signal_stack;
	(void)signal_size;
}

/* The page tables see each store. */
EXPORT void GC_end_stubborn_change(const void *object)
{
	(void)object;
}

SYNONYM(GC_change_stubborn, GC_end_stubborn_change);
SYNONYM(GC_debug_change_stubborn, GC_end_stubborn_change);
SYNONYM(GC_debug_end_stubborn_change, GC_end_stubborn_change);

EXPORT int GC_incremental_protection_needs(void)
{
	return GC_PROTECTS_NONE;
}

/* They are roots at every collection. */
EXPORT void GC_push_finalizer_structures(void)
{
}

/* Objects stay valid until the process ends. */
EXPORT void GC_deinit(void)
{
}
