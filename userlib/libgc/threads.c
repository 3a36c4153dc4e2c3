// SPDX-License-Identifier: MIT
#include "libgc/threads.h"

#include "collector/helpers.h"
#include "libgc/log.h"

EXPORT char *GC_stackbottom;
EXPORT int GC_parallel;

static size_t helpers_wanted = SIZE_MAX;
static bool has_mark_procedure, is_multithreaded;
static __thread uintptr_t own_stack_bottom;

/* A client without threads may have mark procedures that cannot run at once. */
static void limit_helpers(void)
{
	helpers_limit(has_mark_procedure && !is_multithreaded ? 0 :
								helpers_wanted);
	GC_parallel = is_multithreaded ? (int)helpers_most() : 0;
}

void threads_init(void)
{
	if (!GC_stackbottom)
		GC_stackbottom = (char *)align_down(this_thread.stack.end,
						    MIN_OBJECT_BYTES);
	front_lock();
	limit_helpers();
	front_unlock();
}

void threads_notice_mark_procedure(void)
{
	has_mark_procedure = true;
	limit_helpers();
}

/* They start when a collection first has work for them. */
EXPORT void GC_start_mark_threads(void)
{
	front_lock();
	is_multithreaded = true;
	limit_helpers();
	front_unlock();
}

SYNONYM(GC_allow_register_threads, GC_start_mark_threads);

EXPORT void GC_set_markers_count(unsigned int count)
{
	if (!front_arena_if_any())
		helpers_wanted = count ? count - 1 : SIZE_MAX;
}

EXPORT int GC_get_parallel(void)
{
	return GC_parallel;
}

/* Every thread's variables lie at the same distances from each other. */
static uintptr_t *stack_bottom_of(const struct thread *thread)
{
	if (thread->stack_grows)
		return (uintptr_t *)&GC_stackbottom;
	return (uintptr_t *)((uintptr_t)thread + (uintptr_t)&own_stack_bottom -
			     (uintptr_t)&this_thread);
}

uintptr_t threads_stack_bottom(const struct thread *thread)
{
	uintptr_t bottom = *(const word_t *)stack_bottom_of(thread);

	return bottom ? bottom : thread->stack.end;
}

EXPORT void *GC_get_my_stackbottom(struct GC_stack_base *base)
{
	gca_join(front_arena());
	base->mem_base = (void *)threads_stack_bottom(&this_thread);
	return &this_thread;
}

EXPORT void GC_set_stackbottom(void *thread, const struct GC_stack_base *base)
{
	if (front_arena_if_any())
		*(word_t *)stack_bottom_of(thread ? thread : &this_thread) =
			(uintptr_t)base->mem_base;
	else
		GC_stackbottom = base->mem_base;
}

EXPORT int GC_get_stack_base(struct GC_stack_base *base)
{
	pthread_attr_t attributes;
	void *start;
	size_t size;

	if (pthread_getattr_np(pthread_self(), &attributes))
		return GC_UNIMPLEMENTED;
	pthread_attr_getstack(&attributes, &start, &size);
	pthread_attr_destroy(&attributes);
	base->mem_base = (char *)start + size;
	return GC_SUCCESS;
}

EXPORT void *GC_call_with_stack_base(GC_stack_base_func call, void *context)
{
	struct GC_stack_base base = { &base };

	return call(&base, context);
}

EXPORT int GC_thread_is_registered(void)
{
	gca_arena *arena = front_arena_if_any();

	return arena && mutator_find(arena);
}

EXPORT int GC_register_my_thread(const struct GC_stack_base *base)
{
	if (GC_thread_is_registered())
		return GC_DUPLICATE;
	own_stack_bottom = (uintptr_t)base->mem_base;
	if (gca_join(front_arena()))
		log_fatal("cannot register a thread: %m");
	return GC_SUCCESS;
}

EXPORT int GC_unregister_my_thread(void)
{
	gca_leave(front_arena());
	return GC_SUCCESS;
}

EXPORT void *GC_do_blocking(GC_fn_type call, void *context)
{
	return thread_block(call, context);
}

EXPORT void *GC_call_with_gc_active(GC_fn_type call, void *context)
{
	return thread_unblock(call, context);
}

EXPORT void GC_stop_world_external(void)
{
	arena_hold_others(front_arena());
}

EXPORT void GC_start_world_external(void)
{
	arena_release_others(front_arena());
}
