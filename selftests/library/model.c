// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "ledger.h"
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

struct binding {
	void *key, *value, *next;
};

struct cache {
	void *weak[2];
	struct binding bindings[];
};

struct port {
	gca_resource handle;
	void *next;
};

struct ports {
	gca_resource handle;
	struct port ports[];
};

/* No field declares its second word. */
struct hidden {
	void *weak, *traced;
};

static void trace_hidden(gca_tracer *tracer, void *object, size_t size)
{
	struct hidden *array = object;

	for (size_t i = 0; i < size / sizeof(*array); i++)
		gca_trace(tracer, &array[i].traced);
}

GCA_TYPE(entry_type, struct entry, key, GCA_RAW(raw));
GCA_TYPE(span_type, struct span, GCA_RAW(begin), GCA_WITHIN(cursor, begin),
	 GCA_END(end), pair);
GCA_TYPE(vector_type, struct vector, GCA_TAIL(items));
GCA_TYPE(table_type, struct table, owner, GCA_TAIL_OF(entries, entry_type));
GCA_TYPE(string_type, struct string, owner, GCA_TAIL_DATA(text));
GCA_TYPE(line_type, struct line, link);
GCA_TYPE(binding_type, struct binding, GCA_EPHEMERON(key, value), next);
GCA_TYPE(cache_type, struct cache, GCA_WEAK(weak),
	 GCA_TAIL_OF(bindings, binding_type));
GCA_TYPE(port_type, struct port, GCA_RESOURCE(handle), next);
GCA_TYPE(ports_type, struct ports, GCA_RESOURCE(handle),
	 GCA_TAIL_OF(ports, port_type));
GCA_TRACED_TYPE(hidden_type, trace_hidden, GCA_HEAP_ONLY, struct hidden,
		GCA_WEAK(weak));
GCA_TRACED_TYPE(revisited_type, trace_hidden, 0, struct hidden);

const struct form forms[] = {
	{ &gca_bytes, "", "d" },	{ &gca_pointers, "", "v" },
	{ &node_type, "", "vvdd" },	{ &entry_type, "", "dvr" },
	{ &span_type, "", "bwevv" },	{ &vector_type, "d", "v" },
	{ &table_type, "vd", "dvr" },	{ &string_type, "v", "d" },
	{ &line_type, "", "dddddddv" }, { &binding_type, "", "kyv" },
	{ &cache_type, "xx", "kyv" },	{ &hidden_type, "", "xv" },
	{ &revisited_type, "", "dv" },	{ &port_type, "", "hv" },
	{ &ports_type, "h", "hv" },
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
		world->anchors = anchors[created];
	world->has_finalizers = created++ % 2;
	world->compartment = gca_compartment_create(arena);
	REQUIRE(world->compartment);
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
	shadow->head_length = strlen(form->head);
	shadow->element_length = strlen(form->element);
	shadow_resize(world, shadow, count);
	return shadow;
}

void shadow_resize(struct world *world, struct shadow *shadow, size_t count)
{
	const size_t length =
		shadow->head_length + count * shadow->element_length;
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
	const size_t head = shadow->head_length;

	if (index < head)
		return form->head[index];
	return form->element[(index - head) % shadow->element_length];
}

bool is_strong(const struct shadow *shadow, size_t index)
{
	const enum role role = role_of(shadow, index);

	return role != ROLE_WEAK && role != ROLE_KEY && role != ROLE_KEYED &&
	       role != ROLE_HANDLE;
}

void store(uint64_t *word, struct shadow_word *shadow, struct reference target,
	   uint64_t bits)
{
	/* Volatile, so that a stop finds an ephemeron's stores made in order. */
	*(volatile uint64_t *)word = (uintptr_t)target.address + bits;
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
	bool all_cleared;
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

static uint64_t *words_of(const struct walk *walk, size_t index)
{
	return (void *)(walk->world->met[index] - boxing->pointer_bits);
}

static void verify_handle(const gca_resource *field, uint64_t bits)
{
	if (!bits)
		REQUIRE(!*field);
	else if (is_closed(bits - 1))
		REQUIRE(FAILS(gca_resource_get(arena, field, &ledger_tag), NULL,
			      EBADF));
	else
		REQUIRE(leads_to(field, bits - 1));
}

static void verify_object(struct walk *walk, size_t index)
{
	const struct shadow *shadow = &walk->world->shadows[index];
	const uint64_t *words = words_of(walk, index);

	REQUIRE((uintptr_t)words % shadow->form->type->alignment == 0);
	/* This fails for an object that was freed, even if it looks intact. */
	REQUIRE(!gca_pin(arena, words) && !gca_unpin(arena, words));
	REQUIRE(!shadow->identity ||
		shadow->identity == gca_identity(arena, words));
	REQUIRE(!shadow->will || !shadow->will->executed);
	REQUIRE(gca_compartment_of(words) == walk->world->compartment);
	for (size_t i = 0; i < shadow->length; i++) {
		if (is_strong(shadow, i))
			meet(walk, load(&words[i], &shadow->words[i]));
		else if (role_of(shadow, i) == ROLE_HANDLE)
			verify_handle((const gca_resource *)&words[i],
				      shadow->words[i].bits);
	}
}

/* Takes a weak word, or the two of an ephemeron. */
typedef void weak_visitor(struct walk *walk, uint64_t *words,
			  struct shadow_word *shadows, size_t count);

static void visit_weak_words(struct walk *walk, size_t index,
			     weak_visitor *visit)
{
	const struct shadow *shadow = &walk->world->shadows[index];

	if (!strchr(shadow->form->element, ROLE_WEAK) &&
	    !strchr(shadow->form->element, ROLE_KEY))
		return;
	for (size_t i = 0; i < shadow->length; i++) {
		const enum role role = role_of(shadow, i);

		if (role == ROLE_WEAK || role == ROLE_KEY)
			visit(walk, words_of(walk, index) + i,
			      &shadow->words[i], role == ROLE_KEY ? 2 : 1);
	}
}

static bool is_unmet(const struct walk *walk, const struct shadow *shadow)
{
	return shadow && !walk->world->met[shadow - walk->world->shadows];
}

static void follow_if_met(struct walk *walk, uint64_t *words,
			  struct shadow_word *shadows, size_t count)
{
	for (size_t i = 0; i < count && !is_unmet(walk, shadows->target); i++)
		meet(walk, load(&words[i], &shadows[i]));
}

/* The value goes first, as a key of zero would keep it. */
static void clear_if_unmet(struct walk *walk, uint64_t *words,
			   struct shadow_word *shadows, size_t count)
{
	if (!is_unmet(walk, shadows->target))
		return;
	while (count--) {
		REQUIRE(!walk->all_cleared || !words[count]);
		store(&words[count], &shadows[count], (struct reference){ 0 },
		      0);
	}
}

static void walk_world(struct world *world, bool all_cleared)
{
	struct walk walk = { .world = world, .all_cleared = all_cleared };

	for (size_t i = 0; i < WORLD_PINS; i++)
		meet(&walk, world->pins[i]);
	for (size_t i = 0; world->anchors && i < WORLD_ANCHORS; i++)
		meet(&walk, world->anchors[i]);
	for (size_t i = 0; i < WORLD_ROOTS; i++)
		meet(&walk, load(&world->roots[i], &world->shadow_roots[i]));
	for (size_t verified = 0; verified < walk.queued;) {
		while (verified < walk.queued)
			verify_object(&walk, walk.queue[verified++]);
		for (size_t i = 0; i < verified; i++)
			visit_weak_words(&walk, walk.queue[i], follow_if_met);
	}
	for (size_t i = 0; i < walk.queued; i++)
		visit_weak_words(&walk, walk.queue[i], clear_if_unmet);

	for (size_t i = 0; i < WORLD_OBJECTS; i++) {
		if (world->shadows[i].form && !world->met[i])
			shadow_destroy(world, &world->shadows[i]);
		world->met[i] = NULL;
	}
}

void verify(struct world *world)
{
	walk_world(world, false);
}

void verify_after_full_collection(struct world *world)
{
	walk_world(world, !world->anchors && !world->has_finalizers);
}
