// SPDX-License-Identifier: MIT
/* Compartments, and wrappers between them. */
#include <string.h>

#include "api/result.h"
#include "base/report.h"
#include "collector/allocate.h"
#include "collector/reaper.h"
#include "collector/wrappers.h"

gca_compartment *gca_compartment_create(gca_arena *arena)
{
	gca_compartment *compartment;

	if (!arena)
		return fail(EINVAL);
	arena_lock(arena);
	compartment = compartment_create(arena);
	arena_unlock(arena);
	return compartment ? compartment : fail(ENOMEM);
}

void gca_compartment_hold(gca_compartment *compartment)
{
	if (compartment)
		__atomic_add_fetch(&compartment->holds, 1, __ATOMIC_RELAXED);
}

/* The lock keeps a released arena from ending between the two steps. */
void gca_compartment_release(gca_compartment *compartment)
{
	gca_arena *arena = compartment ? compartment->arena : NULL;
	size_t holds;

	if (!arena)
		return;
	critical_enter();
	pthread_mutex_lock(&export_lock);
	holds = __atomic_fetch_sub(&compartment->holds, 1, __ATOMIC_RELAXED);
	if (holds == 1 && !arena->export_roots)
		reaper_notice(arena, true);
	pthread_mutex_unlock(&export_lock);
	critical_leave();
	if (!holds)
		fatal("%s() of a compartment that is not held", __func__);
}

static gca_compartment *current_of(const struct mutator *mutator)
{
	return (gca_compartment *)mutator->allocator.table.domain;
}

gca_compartment *gca_compartment_enter(gca_compartment *compartment)
{
	struct mutator *mutator =
		mutator_get(compartment ? compartment->arena : NULL);
	gca_compartment *previous;
	bool entered;

	if (!mutator)
		return NULL;
	previous = current_of(mutator);
	critical_enter();
	entered = previous == compartment ||
		  allocator_enter(&mutator->allocator, &compartment->domain);
	mutator_cache(mutator);
	critical_leave();
	return entered ? previous : fail(ENOMEM);
}

/* No lock is needed, as nothing changes the block of a live object. */
static bool find(const void *pointer, struct object *object)
{
	gca_arena *arena = gca_arena_of(pointer);

	return arena && object_find(&arena->heap, (uintptr_t)pointer, object);
}

gca_compartment *gca_compartment_of(const void *pointer)
{
	struct object object;

	return find(pointer, &object) ? compartment_of(object.block) : NULL;
}

int gca_is_wrapper(const void *pointer)
{
	struct object object;

	return find(pointer, &object) && object.start == (uintptr_t)pointer &&
	       object.block->space->layout->origin == &wrapper_type;
}

/* Under the lock, since another thread may cut it. */
static struct export *take_export_of(gca_arena *arena,
				     const struct wrapper *wrapper)
{
	struct export *export;

	arena_lock(arena);
	export = wrapper->export;
	if (export)
		export_share(export);
	arena_unlock(arena);
	return export;
}

static void drop_export(struct export *export)
{
	critical_enter();
	export_drop(export, REFERENCE_PASSING);
	critical_leave();
}

/* Joining may collect, so the export keeps the target meanwhile. */
static NOINLINE void *join_and_unwrap(gca_arena *arena,
				      const struct wrapper *wrapper)
{
	struct export *export = take_export_of(arena, wrapper);
	gca_arena *home = export ? export_arena(export) : NULL;
	void *target = home ? NULL : fail(ESTALE);

	if (home && mutator_get(home))
		target = (void *)export->target;
	if (export)
		drop_export(export);
	return target;
}

void *gca_unwrap(const void *pointer)
{
	const struct wrapper *wrapper = pointer;
	gca_arena *arena = gca_arena_of(pointer), *home;
	void *target;

	if (!gca_is_wrapper(pointer))
		return fail(EINVAL);
	/* Relaxed: a cut that races with this may come before or after it. */
	target = __atomic_load_n(&wrapper->local_target, __ATOMIC_RELAXED);
	if (target)
		return target;
	arena_lock(arena);
	home = wrapper->export ? export_arena(wrapper->export) : NULL;
	if (home && mutator_find(home))
		target = (void *)wrapper->export->target;
	/* The address must be in sight before the thread can be suspended. */
	__asm__ volatile("" : "+r"(target));
	arena_unlock(arena);
	return target ? target : join_and_unwrap(arena, wrapper);
}

int gca_cut(void *wrapper)
{
	gca_arena *arena = gca_arena_of(wrapper);

	if (!gca_is_wrapper(wrapper))
		return result_of(EINVAL);
	arena_lock(arena);
	wrappers_cut(gca_compartment_of(wrapper), wrapper);
	arena_unlock(arena);
	return 0;
}

/* The allocation may move the original, which its export follows. */
static void *copy_into(struct mutator *mutator, const struct export *export,
		       const struct space *space, size_t size)
{
	void *copy = space->slot_size ?
			     allocate_small(mutator, space->key) :
			     allocate_large(mutator, space->key, size, NULL);

	return copy ? memcpy(copy, (void *)export->target, size) : NULL;
}

/* Uses up the reference to @export if it makes a wrapper. */
static void *find_or_add(struct mutator *mutator, struct export **export)
{
	gca_compartment *compartment = current_of(mutator);
	struct wrapper *wrapper, *fresh = NULL;
	gca_arena *arena = mutator->arena;
	size_t key = wrapper_key();

	for (;;) {
		arena_lock(arena);
		wrapper = wrappers_find(compartment, *export);
		if (!wrapper && fresh &&
		    wrappers_add(compartment, fresh, *export)) {
			wrapper = fresh;
			*export = NULL;
		}
		__asm__ volatile("" : "+r"(wrapper));
		arena_unlock(arena);
		if (wrapper || fresh || !key)
			return wrapper ? wrapper : fail(ENOMEM);
		fresh = allocate_small(mutator, key);
		if (!fresh)
			return NULL;
	}
}

/* The caller may look at the target only if it has joined the target's arena. */
static void *bring(struct mutator *mutator, struct export **export,
		   bool was_wrapped)
{
	gca_arena *home = export_arena(*export);
	const struct space *space;
	struct object object;
	void *target;

	if (!home)
		return fail(ESTALE);
	if (was_wrapped && home != mutator->arena)
		return find_or_add(mutator, export);
	target = (void *)(*export)->target;
	if (!find(target, &object))
		return fail(ESTALE);
	space = object.block->space;
	if (!space->domain && home != mutator->arena)
		return copy_into(mutator, *export, space,
				 block_object_size(object.block));
	if (!space->domain || space->domain == mutator->allocator.table.domain)
		return target;
	return find_or_add(mutator, export);
}

static bool is_at_home(gca_arena *arena, const struct object *object)
{
	const gca_compartment *compartment = compartment_of(object->block);
	const struct mutator *mutator =
		arena_of(object->start) == arena ? mutator_find(arena) : NULL;

	return mutator && (!compartment || compartment == current_of(mutator));
}

static struct export *export_object(gca_arena *home, void *start)
{
	struct export *export;

	arena_lock(home);
	export = export_take(home, (uintptr_t)start);
	arena_unlock(home);
	return export;
}

void *gca_wrap(gca_arena *arena, void *pointer)
{
	gca_arena *home = gca_arena_of(pointer);
	bool wrapped = gca_is_wrapper(pointer);
	struct mutator *mutator;
	struct export *export;
	struct object object;
	void *result;

	if (!arena || !find(pointer, &object) ||
	    object.start != (uintptr_t)pointer)
		return fail(EINVAL);
	if (!wrapped && is_at_home(arena, &object))
		return pointer;
	export = wrapped ? take_export_of(home, pointer) :
			   export_object(home, pointer);
	if (!export)
		return fail(wrapped ? ESTALE : ENOMEM);
	mutator = mutator_get(arena);
	result = mutator ? bring(mutator, &export, wrapped) : NULL;
	if (export)
		drop_export(export);
	return result;
}
