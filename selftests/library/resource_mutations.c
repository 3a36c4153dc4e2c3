// SPDX-License-Identifier: GPL-2.0
#include "ledger.h"
#include "resource_mutations.h"

/* Most objects have no handle. */
enum { TRIES = 16 };

struct handle {
	gca_resource *field;
	uint64_t bits; /* zero: none was found */
};

static struct handle pick_handle(struct mutator *mutator)
{
	for (int i = 0; i < TRIES; i++) {
		const struct reference object = pick_object(mutator);
		size_t index;

		if (!object.shadow)
			continue;
		index = pick_word(mutator, object.shadow);
		if (role_of(object.shadow, index) == ROLE_HANDLE &&
		    object.shadow->words[index].bits)
			return (struct handle){
				(gca_resource *)(object.address + index * WORD),
				object.shadow->words[index].bits
			};
	}
	return (struct handle){ 0 };
}

void store_handle(struct mutator *mutator, uint64_t *word,
		  struct shadow_word *shadow)
{
	const struct handle other = below(mutator, 2) ? pick_handle(mutator) :
							(struct handle){ 0 };
	gca_resource *field = (gca_resource *)word;

	if (other.bits) {
		*field = *other.field;
		shadow->bits = other.bits;
	} else {
		shadow->bits = open_resource(field, below(mutator, KIB(1))) + 1;
	}
}

static bool is_on_loan(const struct world *world, uint64_t bits)
{
	for (size_t i = 0; i < WORLD_LOANS; i++)
		if (world->loans[i].bits == bits)
			return true;
	return false;
}

void close_one(struct mutator *mutator)
{
	const struct handle handle = pick_handle(mutator);

	if (!handle.bits || is_closed(handle.bits - 1))
		return;
	close_resource(handle.field, handle.bits - 1);
	REQUIRE(is_released(handle.bits - 1) !=
		is_on_loan(mutator->world, handle.bits));
}

static void return_loan(struct world *world, struct loan *loan)
{
	const uint64_t bits = loan->bits;

	if (!bits)
		return;
	REQUIRE(!is_released(bits - 1));
	REQUIRE(!gca_resource_return(arena, &loan->loan));
	loan->bits = 0;
	REQUIRE(!is_closed(bits - 1) ||
		is_released(bits - 1) != is_on_loan(world, bits));
}

void return_loans(struct world *world)
{
	for (size_t i = 0; i < WORLD_LOANS; i++)
		return_loan(world, &world->loans[i]);
}

void borrow_one(struct mutator *mutator)
{
	struct loan *loan = &mutator->world->loans[below(mutator, WORLD_LOANS)];
	struct handle handle;

	return_loan(mutator->world, loan);
	handle = pick_handle(mutator);
	if (!handle.bits || is_closed(handle.bits - 1))
		return;
	REQUIRE(gca_resource_borrow(arena, handle.field, &ledger_tag,
				    &loan->loan) ==
		resource_address(handle.bits - 1));
	loan->bits = handle.bits;
}

void flood_table(struct mutator *mutator)
{
	for (size_t i = below(mutator, (size_t)4 * GCA_SEGMENT_RESOURCES); i;
	     i--)
		new_owner(0);
}
