// SPDX-License-Identifier: MIT
/* What a program attaches to single objects: pins, identities and finalizers. */
#include "api/result.h"
#include "collector/check.h"
#include "collector/mutator.h"

/* Changes or reads the object's entry in a table. Returns 0 or an errno. */
typedef int object_action(gca_arena *arena, const struct object *object,
			  void *context);

static int with_object(gca_arena *arena, const void *pointer,
		       object_action *action, void *context)
{
	struct object object;
	int error = EINVAL;

	if (!arena)
		return result_of(error);
	arena_lock(arena);
	if (object_find(&arena->heap, (uintptr_t)pointer, &object))
		error = action(arena, &object, context);
	arena_unlock(arena);
	return result_of(error);
}

static int pin(gca_arena *arena, const struct object *object, void *unused)
{
	struct map_entry *entry = aged_map_renew(&arena->pins, object->start);

	if (!entry)
		return ENOMEM;
	(void)unused;
	entry->value++;
	return 0;
}

static int unpin(gca_arena *arena, const struct object *object, void *unused)
{
	struct map_entry *entry = aged_map_find(&arena->pins, object->start);

	if (!entry)
		return EINVAL;
	(void)unused;
	if (!--entry->value)
		aged_map_remove(&arena->pins, entry);
	return 0;
}

static int identify(gca_arena *arena, const struct object *object,
		    void *identity)
{
	struct map_entry *entry =
		aged_map_find(&arena->identities, object->start);

	if (!entry) {
		entry = aged_map_renew(&arena->identities, object->start);
		if (!entry)
			return ENOMEM;
		entry->value = ++arena->last_identity;
	}
	*(uint64_t *)identity = entry->value;
	return 0;
}

int gca_pin(gca_arena *arena, const void *pointer)
{
	return with_object(arena, pointer, pin, NULL);
}

int gca_unpin(gca_arena *arena, const void *pointer)
{
	int result = with_object(arena, pointer, unpin, NULL);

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

static int attach_finalizer(gca_arena *arena, const struct object *object,
			    void *finalizer)
{
	return finalizers_exchange(arena, object->start, finalizer);
}

int gca_finalizer_set(gca_arena *arena, void *object,
		      void (*finalize)(void *object, void *data), void *data,
		      enum gca_order order)
{
	struct finalizer finalizer = { finalize, data,
				       order == GCA_ORDERED ?
					       FINALIZE_ORDERED :
					       FINALIZE_UNORDERED };

	if (finalize && order != GCA_ORDERED && order != GCA_UNORDERED)
		return result_of(EINVAL);
	return with_object(arena, object, attach_finalizer, &finalizer);
}

size_t gca_finalizers_run(gca_arena *arena, size_t most)
{
	struct mutator *mutator = mutator_get(arena);

	return mutator ? finalizers_run(mutator, most) : 0;
}
