// SPDX-License-Identifier: MIT
#include "libgc/finalization.h"

#include "libgc/log.h"

EXPORT int GC_finalize_on_demand;
EXPORT GC_finalizer_notifier_proc GC_finalizer_notifier;
/* What a finalizer can reach is kept for it whatever this says. */
EXPORT int GC_java_finalization = 1;

static GC_await_finalize_proc on_queued;
static GC_word notified_at; /* a count of collections */
/* Inverted, or it would be a root. Only the thread that collects uses it. */
static uintptr_t hidden_on_cycle;

ACCESSORS(int, finalize_on_demand, GC_finalize_on_demand)
ACCESSORS(int, java_finalization, GC_java_finalization)
LOCKED_ACCESSORS(GC_finalizer_notifier_proc, finalizer_notifier,
		 GC_finalizer_notifier)
LOCKED_ACCESSORS(GC_await_finalize_proc, await_finalize_proc, on_queued)

static void exchange(void *pointer, struct finalizer finalizer,
		     GC_finalization_proc *old_call, void **old_data)
{
	struct object object;
	gca_arena *arena;
	int error = 0;

	if (GC_find_leak)
		return;
	arena = front_lock();
	if (front_find(pointer, &object))
		error = finalizers_exchange(arena, object.start, &finalizer);
	else
		finalizer.call = NULL;
	if (!error && old_call)
		*old_call = finalizer.call;
	if (!error && old_data)
		*old_data = finalizer.call ? finalizer.data : NULL;
	front_unlock();
	if (error)
		log_warning("gcarena: no memory for a finalizer of %#lx\n",
			    (GC_word)pointer);
}

#define REGISTRAR(suffix, order)                                          \
	EXPORT void GC_register_finalizer##suffix(                        \
		void *object, GC_finalization_proc call, void *data,      \
		GC_finalization_proc *old_call, void **old_data)          \
	{                                                                 \
		exchange(object, (struct finalizer){ call, data, order }, \
			 old_call, old_data);                             \
	}                                                                 \
	SYNONYM(GC_debug_register_finalizer##suffix,                      \
		GC_register_finalizer##suffix)

REGISTRAR(, FINALIZE_ACYCLIC);
REGISTRAR(_ignore_self, FINALIZE_IGNORING_SELF);
REGISTRAR(_no_order, FINALIZE_UNORDERED);
REGISTRAR(_unreachable, FINALIZE_LAST);

EXPORT int GC_should_invoke_finalizers(void)
{
	gca_arena *arena = front_arena_if_any();

	return arena && finalizers_waiting(&arena->finalizers);
}

static void *run_all(void *unused)
{
	struct mutator *mutator = mutator_get(front.arena);

	(void)unused;
	return (void *)(mutator ? finalizers_run(mutator, SIZE_MAX) : 0);
}

EXPORT int GC_invoke_finalizers(void)
{
	if (!GC_should_invoke_finalizers())
		return 0;
	return (int)(size_t)thread_unblock(run_all, NULL);
}

/* Relaxed: the exchange only picks one thread to notify for each number. */
void finalization_run_or_notify(void)
{
	GC_word number =
		__atomic_load_n(&front.arena->collections, __ATOMIC_RELAXED);
	GC_finalizer_notifier_proc notify = GC_get_finalizer_notifier();

	if (!GC_finalize_on_demand)
		GC_invoke_finalizers();
	else if (notify &&
		 __atomic_load_n(&notified_at, __ATOMIC_RELAXED) != number &&
		 __atomic_exchange_n(&notified_at, number, __ATOMIC_RELAXED) !=
			 number)
		notify();
}

void finalization_on_unreachable(void *object, bool on_cycle)
{
	if (on_cycle)
		hidden_on_cycle = ~(uintptr_t)object;
	else if (on_queued)
		on_queued(object);
}

void finalization_warn_of_cycles(void)
{
	if (hidden_on_cycle)
		log_warning(
			"gcarena: %#lx is on a cycle, so its finalizer cannot run\n",
			~hidden_on_cycle);
	hidden_on_cycle = 0;
}
