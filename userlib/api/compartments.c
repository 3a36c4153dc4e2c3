// SPDX-License-Identifier: MIT
/* Compartments, and wrappers between them. */
#include <string.h>

#include "api/result.h"
#include "base/report.h"
#include "collector/allocate.h"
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

void gca_compartment_release(gca_compartment *compartment)
{
	if (compartment &&
	    __atomic_fetch_sub(&compartment->holds, 1, __ATOMIC_RELAXED) == 0)
		fatal("gca_compartment_release() of a compartment that is not held");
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
	export_drop(export, true);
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

static void *bring(struct mutator *mutator, struct export **export)
{
	gca_arena *home = export_arena(*export);
	void *target = (void *)(*export)->target;
	const struct space *space;
	struct object object;

	if (!home || !find(target, &object))
		return fail(ESTALE);
	space = object.block->space;
	if (!space->domain && home != mutator->arena)
		return copy_into(mutator, *export, space,
				 block_object_size(object.block));
	if (!space->domain || space->domain == mutator->allocator.table.domain)
		return target;
	return find_or_add(mutator, export);
}

void *gca_wrap(gca_arena *arena, void *pointer)
{
	struct mutator *mutator = arena ? mutator_find(arena) : NULL;
	struct export *export;
	struct object object;
	gca_arena *home;
	void *result;

	if (gca_is_wrapper(pointer)) {
		pointer = gca_unwrap(pointer);
		if (!pointer)
			return NULL;
	}
	if (!arena || !find(pointer, &object) ||
	    object.start != (uintptr_t)pointer)
		return fail(EINVAL);
	home = gca_arena_of(pointer);
	if (home == arena && mutator &&
	    (!compartment_of(object.block) ||
	     compartment_of(object.block) == current_of(mutator)))
		return pointer;
	arena_lock(home);
	export = export_take(home, object.start);
	arena_unlock(home);
	if (!export)
		return fail(ENOMEM);
	mutator = mutator_get(arena);
	result = mutator ? bring(mutator, &export) : NULL;
	if (export)
		drop_export(export);
	return result;
}
