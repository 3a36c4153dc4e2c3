// SPDX-License-Identifier: MIT
/* Registered roots, handles, pins and identities. */
#include "collector/roots.h"

#include "api/result.h"
#include "collector/check.h"
#include "collector/mutator.h"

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

/* Changes or reads the object's entry in a table. Returns 0 or an errno. */
typedef int object_action(gca_arena *arena, const struct object *object,
			  uint64_t *result);

static int with_object(gca_arena *arena, const void *pointer,
		       object_action *action, uint64_t *result)
{
	struct object object;
	int error = EINVAL;

	if (!arena)
		return result_of(error);
	arena_lock(arena);
	if (object_find(&arena->heap, (uintptr_t)pointer, &object))
		error = action(arena, &object, result);
	arena_unlock(arena);
	return result_of(error);
}

static int pin(gca_arena *arena, const struct object *object, uint64_t *count)
{
	struct map_entry *entry = object_table_get(&arena->pins, object);

	if (!entry)
		return ENOMEM;
	*count = ++entry->value;
	return 0;
}

static int unpin(gca_arena *arena, const struct object *object, uint64_t *count)
{
	struct map_entry *entry = object_table_find(&arena->pins, object);

	if (!entry)
		return EINVAL;
	*count = --entry->value;
	if (!*count)
		object_table_remove(&arena->pins, object, entry);
	return 0;
}

static int identify(gca_arena *arena, const struct object *object,
		    uint64_t *identity)
{
	struct map_entry *entry = object_table_get(&arena->identities, object);

	if (!entry)
		return ENOMEM;
	if (!entry->value)
		entry->value = ++arena->last_identity;
	*identity = entry->value;
	return 0;
}

int gca_pin(gca_arena *arena, const void *pointer)
{
	uint64_t count;

	return with_object(arena, pointer, pin, &count);
}

int gca_unpin(gca_arena *arena, const void *pointer)
{
	uint64_t count;
	int result = with_object(arena, pointer, unpin, &count);

	if (result)
		check_misuse("unpins what is not pinned");
	return result;
}

uint64_t gca_identity(gca_arena *arena, const void *pointer)
{
	uint64_t identity = 0;

	with_object(arena, pointer, identify, &identity);
	return identity;
}
