// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "model.h"

struct entry {
	uint64_t hash;
	void *key;
	void *raw;
};

struct span {
	char *begin, *cursor, *end;
	void *pair[2];
};

struct vector {
	uint64_t length;
	void *items[];
};

struct table {
	void *owner;
	uint64_t flags;
	struct entry entries[];
};

struct string {
	void *owner;
	uint64_t text[];
};

struct line {
	_Alignas(64) uint64_t data[7];
	void *link;
};

GCA_TYPE(entry_type, struct entry, key, GCA_RAW(raw));
GCA_TYPE(span_type, struct span, GCA_RAW(begin), GCA_WITHIN(cursor, begin),
	 GCA_END(end), pair);
GCA_TYPE(vector_type, struct vector, GCA_TAIL(items));
GCA_TYPE(table_type, struct table, owner, GCA_TAIL_OF(entries, entry_type));
GCA_TYPE(string_type, struct string, owner, GCA_TAIL_DATA(text));
GCA_TYPE(line_type, struct line, link);

const struct form forms[] = {
	{ &gca_bytes, "", "d" },	{ &gca_pointers, "", "v" },
	{ &node_type, "", "vvdd" },	{ &entry_type, "", "dvr" },
	{ &span_type, "", "bwevv" },	{ &vector_type, "d", "v" },
	{ &table_type, "vd", "dvr" },	{ &string_type, "v", "d" },
	{ &line_type, "", "dddddddv" },
};

const size_t form_count = COUNT_OF(forms);
const struct boxing *boxing;

struct world *world_create(enum gca_roots roots)
{
	static struct reference anchors[WORLD_COUNT][WORLD_ANCHORS];
	static size_t created;
	struct world *world = outside(sizeof(*world));

	REQUIRE(created < WORLD_COUNT);
	if (roots == GCA_ROOTS_AUTO)
		world->anchors = anchors[created++];
	REQUIRE(!pthread_mutex_init(&world->lock, NULL));
	REQUIRE(!gca_root_add(arena, world->roots, WORLD_ROOTS));
	REQUIRE(!gca_root_add(arena, world->met, WORLD_OBJECTS));
	return world;
}

struct shadow *shadow_create(struct world *world, const struct form *form,
			     size_t count)
{
	struct shadow *shadow = world->shadows;

	REQUIRE(world->object_count++ < WORLD_OBJECTS);
	while (shadow->form)
		shadow++;
	shadow->form = form;
	shadow_resize(world, shadow, count);
	return shadow;
}

void shadow_resize(struct world *world, struct shadow *shadow, size_t count)
{
	const struct form *form = shadow->form;
	const size_t length =
		strlen(form->head) + count * strlen(form->element);
	struct shadow_word *words = outside(length * sizeof(*words));

	for (size_t i = 0; i < length && i < shadow->length; i++)
		words[i] = shadow->words[i];
	free(shadow->words);
	shadow->words = words;
	world->word_count += length - shadow->length;
	shadow->length = length;
}

static void shadow_destroy(struct world *world, struct shadow *shadow)
{
	world->object_count--;
	world->word_count -= shadow->length;
	free(shadow->words);
	*shadow = (struct shadow){ 0 };
}

enum role role_of(const struct shadow *shadow, size_t index)
{
	const struct form *form = shadow->form;
	const size_t head = strlen(form->head);

	if (index < head)
		return form->head[index];
	return form->element[(index - head) % strlen(form->element)];
}

void store(uint64_t *word, struct shadow_word *shadow, struct reference target,
	   uint64_t bits)
{
	*word = (uintptr_t)target.address + bits;
	*shadow = (struct shadow_word){ target.shadow, bits };
}

struct reference load(const uint64_t *word, const struct shadow_word *shadow)
{
	const uint64_t address = *word - shadow->bits;

	REQUIRE(!address == !shadow->target);
	return (struct reference){ shadow->target, (char *)address };
}

struct walk {
	struct world *world;
	uint16_t queue[WORLD_OBJECTS];
	size_t queued;
};

/* Every path to an object must give one address. */
static void meet(struct walk *walk, struct reference object)
{
	size_t index;
	char *boxed;

	if (!object.shadow)
		return;
	index = object.shadow - walk->world->shadows;
	boxed = object.address + boxing->pointer_bits;
	if (!walk->world->met[index]) {
		walk->world->met[index] = boxed;
		walk->queue[walk->queued++] = index;
	}
	REQUIRE(walk->world->met[index] == boxed);
}

static void verify_object(struct walk *walk, size_t index)
{
	const struct shadow *shadow = &walk->world->shadows[index];
	const uint64_t *words =
		(void *)(walk->world->met[index] - boxing->pointer_bits);

	REQUIRE((uintptr_t)words % shadow->form->type->alignment == 0);
	/* This fails for an object that was freed, even if it looks intact. */
	REQUIRE(!gca_pin(arena, words) && !gca_unpin(arena, words));
	REQUIRE(!shadow->identity ||
		shadow->identity == gca_identity(arena, words));
	for (size_t i = 0; i < shadow->length; i++)
		meet(walk, load(&words[i], &shadow->words[i]));
}

void verify(struct world *world)
{
	struct walk walk = { .world = world };

	for (size_t i = 0; i < WORLD_PINS; i++)
		meet(&walk, world->pins[i]);
	for (size_t i = 0; world->anchors && i < WORLD_ANCHORS; i++)
		meet(&walk, world->anchors[i]);
	for (size_t i = 0; i < WORLD_ROOTS; i++)
		meet(&walk, load(&world->roots[i], &world->shadow_roots[i]));
	for (size_t i = 0; i < walk.queued; i++)
		verify_object(&walk, walk.queue[i]);

	for (size_t i = 0; i < WORLD_OBJECTS; i++) {
		if (world->shadows[i].form && !world->met[i])
			shadow_destroy(world, &world->shadows[i]);
		world->met[i] = NULL;
	}
}
