// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a feature's cost is linear in its uses, and whether old uses slow a
 * minor collection. Each row builds its uses in a fresh arena with exact roots.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <gcarena.h>

enum { FEW = 100000, MANY = 1000000 };
/* The least of this many times counts, as other work only ever adds to one. */
enum { REPEATS = 3, MINOR_REPEATS = 21 };
/* Garbage before each minor collection, well within the nursery. */
enum { GARBAGE_OBJECTS = 10000 };

struct entry {
	void *key, *value;
};

struct owner {
	gca_resource handle;
};

GCA_TYPE(owner_type, struct owner, GCA_RESOURCE(handle));
GCA_TYPE(strong_type, struct entry, key, value);
GCA_TYPE(weak_type, struct entry, GCA_WEAK(key));
GCA_TYPE(ephemeron_type, struct entry, GCA_EPHEMERON(key, value));

static gca_arena *arena;
static struct {
	void **keys;
	struct entry *table;
} roots;
static size_t finalized, released;
static gca_node nodes[MANY];

static void *checked(void *object)
{
	if (!object)
		err(EXIT_FAILURE, "allocation");
	return object;
}

static struct entry *new_object(void)
{
	return checked(gca_new(arena, &strong_type));
}

static void refer(size_t index)
{
	roots.table[index].key = roots.keys[index];
}

static void refer_with_value(size_t index)
{
	struct entry *value = new_object();

	value->key = roots.keys[index];
	roots.table[index] = (struct entry){ roots.keys[index], value };
}

/* Each entry keeps the key of the one before, which a scan has passed by then. */
static void link_backwards(size_t index)
{
	refer(index);
	if (!index)
		return;
	roots.table[index].value = roots.keys[index - 1];
	roots.keys[index - 1] = NULL;
}

static void finalize(void *object, void *data)
{
	(void)object;
	(void)data;
	finalized++;
}

static void set_finalizer(size_t index, enum gca_order order)
{
	if (gca_finalizer_set(arena, roots.keys[index], finalize, NULL, order))
		err(EXIT_FAILURE, "gca_finalizer_set");
}

static void finalize_unordered(size_t index)
{
	set_finalizer(index, GCA_UNORDERED);
}

/* In pairs, of which one holds the other back. */
static void finalize_ordered(size_t index)
{
	if (index % 2)
		((struct entry *)roots.keys[index])->key =
			roots.keys[index - 1];
	set_finalizer(index, GCA_ORDERED);
}

static void release(gca_arena *unused, void *address)
{
	(void)unused;
	(void)address;
	released++;
}

static void own_resource(size_t index)
{
	static const gca_resource_tag tag = { "counted", release };
	struct owner *owner = checked(gca_new(arena, &owner_type));

	if (!index)
		released = 0;
	roots.keys[index] = owner;
	if (gca_resource_set(arena, &owner->handle, &tag, &released, 0))
		err(EXIT_FAILURE, "gca_resource_set");
}

/* Each node waits for the one before: by turns as a store, and as a merge's input. */
static void declare_node(size_t index)
{
	const gca_node node = gca_merge_node(arena);
	int failed;

	nodes[index] = node;
	if (!index)
		failed = gca_declare_old(arena, node);
	else if (index % 2)
		failed = gca_declare_store(arena, nodes[index - 1], node);
	else
		failed = gca_declare_input(arena, node, nodes[index - 1]) ||
			 gca_declare_input(arena, node, nodes[index / 2]);
	if (failed)
		err(EXIT_FAILURE, "declaring");
}

static size_t count_released(size_t count)
{
	(void)count;
	return released;
}

static size_t count_propagated(size_t count)
{
	size_t old = 0;

	gca_propagate(arena);
	for (size_t i = 0; i < count; i++)
		old += gca_node_is_old(arena, nodes[i]) == 1;
	return old;
}

static size_t count_cleared(size_t count)
{
	size_t cleared = 0;

	for (size_t i = 0; i < count; i++)
		cleared += !roots.table[i].key && !roots.table[i].value;
	return cleared;
}

static size_t count_finalized(size_t count)
{
	(void)count;
	finalized = 0;
	while (gca_finalizers_run(arena, SIZE_MAX))
		gca_collect(arena, GCA_MINOR);
	return finalized;
}

static const struct feature {
	const char *name;
	const gca_type *entry_type; /* of the table */
	void (*use)(size_t index); /* on that key */
	/* After the keys have died: how many uses ended. NULL: none should. */
	size_t (*count_ended)(size_t count);
} features[] = {
	{ "plain pointers", &strong_type, refer, NULL },
	{ "weak fields", &weak_type, refer, count_cleared },
	{ "ephemerons", &ephemeron_type, refer_with_value, count_cleared },
	{ "ephemeron chain", &ephemeron_type, link_backwards, count_cleared },
	{ "finalizers", &strong_type, finalize_unordered, count_finalized },
	{ "ordered finalizers", &strong_type, finalize_ordered,
	  count_finalized },
	{ "resource handles", &strong_type, own_resource, count_released },
	{ "declared old nodes", &strong_type, declare_node, count_propagated },
};

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double least(double a, double b)
{
	return a < b ? a : b;
}

static void build(const struct feature *feature, size_t count)
{
	arena = checked(gca_arena_create(GCA_ROOTS_EXACT, NULL));
	roots.keys = NULL;
	roots.table = NULL;
	if (gca_root_add(arena, &roots, sizeof(roots) / sizeof(void *)))
		err(EXIT_FAILURE, "gca_root_add");
	roots.keys = checked(gca_new_pointers(arena, count));
	roots.table = checked(gca_new_array(arena, feature->entry_type, count));
	for (size_t i = 0; i < count; i++) {
		struct entry *key = new_object();

		roots.keys[i] = key;
		feature->use(i);
	}
	gca_collect(arena, GCA_FULL);
}

/* Makes the uses, collects while they live and once they are dead, and ends them. */
static double time_life(const struct feature *feature, size_t count)
{
	double best = 1e300;

	for (int i = 0; i < REPEATS; i++) {
		const double start = now_ms();

		build(feature, count);
		if (feature->count_ended == count_cleared &&
		    count_cleared(count))
			errx(EXIT_FAILURE, "%s: cleared too soon",
			     feature->name);
		roots.keys = NULL;
		gca_collect(arena, GCA_FULL);
		if (feature->count_ended &&
		    feature->count_ended(count) != count)
			errx(EXIT_FAILURE, "%s: some never ended",
			     feature->name);
		best = least(best, now_ms() - start);
		gca_arena_destroy(arena);
	}
	return best;
}

static double time_minor(const struct feature *feature, size_t count)
{
	double best = 1e300;

	build(feature, count);
	for (int i = 0; i < MINOR_REPEATS; i++) {
		double start;

		for (int j = 0; j < GARBAGE_OBJECTS; j++)
			new_object();
		start = now_ms();
		gca_collect(arena, GCA_MINOR);
		best = least(best, now_ms() - start);
	}
	gca_arena_destroy(arena);
	return best;
}

static const char *backend_name(void)
{
	struct gca_stats stats;

	arena = checked(gca_arena_create(GCA_ROOTS_EXACT, NULL));
	gca_stats_read(arena, &stats);
	gca_arena_destroy(arena);
	return stats.backend;
}

int main(void)
{
	printf("%-20s %26s   %s\n", backend_name(), "ms from birth to death",
	       "ms for a minor, with old");
	printf("%-20s %9d %9d %6s   %11d %12d\n", "", FEW, MANY, "ratio", 0,
	       MANY);
	for (size_t i = 0; i < sizeof(features) / sizeof(*features); i++) {
		const struct feature *feature = &features[i];
		const double few = time_life(feature, FEW);
		const double many = time_life(feature, MANY);
		const double idle = time_minor(feature, 0);

		printf("%-20s %9.1f %9.1f %6.1f   %11.3f %12.3f\n",
		       feature->name, few, many, many / few, idle,
		       time_minor(feature, MANY));
	}
	return EXIT_SUCCESS;
}
