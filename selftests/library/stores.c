// SPDX-License-Identifier: GPL-2.0
#include "resource_mutations.h"
#include "stores.h"

static void store_value(struct mutator *mutator, uint64_t *word,
			struct shadow_word *shadow, struct reference target)
{
	uint64_t offset;

	if (!target.shadow) {
		/* The shadow is outside every arena. */
		store(word, shadow, nothing,
		      (uintptr_t)shadow + boxing->pointer_bits);
		return;
	}
	offset = pick_offset(mutator, target);
	if (boxing->encoding.low_tags)
		offset -= offset % WORD;
	if (boxing != &unboxed && below(mutator, 16) == 0)
		store(word, shadow, nothing,
		      (uintptr_t)target.address + boxing->impostor_bits);
	else
		store(word, shadow, target, offset + boxing->pointer_bits);
}

static void store_span(struct mutator *mutator, uint64_t *words,
		       struct shadow_word *shadows, struct reference target)
{
	const size_t size = target.shadow ? target.shadow->length * WORD : 0;

	store(&words[0], &shadows[0], target, 0);
	store(&words[1], &shadows[1], target,
	      below(mutator, 2) ? size : below(mutator, size + 1));
}

/* A stop between two stores finds no key, and so keeps the value. */
static void store_ephemeron(struct mutator *mutator, uint64_t *words,
			    struct shadow_word *shadows, struct reference value)
{
	store(&words[1], &shadows[1], nothing, 0);
	store(&words[0], &shadows[0], nothing, 0);
	store_value(mutator, &words[1], &shadows[1], value);
	store_value(mutator, &words[0], &shadows[0], pick_target(mutator));
}

void store_somewhere(struct mutator *mutator, struct reference holder,
		     struct reference target)
{
	const size_t index = pick_word(mutator, holder.shadow);
	struct shadow_word *shadow = &holder.shadow->words[index];
	uint64_t *word = (uint64_t *)holder.address + index;

	switch (role_of(holder.shadow, index)) {
	case ROLE_DATA:
		store(word, shadow, nothing,
		      (uintptr_t)target.address + boxing->pointer_bits);
		break;
	case ROLE_VALUE:
	case ROLE_WEAK:
		store_value(mutator, word, shadow, target);
		break;
	case ROLE_RAW:
		store(word, shadow, target,
		      target.shadow ? pick_offset(mutator, target) : 0);
		break;
	case ROLE_END:
		store(word, shadow, target,
		      target.shadow ? target.shadow->length * WORD : 0);
		break;
	case ROLE_BASE:
		store_span(mutator, word, shadow, target);
		break;
	case ROLE_WITHIN:
		store_span(mutator, word - 1, shadow - 1, target);
		break;
	case ROLE_KEY:
		store_ephemeron(mutator, word, shadow, target);
		break;
	case ROLE_KEYED:
		store_ephemeron(mutator, word - 1, shadow - 1, target);
		break;
	case ROLE_HANDLE:
		store_handle(mutator, word, shadow);
		break;
	}
}

void store_root(struct mutator *mutator, struct reference target)
{
	struct world *world = mutator->world;
	const size_t index =
		RESIZABLE_ROOTS + below(mutator, WORLD_ROOTS - RESIZABLE_ROOTS);

	store_value(mutator, &world->roots[index], &world->shadow_roots[index],
		    target);
}

void attach(struct mutator *mutator, struct reference target)
{
	const struct reference holder = pick_object(mutator);

	if (holder.shadow && below(mutator, 32))
		store_somewhere(mutator, holder, target);
	else
		store_root(mutator, target);
}
