// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <sys/mman.h>

#include "ledger.h"

/* Enough for a long run of the mutator. Only what is used takes memory. */
#define MAX_RESOURCES GIB(1)

enum { CLOSED = 1, RELEASED = 2 };

/* All three are sequentially consistent. */
static atomic_uchar *states;
static atomic_size_t opened_count, released_count;

__attribute__((constructor)) static void map_ledger(void)
{
	states = mmap(NULL, MAX_RESOURCES, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	REQUIRE(states != MAP_FAILED);
}

static void note_release(gca_arena *heap, void *address)
{
	REQUIRE(!(atomic_fetch_or((atomic_uchar *)address, RELEASED) &
		  RELEASED));
	released_count++;
}

const gca_resource_tag ledger_tag = { "ledger", note_release };

static gca_arena *home_of(const gca_resource *field)
{
	return gca_arena_of(field) ? gca_arena_of(field) : arena;
}

size_t open_resource(gca_resource *field, size_t bytes)
{
	const size_t number = opened_count++;

	REQUIRE(number < MAX_RESOURCES);
	REQUIRE(!gca_resource_set(home_of(field), field, &ledger_tag,
				  resource_address(number), bytes));
	return number;
}

void close_resource(const gca_resource *field, size_t number)
{
	states[number] |= CLOSED;
	REQUIRE(!gca_resource_close(home_of(field), field, &ledger_tag));
}

bool is_closed(size_t number)
{
	return states[number] & CLOSED;
}

void *resource_address(size_t number)
{
	return &states[number];
}

bool leads_to(const gca_resource *field, size_t number)
{
	return gca_resource_get(home_of(field), field, &ledger_tag) ==
		       resource_address(number) &&
	       !is_released(number);
}

bool is_released(size_t number)
{
	return states[number] & RELEASED;
}

size_t count_opened(void)
{
	return opened_count;
}

size_t count_released(void)
{
	return released_count;
}

struct owner *new_owner(size_t bytes)
{
	struct owner *owner = gca_new(arena, &owner_type);

	REQUIRE(owner);
	owner->number = (uint32_t)open_resource(&owner->handle, bytes);
	return owner;
}

bool owns(const struct owner *owner)
{
	return leads_to(&owner->handle, owner->number);
}

NOINLINE void add_owners(void **slot, size_t count)
{
	while (count--) {
		struct owner *owner = new_owner(0);

		owner->next = *slot;
		*slot = owner;
	}
}

NOINLINE size_t thin_out(void **slot, size_t period)
{
	uint64_t random = period;
	size_t kept = 0;

	for (struct owner **link = (struct owner **)slot; *link;) {
		struct owner *owner = *link;

		if (random_below(&random, period)) {
			*link = owner->next;
			owner->next = NULL;
		} else {
			link = &owner->next;
			kept++;
		}
	}
	return kept;
}

NOINLINE size_t count_owners(const struct owner *first)
{
	size_t count = 0;

	for (; first; first = first->next, count++)
		REQUIRE(owns(first));
	return count;
}

size_t stale_allowance(enum gca_roots roots)
{
	return roots == GCA_ROOTS_AUTO ? 16 : 0;
}
