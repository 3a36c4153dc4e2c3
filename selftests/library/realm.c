// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "ledger.h"
#include "realm.h"

enum { ARENAS = 3, SIDES = 2, ZONE_ROOTS = 3, LINKS = 3, CELLS = 64 };

#define FIRST_RIGHTS (GCA_MAY_READ | GCA_MAY_WRITE | GCA_MAY_CLOSE)

struct cell {
	void *links[LINKS]; /* to cells, or to their wrappers */
	gca_resource handle; /* whose release shows the cell's death */
	uint32_t index;
};

GCA_TYPE(cell_type, struct cell, GCA_RAW(links), GCA_RESOURCE(handle));

struct shadow_cell {
	bool used;
	size_t zone, side, resource;
	struct shadow_cell *links[LINKS];
};

/* What a link is to once its wrapper has been cut. */
static struct shadow_cell severed;

struct zone {
	gca_arena *arena;
	gca_compartment *sides[SIDES];
	uint64_t rights;
	/* Boxed. The last holds a cell across a collection point. */
	char *roots[ZONE_ROOTS + 1];
};

struct realm {
	enum gca_roots mode;
	struct zone zones[ARENAS];
	struct shadow_cell cells[CELLS];
};

static char *box(struct cell *cell)
{
	return (char *)cell + boxing->pointer_bits;
}

static struct cell *unbox(char *value)
{
	return value ? (struct cell *)(value - boxing->pointer_bits) : NULL;
}

static ssize_t pretend_to_write(gca_arena *heap, int file, const void *buffer,
				size_t size)
{
	return (ssize_t)size;
}

static void open_zone(struct realm *realm, size_t index)
{
	static const struct gca_io io = { .write = pretend_to_write };
	const struct gca_options options = { .encoding = boxing->encoding,
					     .parent = arena,
					     .rights = FIRST_RIGHTS,
					     .io = &io };
	struct zone *zone = &realm->zones[index];

	*zone = (struct zone){ .rights = FIRST_RIGHTS };
	zone->arena = index ? create_arena(realm->mode, &options) : arena;
	REQUIRE(!gca_root_add(zone->arena, zone->roots, COUNT_OF(zone->roots)));
	for (size_t side = 0; side < SIDES; side++)
		zone->sides[side] = gca_compartment_create(zone->arena);
}

struct realm *realm_create(enum gca_roots roots)
{
	struct realm *realm = outside(sizeof(*realm));

	realm->mode = roots;
	for (size_t i = 0; i < ARENAS; i++)
		open_zone(realm, i);
	return realm;
}

void realm_destroy(struct realm *realm)
{
	REQUIRE(!gca_root_remove(arena, realm->zones->roots));
	for (size_t i = 1; i < ARENAS; i++)
		gca_arena_destroy(realm->zones[i].arena);
	free(realm);
}

static bool are_neighbours(const struct shadow_cell *one,
			   const struct shadow_cell *other)
{
	return one->zone == other->zone && one->side == other->side;
}

/* Returns the cell that a link leads to, if any, having checked the way. */
static struct cell *follow(struct realm *realm, struct cell *cell, size_t link)
{
	const struct shadow_cell *from = &realm->cells[cell->index];
	const struct shadow_cell *to = from->links[link];
	struct cell *target = cell->links[link];

	REQUIRE(!to == !target);
	if (!to)
		return NULL;
	REQUIRE(gca_compartment_of(target) == gca_compartment_of(cell));
	if (to == &severed) {
		REQUIRE(FAILS(gca_unwrap(target), NULL, ESTALE));
		return NULL;
	}
	if (!are_neighbours(from, to))
		target = gca_unwrap(target);
	REQUIRE(target && &realm->cells[target->index] == to);
	return target;
}

/* It has no collection point, and lies on the stack, so its addresses stay good. */
struct survey {
	struct cell *cells[CELLS];
	void *seen_from[ARENAS][SIDES][CELLS];
};

static void visit(struct realm *realm, struct survey *survey, struct cell *cell)
{
	const struct shadow_cell *shadow = &realm->cells[cell->index];

	if (survey->cells[cell->index]) {
		REQUIRE(survey->cells[cell->index] == cell);
		return;
	}
	survey->cells[cell->index] = cell;
	REQUIRE(shadow->used && leads_to(&cell->handle, shadow->resource));
	REQUIRE(gca_compartment_of(cell) ==
		realm->zones[shadow->zone].sides[shadow->side]);
	for (size_t link = 0; link < LINKS; link++) {
		struct cell *target = follow(realm, cell, link);
		void **seen;

		if (!target)
			continue;
		/* A compartment has one wrapper for each target. */
		seen = &survey->seen_from[shadow->zone][shadow->side]
					 [target->index];
		REQUIRE(!*seen || *seen == cell->links[link]);
		*seen = cell->links[link];
		visit(realm, survey, target);
	}
}

/* Another thread may still be releasing what died in the shared arena. */
static void verify_realm(struct realm *realm, bool garbage_is_gone)
{
	struct survey survey = { 0 };

	for (struct zone *zone = realm->zones; zone < realm->zones + ARENAS;
	     zone++)
		for (size_t i = 0; i < ZONE_ROOTS; i++)
			if (zone->roots[i])
				visit(realm, &survey, unbox(zone->roots[i]));
	for (size_t i = 0; i < CELLS; i++) {
		struct shadow_cell *shadow = &realm->cells[i];

		if (!shadow->used || survey.cells[i])
			continue;
		REQUIRE(!garbage_is_gone || !shadow->zone ||
			is_released(shadow->resource));
		*shadow = (struct shadow_cell){ 0 };
	}
}

static char **pick_root(struct mutator *mutator, size_t zone)
{
	return &mutator->world->realm->zones[zone]
			.roots[below(mutator, ZONE_ROOTS)];
}

static struct cell *pick_cell(struct mutator *mutator)
{
	struct cell *cell = unbox(*pick_root(mutator, below(mutator, ARENAS)));

	for (size_t hops = below(mutator, 8); cell && hops; hops--) {
		struct cell *next = follow(mutator->world->realm, cell,
					   below(mutator, LINKS));

		cell = next ? next : cell;
	}
	return cell;
}

static struct zone *enter(struct realm *realm, const struct shadow_cell *shadow)
{
	struct zone *zone = &realm->zones[shadow->zone];

	REQUIRE(gca_compartment_enter(zone->sides[shadow->side]));
	return zone;
}

static void add_cell(struct mutator *mutator, struct realm *realm)
{
	const size_t index = below(mutator, CELLS);
	struct shadow_cell *shadow = &realm->cells[index];
	struct cell *cell;

	if (shadow->used) {
		verify_realm(realm, false);
		return;
	}
	shadow->used = true;
	shadow->zone = below(mutator, ARENAS);
	shadow->side = below(mutator, SIDES);
	cell = gca_new(enter(realm, shadow)->arena, &cell_type);
	cell->index = (uint32_t)index;
	shadow->resource = open_resource(&cell->handle, 0);
	*pick_root(mutator, shadow->zone) = box(cell);
}

static void link_cells(struct mutator *mutator, struct realm *realm)
{
	struct cell *holder = pick_cell(mutator), *target = pick_cell(mutator);
	const size_t link = below(mutator, LINKS);
	struct shadow_cell *shadow;
	struct zone *zone;
	void *wrapped;

	if (!holder || !target)
		return;
	shadow = &realm->cells[holder->index];
	shadow->links[link] = &realm->cells[target->index];
	zone = enter(realm, shadow);
	zone->roots[ZONE_ROOTS] = box(holder);
	wrapped = gca_wrap(zone->arena, target);
	unbox(zone->roots[ZONE_ROOTS])->links[link] = wrapped;
	zone->roots[ZONE_ROOTS] = NULL;
}

/* From every cell, or only from the neighbours of @side. */
static void sever_links(struct realm *realm, const struct shadow_cell *side,
			const struct shadow_cell *target)
{
	for (struct shadow_cell *cell = realm->cells;
	     cell < realm->cells + CELLS; cell++)
		for (size_t link = 0; link < LINKS; link++)
			if (cell->links[link] == target &&
			    (!side || are_neighbours(cell, side)))
				cell->links[link] = &severed;
}

static void cut_link(struct mutator *mutator, struct realm *realm)
{
	struct cell *cell = pick_cell(mutator);
	const size_t link = below(mutator, LINKS);
	const struct shadow_cell *shadow;

	if (!cell || !follow(realm, cell, link))
		return;
	shadow = &realm->cells[cell->index];
	if (are_neighbours(shadow, shadow->links[link])) {
		REQUIRE(FAILS(gca_cut(cell->links[link]), -1, EINVAL));
		return;
	}
	REQUIRE(!gca_cut(cell->links[link]));
	sever_links(realm, shadow, shadow->links[link]);
}

static size_t pick_own_zone(struct mutator *mutator)
{
	return 1 + below(mutator, ARENAS - 1);
}

static void replace_zone(struct mutator *mutator, struct realm *realm)
{
	const size_t zone = pick_own_zone(mutator);

	gca_arena_destroy(realm->zones[zone].arena);
	for (struct shadow_cell *cell = realm->cells;
	     cell < realm->cells + CELLS; cell++) {
		if (!cell->used || cell->zone != zone)
			continue;
		REQUIRE(is_released(cell->resource));
		sever_links(realm, NULL, cell);
		*cell = (struct shadow_cell){ 0 };
	}
	open_zone(realm, zone);
}

static void use_rights(struct mutator *mutator, struct realm *realm)
{
	struct zone *zone = &realm->zones[pick_own_zone(mutator)];
	const uint64_t wanted = FIRST_RIGHTS & ~(1U << below(mutator, 16));

	if (wanted & ~zone->rights) {
		REQUIRE(FAILS(gca_rights_narrow(zone->arena, wanted), -1,
			      EPERM));
	} else {
		REQUIRE(!gca_rights_narrow(zone->arena, wanted));
		zone->rights = wanted;
	}
	REQUIRE(gca_rights(zone->arena) == zone->rights);
	REQUIRE(zone->rights & GCA_MAY_WRITE ?
			gca_write(zone->arena, -1, "", 1) == 1 :
			FAILS(gca_write(zone->arena, -1, "", 1), -1, EACCES));
}

static void collect_zone(struct mutator *mutator, struct realm *realm)
{
	collect(realm->zones[pick_own_zone(mutator)].arena,
		GCA_MINOR + below(mutator, GCA_COMPACT - GCA_MINOR + 1));
	verify_realm(realm, false);
}

static void collect_zones_together(struct mutator *mutator, struct realm *realm)
{
	const size_t first = below(mutator, 2);
	gca_arena *arenas[ARENAS];

	for (size_t i = 0; i < ARENAS; i++)
		arenas[i] = realm->zones[i].arena;
	REQUIRE(!gca_collect_together(arenas + first, ARENAS - first));
	verify_realm(realm, !first && realm->mode == GCA_ROOTS_EXACT);
}

void mutate_realm(struct mutator *mutator)
{
	struct realm *realm = mutator->world->realm;
	const size_t choice = below(mutator, 200);

	/* So that unwrapping is no collection point. */
	for (size_t i = 1; i < ARENAS; i++)
		REQUIRE(!gca_join(realm->zones[i].arena));
	(choice < 1  ? replace_zone :
	 choice < 3  ? collect_zones_together :
	 choice < 9  ? collect_zone :
	 choice < 14 ? use_rights :
	 choice < 24 ? cut_link :
	 choice < 64 ? add_cell :
		       link_cells)(mutator, realm);
	REQUIRE(gca_compartment_enter(mutator->world->compartment));
}
