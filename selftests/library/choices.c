// SPDX-License-Identifier: GPL-2.0
#include "choices.h"

uint64_t below(struct mutator *mutator, uint64_t bound)
{
	return random_below(&mutator->random, bound);
}

/* In a long object the ends get most of the choices, so that paths go on. */
size_t pick_word(struct mutator *mutator, const struct shadow *shadow)
{
	const size_t index = below(mutator, shadow->length);

	if (below(mutator, 4) == 0)
		return index;
	return below(mutator, 2) ? index % 8 : shadow->length - 1 - index % 8;
}

struct reference *pick_anchor(struct mutator *mutator)
{
	return &mutator->world->anchors[below(mutator, WORLD_ANCHORS)];
}

struct reference pick_object(struct mutator *mutator)
{
	struct world *world = mutator->world;
	const size_t first = below(mutator, WORLD_ROOTS + WORLD_PINS);
	struct reference at = first < WORLD_ROOTS ?
				      load(&world->roots[first],
					   &world->shadow_roots[first]) :
				      world->pins[first - WORLD_ROOTS];

	if (world->anchors && below(mutator, 4) == 0)
		at = *pick_anchor(mutator);
	for (size_t hops = below(mutator, 32); at.shadow && hops; hops--) {
		const size_t index = pick_word(mutator, at.shadow);
		const struct reference next =
			!is_strong(at.shadow, index) ?
				nothing :
				load((uint64_t *)at.address + index,
				     &at.shadow->words[index]);

		if (next.shadow)
			at = next;
	}
	return at;
}

struct reference pick_target(struct mutator *mutator)
{
	const struct reference object = pick_object(mutator);

	return object.shadow && object.shadow->resizable ? nothing : object;
}

uint64_t pick_offset(struct mutator *mutator, struct reference target)
{
	if (below(mutator, 2))
		return 0;
	return below(mutator, target.shadow->length * WORD);
}
