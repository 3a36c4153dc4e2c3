// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <string.h>

#include "mutations.h"
#include "realm.h"
#include "resource_mutations.h"
#include "stores.h"

/* Room for an object of several chunks, yet quick to verify. */
#define WORLD_WORDS (MIB(4) / WORD)

enum { MAX_IDENTITIES = 1 << 20 };

/* Not static data, which every collection with automatic roots would scan. */
static uint64_t *identities;
/* Only hands out places: joining the threads orders the entries. */
static atomic_size_t identity_count;
/* Finalizers that have yet to run. Joining the threads orders this too. */
static atomic_size_t open_wills;

__attribute__((constructor)) static void make_identities(void)
{
	identities = outside(MAX_IDENTITIES * sizeof(*identities));
}

static void unpin(struct reference *pin)
{
	REQUIRE(!pin->shadow || !gca_unpin(arena, pin->address));
	*pin = nothing;
}

void clear_world(struct world *world)
{
	return_loans(world);
	for (size_t i = 0; i < WORLD_PINS; i++)
		unpin(&world->pins[i]);
	for (size_t i = 0; world->anchors && i < WORLD_ANCHORS; i++)
		world->anchors[i] = nothing;
	for (size_t i = 0; i < WORLD_ROOTS; i++)
		store(&world->roots[i], &world->shadow_roots[i], nothing, 0);
	verify(world);
}

static bool is_crowded(const struct world *world, size_t percent)
{
	return world->object_count >= WORLD_OBJECTS * percent / 100 ||
	       world->word_count >= WORLD_WORDS * percent / 100;
}

static void make_room(struct mutator *mutator)
{
	if (!is_crowded(mutator->world, 100))
		return;
	verify(mutator->world);
	for (int tries = 0; is_crowded(mutator->world, 90); tries++) {
		if (tries == 4)
			clear_world(mutator->world);
		for (int i = 0; i < 8; i++)
			store_root(mutator, nothing);
		for (int i = 0; mutator->world->anchors && i < 32; i++)
			*pick_anchor(mutator) = nothing;
		verify(mutator->world);
	}
}

/* Mostly small, with a few objects of whole pages and of whole chunks. */
static size_t pick_count(struct mutator *mutator, const struct form *form)
{
	const size_t rarity = below(mutator, 2048);
	const size_t most = rarity == 0	 ? MIB(3) :
			    rarity < 32	 ? KIB(64) :
			    rarity < 256 ? KIB(2) :
					   100;

	return 1 + below(mutator, most) / WORD / strlen(form->element);
}

/* The model counts gca_bytes in words. */
static size_t array_count(const struct form *form, size_t count)
{
	return form->type == &gca_bytes ? count * WORD : count;
}

static void *new_of_form(const struct form *form, size_t count)
{
	const size_t elements = array_count(form, count);
	void *object = elements == 1 && !*form->head ?
			       gca_new(arena, form->type) :
			       gca_new_array(arena, form->type, elements);

	REQUIRE(object);
	return object;
}

static struct reference create(struct mutator *mutator, const struct form *form,
			       size_t count)
{
	struct reference object;

	make_room(mutator);
	object.shadow = shadow_create(mutator->world, form, count);
	object.address = new_of_form(form, count);
	REQUIRE(is_zero(object.address, object.shadow->length * WORD));
	for (int i = 0; i < 3; i++)
		store_somewhere(mutator, object, pick_target(mutator));
	return object;
}

static void allocate(struct mutator *mutator)
{
	const struct form *form = &forms[below(mutator, form_count)];

	attach(mutator, create(mutator, form, pick_count(mutator, form)));
}

/* Leaves a few anchored objects on each of many pages, as meshing needs. */
static void scatter(struct mutator *mutator)
{
	const struct form *form = &forms[below(mutator, form_count)];

	for (int i = 0; mutator->world->anchors && i < WORLD_ANCHORS / 4; i++) {
		struct reference object;

		for (size_t dead = below(mutator, 128); dead; dead--)
			new_of_form(form, 1);
		object = create(mutator, form, 1);
		*pick_anchor(mutator) = object;
	}
}

static void resize(struct mutator *mutator)
{
	struct world *world = mutator->world;
	const size_t index = below(mutator, RESIZABLE_ROOTS);
	const struct form *form = &forms[below(mutator, form_count)];
	struct reference object;
	size_t count;

	make_room(mutator);
	object = load(&world->roots[index], &world->shadow_roots[index]);
	if (object.shadow && below(mutator, 16))
		form = object.shadow->form;
	else
		object = (struct reference){ shadow_create(world, form, 1),
					     NULL };
	/* The larger of two, as long arrays are the ones that get remapped. */
	count = pick_count(mutator, form) + pick_count(mutator, form) - 1;
	object.address = gca_resize(arena, object.address, form->type,
				    array_count(form, count));
	REQUIRE(object.address);
	store(&world->roots[index], &world->shadow_roots[index], object,
	      boxing->pointer_bits);
	object.shadow->resizable = true;
	shadow_resize(world, object.shadow, count);
}

static void relink(struct mutator *mutator)
{
	attach(mutator, pick_target(mutator));
}

static void pin(struct mutator *mutator)
{
	struct reference *slot =
		&mutator->world->pins[below(mutator, WORLD_PINS)];
	const struct reference object = pick_target(mutator);

	REQUIRE(!object.shadow ||
		!gca_pin(arena, object.address + pick_offset(mutator, object)));
	unpin(slot);
	*slot = object;
}

static void identify(struct mutator *mutator)
{
	const struct reference object = pick_target(mutator);
	uint64_t identity;

	if (!object.shadow)
		return;
	identity = gca_identity(arena,
				object.address + pick_offset(mutator, object));
	if (!object.shadow->identity) {
		object.shadow->identity = identity;
		identities[identity_count++ % MAX_IDENTITIES] = identity;
	}
	REQUIRE(identity && identity == object.shadow->identity);
}

void require_unique_identities(void)
{
	const size_t count = identity_count;

	REQUIRE(are_identities(
		identities, count < MAX_IDENTITIES ? count : MAX_IDENTITIES));
}

static void execute(void *object, void *data)
{
	struct will *will = data;

	REQUIRE(gca_identity(arena, object) == will->identity);
	REQUIRE(!atomic_exchange(&will->executed, true));
	open_wills--;
}

static void set_finalizer(struct mutator *mutator)
{
	const struct reference object = pick_target(mutator);
	struct will *will;

	if (!object.shadow || !mutator->world->has_finalizers)
		return;
	will = object.shadow->will;
	if (!will) {
		will = object.shadow->will = outside(sizeof(*will));
		will->identity = gca_identity(arena, object.address);
		open_wills++;
	}
	REQUIRE(!gca_finalizer_set(arena, object.address, execute, will,
				   below(mutator, 2) ? GCA_ORDERED :
						       GCA_UNORDERED));
}

static void run_finalizers(struct mutator *mutator)
{
	gca_finalizers_run(arena, below(mutator, 64));
}

size_t finish_finalizers(void)
{
	gca_finalizers_run(arena, SIZE_MAX);
	do
		collect(arena, GCA_FULL);
	while (gca_finalizers_run(arena, SIZE_MAX));
	return open_wills;
}

/* Only a handle holds the object while the collection runs. */
static void collect_holding_a_handle(struct mutator *mutator)
{
	static const enum gca_collection kinds[] = { GCA_MINOR, GCA_MINOR,
						     GCA_MINOR, GCA_FULL,
						     GCA_COMPACT };
	const gca_scope scope = gca_scope_open(arena);
	struct world *world = mutator->world;
	const size_t index = below(mutator, WORLD_ROOTS);
	const enum gca_collection kind = kinds[below(mutator, COUNT_OF(kinds))];
	void **handle = gca_handle(arena, (void *)world->roots[index]);

	REQUIRE(handle);
	world->roots[index] = 0;
	collect(arena, kind);
	world->roots[index] = (uintptr_t)*handle;
	gca_scope_close(arena, scope);
	if (kind == GCA_MINOR)
		verify(world);
	else
		verify_after_full_collection(world);
}

static void make_garbage(struct mutator *mutator)
{
	churn(arena, below(mutator, KIB(2)));
	gca_poll();
}

/* Only a collection that nobody has asked for pretenures. */
static void allocate_until_collected(struct mutator *mutator)
{
	if (below(mutator, 3))
		return;
	for (uint64_t before = collections(arena);
	     collections(arena) == before;)
		REQUIRE(gca_new_bytes(arena, KIB(64)));
	verify(mutator->world);
}

static gca_node pick_site(struct mutator *mutator)
{
	return gca_site_node(arena, forms[below(mutator, form_count)].type);
}

/* Declarations last for good, so there are few, or every site would soon be old. */
void declare_sites(struct mutator *mutator)
{
	const gca_node merge = gca_merge_node(arena);

	for (int i = 0; i < 2; i++) {
		const gca_node old = pick_site(mutator);

		REQUIRE(!gca_declare_old(arena, old));
		REQUIRE(!gca_declare_store(arena, old, merge));
		REQUIRE(!gca_declare_input(arena, merge, pick_site(mutator)));
	}
	REQUIRE(!gca_propagate(arena));
}

static const struct {
	void (*apply)(struct mutator *mutator);
	unsigned int weight;
} mutations[] = {
	{ allocate, 240 },     { relink, 120 },
	{ make_garbage, 40 },  { identify, 30 },
	{ resize, 20 },	       { pin, 10 },
	{ set_finalizer, 30 }, { run_finalizers, 4 },
	{ scatter, 2 },	       { collect_holding_a_handle, 1 },
	{ mutate_realm, 40 },  { allocate_until_collected, 1 },
	{ close_one, 5 },      { borrow_one, 5 },
	{ flood_table, 1 },
};

void mutate(struct mutator *mutator)
{
	size_t total = 0, choice, i;

	for (i = 0; i < COUNT_OF(mutations); i++)
		total += mutations[i].weight;
	choice = below(mutator, total);
	for (i = 0; choice >= mutations[i].weight; i++)
		choice -= mutations[i].weight;
	mutations[i].apply(mutator);
}
