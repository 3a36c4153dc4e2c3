// SPDX-License-Identifier: MIT
/* Registered roots, handles and stacks. */
#include "collector/roots.h"

#include "api/result.h"
#include "collector/check.h"
#include "collector/mutator.h"
#include "collector/stacks.h"

static int add_root(gca_arena *arena, struct root root)
{
	uintptr_t start = (uintptr_t)root.slots;
	int error;

	if (!arena || !start || start % WORD_BYTES || heap_of(start) ||
	    root.capacity > excess(ADDRESS_MASK, start) / WORD_BYTES)
		return result_of(EINVAL);
	arena_lock(arena);
	error = roots_add(arena, root);
	arena_unlock(arena);
	return result_of(error);
}

int gca_root_add(gca_arena *arena, void *slots, size_t count)
{
	return add_root(arena, (struct root){ slots, count, NULL });
}

int gca_root_add_live(gca_arena *arena, void *slots, size_t capacity,
		      const size_t *live)
{
	if (!live || heap_of((uintptr_t)live))
		return result_of(EINVAL);
	return add_root(arena, (struct root){ slots, capacity, live });
}

int gca_root_remove(gca_arena *arena, void *slots)
{
	int error;

	if (!arena)
		return result_of(EINVAL);
	arena_lock(arena);
	error = roots_remove(arena, slots);
	arena_unlock(arena);
	return result_of(error);
}

/* A thread that cannot join has no handles, which depth zero says too. */
gca_scope gca_scope_open(gca_arena *arena)
{
	const struct mutator *mutator = mutator_get(arena);

	return (gca_scope){ mutator ? mutator->handles.depth : 0 };
}

void gca_scope_close(gca_arena *arena, gca_scope scope)
{
	struct mutator *mutator = mutator_get(arena);

	if (!mutator)
		return;
	if (scope.depth > mutator->handles.depth) {
		check_misuse("closes a scope that is closed already");
		return;
	}
	critical_enter();
	handles_truncate(&mutator->handles, scope.depth);
	critical_leave();
}

void **gca_handle(gca_arena *arena, void *value)
{
	struct mutator *mutator = mutator_get(arena);
	word_t *slot;

	if (!mutator)
		return NULL;
	critical_enter();
	slot = handles_push(&mutator->handles, (uintptr_t)value);
	critical_leave();
	if (!slot)
		errno = ENOMEM;
	return (void **)slot;
}

static bool read_extent(const void *start, size_t size, struct extent *extent)
{
	*extent = (struct extent){ (uintptr_t)start, (uintptr_t)start + size };
	return extent->start % WORD_BYTES == 0 && !start == !size &&
	       size <= excess(ADDRESS_MASK, extent->start) &&
	       !heap_of(extent->start);
}

static int set_own_context(gca_arena *arena, struct extent context)
{
	struct mutator *mutator = mutator_get(arena);

	if (!mutator)
		return -1;
	if (!mutator->context.start == !context.start)
		return result_of(context.start ? EEXIST : ENOENT);
	critical_enter();
	mutator->context = context;
	critical_leave();
	return 0;
}

int gca_stack_add(gca_arena *arena, void *stack, size_t size,
		  const void *context, size_t context_size)
{
	struct stack record = { 0 };
	int error;

	if (!arena || arena->mode != GCA_ROOTS_AUTO || (!stack && !context) ||
	    !read_extent(stack, size, &record.extent) ||
	    !read_extent(context, context_size, &record.context))
		return result_of(EINVAL);
	if (!stack)
		return set_own_context(arena, record.context);
	arena_lock(arena);
	error = stacks_add(arena, record);
	arena_unlock(arena);
	return result_of(error);
}

int gca_stack_remove(gca_arena *arena, void *stack)
{
	int error;

	if (!arena || arena->mode != GCA_ROOTS_AUTO)
		return result_of(EINVAL);
	if (!stack)
		return set_own_context(arena, (struct extent){ 0, 0 });
	arena_lock(arena);
	error = stacks_remove(arena, (uintptr_t)stack);
	arena_unlock(arena);
	return result_of(error);
}

void gca_trace(gca_tracer *tracer, void *slot)
{
	tracer->visit(tracer, slot);
}
