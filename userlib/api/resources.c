// SPDX-License-Identifier: MIT
/* Handles for outside resources. */
#include "api/result.h"
#include "collector/mutator.h"

/* A resource larger than this is a mistake, and could overflow the sums. */
#define MAX_RESOURCE_BYTES ((size_t)1 << 40)

struct field_search {
	uintptr_t address;
	bool found;
};

static void match_field(void *context, const struct record *record,
			const struct field *first_field, uintptr_t at,
			word_t *first, word_t *end)
{
	struct field_search *search = context;

	(void)first_field;
	(void)end;
	for (size_t i = 0; !first && i < record->coupled_count; i++) {
		const struct field *field = &record->fields[i];

		search->found |= field->kind == GCA_FIELD_RESOURCE &&
				 search->address - at - field->offset <
					 field->count * sizeof(gca_resource);
	}
}

/* Whether a collection would find a handle there. */
static bool is_seen(const gca_arena *arena, const gca_resource *field)
{
	struct field_search search = { (uintptr_t)field, false };
	struct object object;

	if (!field || search.address % sizeof(*field))
		return false;
	if (!heap_of(search.address))
		return arena->mode == GCA_ROOTS_AUTO;
	if (object_find(&arena->heap, search.address, &object))
		layout_walk(object.block->space->layout, object.start,
			    block_object_size(object.block), search.address,
			    search.address + sizeof(*field), match_field,
			    &search);
	return search.found;
}

/* Joining would be a collection point, after which @field could be stale. */
static struct mutator *member_of(gca_arena *arena, const gca_resource *field)
{
	if (!arena || !field)
		return fail(EINVAL);
	if (gca_cursor_cache.arena != arena && heap_of((uintptr_t)field) &&
	    !mutator_find(arena))
		return fail(EPERM);
	return mutator_get(arena);
}

int gca_resource_set(gca_arena *arena, gca_resource *field,
		     const gca_resource_tag *tag, void *address, size_t bytes)
{
	struct mutator *mutator = member_of(arena, field);
	struct heap *heap;
	size_t index;

	if (!mutator)
		return -1;
	if (!tag || !address || bytes > MAX_RESOURCE_BYTES ||
	    !is_seen(arena, field))
		return result_of(EINVAL);
	heap = &arena->heap;
	arena_lock(arena);
	index = resources_add(&arena->resources, tag, address, bytes);
	if (index) {
		*field = handle_of(index);
		heap->young_bytes += bytes + sizeof(struct resource);
	}
	/* Without its cursors, the thread's next allocation collects. */
	if (heap->young_bytes >= heap->young_budget)
		allocator_retire(&mutator->allocator, false);
	arena_unlock(arena);
	return result_of(index ? 0 : ENOMEM);
}

/* In a critical section. Returns 0 or an errno. */
static int look_up(const gca_arena *arena, const gca_resource *field,
		   const gca_resource_tag *tag, struct resource **entry)
{
	const gca_resource_tag *found = NULL;

	*entry = resource_at(&arena->resources, index_of(*field));
	/* Acquire: see resources_add(). Relaxed: as in resources_take(). */
	if (*entry)
		found = __atomic_load_n(&(*entry)->tag, __ATOMIC_ACQUIRE);
	if (!found || __atomic_load_n(&(*entry)->closed, __ATOMIC_RELAXED))
		return EBADF;
	return found == tag ? 0 : EPROTOTYPE;
}

void *gca_resource_get(gca_arena *arena, const gca_resource *field,
		       const gca_resource_tag *tag)
{
	struct resource *entry;
	void *address;
	int error;

	if (!member_of(arena, field))
		return NULL;
	critical_enter();
	error = look_up(arena, field, tag, &entry);
	address = error ? NULL : entry->address;
	critical_leave();
	return error ? fail(error) : address;
}

/* Ends the lock, and releases the resource if it is closed and not on loan. */
static int unlock_and_release(gca_arena *arena, struct resource *entry,
			      int error)
{
	struct resource taken = { 0 };

	if (!error && entry->closed && !entry->loans)
		taken = resources_take(&arena->resources, entry);
	arena_unlock(arena);
	resource_release(arena, taken);
	return result_of(error);
}

int gca_resource_close(gca_arena *arena, const gca_resource *field,
		       const gca_resource_tag *tag)
{
	struct resource *entry;
	int error;

	if (!member_of(arena, field))
		return -1;
	arena_lock(arena);
	error = look_up(arena, field, tag, &entry);
	if (!error)
		__atomic_store_n(&entry->closed, true, __ATOMIC_RELAXED);
	return unlock_and_release(arena, entry, error);
}

void *gca_resource_borrow(gca_arena *arena, const gca_resource *field,
			  const gca_resource_tag *tag, gca_loan *loan)
{
	struct resource *entry;
	void *address = NULL;
	int error;

	if (!member_of(loan ? arena : NULL, field))
		return NULL;
	arena_lock(arena);
	error = look_up(arena, field, tag, &entry);
	if (!error && entry->loans == UINT16_MAX)
		error = EOVERFLOW;
	*loan = (gca_loan){ error ? 0 : (uint32_t)index_of(*field) };
	if (!error) {
		entry->loans++;
		arena->resources.loans++;
		resources_hold(&arena->resources, loan->entry, true);
		address = entry->address;
	}
	arena_unlock(arena);
	return error ? fail(error) : address;
}

int gca_resource_return(gca_arena *arena, gca_loan *loan)
{
	struct resource *entry;

	if (!arena || !loan)
		return result_of(EINVAL);
	arena_lock(arena);
	entry = resource_at(&arena->resources, loan->entry);
	if (!entry || !entry->loans)
		return unlock_and_release(arena, entry, EINVAL);
	arena->resources.loans--;
	if (!--entry->loans)
		resources_hold(&arena->resources, loan->entry, false);
	loan->entry = 0;
	return unlock_and_release(arena, entry, 0);
}
