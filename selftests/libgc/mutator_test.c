// SPDX-License-Identifier: GPL-2.0
/*
 * Threads change a graph of every kind of object at random, and check each edge
 * that they follow against the key that was stored beside it.
 */
#include "harness.h"

enum { THREADS = 3, ROOTS = 512, EDGES = 2, LINKS = 64, STEPS = 400000 };

/* Only the first EDGES words are pointers, so that a bitmap can describe it. */
struct vertex {
	struct vertex *edges[EDGES];
	uint64_t edge_keys[EDGES];
	uint64_t key;
	size_t size;
	struct vertex **outside; /* where a procedure finds its edges */
	size_t kind;
	bool *finalized;
	char data[];
};

enum { NORMAL, TYPED, ARRAY, MARKED, LISTED, GUARDED, ATOMIC, IMMORTAL, KINDS };

struct worker {
	uint64_t random, next_key;
	struct vertex *roots[ROOTS];
	/* Nothing else refers to these, so they may be freed and resized. */
	struct vertex *owned[ROOTS];
	void *list;
	struct vertex **links;
	uint64_t link_keys[LINKS];
};

static struct worker workers[THREADS];
static struct vertex *mailbox;
static GC_descr edges_only;
static int marked_kind;
static size_t finalizations, links_cleared; /* relaxed: read after the joins */

static size_t pick(struct worker *worker, size_t bound)
{
	return random_below(&worker->random, bound);
}

static struct vertex **edges_of(struct vertex *vertex)
{
	return vertex->outside ? vertex->outside : vertex->edges;
}

static struct GC_ms_entry *mark_vertex(GC_word *object, struct GC_ms_entry *top,
				       struct GC_ms_entry *limit,
				       GC_word unused)
{
	struct vertex **edges = edges_of((struct vertex *)object);

	for (size_t i = 0; i < EDGES; i++)
		top = GC_MARK_AND_PUSH(edges[i], top, limit, NULL);
	return top;
}

static void check(struct vertex *vertex, uint64_t key)
{
	REQUIRE(GC_base(vertex) == vertex && vertex->key == key);
	REQUIRE(is_filled(vertex->data, vertex->size - sizeof(*vertex), key));
}

static struct vertex *follow(struct vertex *vertex, size_t edge)
{
	struct vertex *next = edges_of(vertex)[edge];

	if (next)
		check(next, vertex->edge_keys[edge]);
	return next;
}

/* Reaches what the object refers to, which must still be there. */
static void finalize(void *object, void *data)
{
	struct vertex *vertex = object;

	check(vertex, *(uint64_t *)data);
	follow(vertex, 0);
	REQUIRE(!*vertex->finalized);
	*vertex->finalized = true;
	__atomic_add_fetch(&finalizations, 1, __ATOMIC_RELAXED);
}

static size_t pick_size(struct worker *worker)
{
	size_t most = pick(worker, 200) ? 200 : KIB(40);

	return sizeof(struct vertex) + pick(worker, most);
}

static void *allocate(struct worker *worker, size_t kind, size_t *size)
{
	void **cell;

	switch (kind) {
	case TYPED:
		return GC_malloc_explicitly_typed(*size, edges_only);
	case ARRAY:
		return GC_calloc_explicitly_typed(
			*size / sizeof(struct vertex) + 1,
			sizeof(struct vertex), edges_only);
	case MARKED:
		return GC_generic_malloc(*size, marked_kind);
	case GUARDED:
		return GC_debug_malloc(*size, GC_EXTRAS);
	case ATOMIC:
		return memset(GC_malloc_atomic(*size), 0, *size);
	case IMMORTAL:
		return GC_malloc_uncollectable(*size);
	case LISTED:
		*size = sizeof(struct vertex);
		cell = worker->list ? worker->list : GC_malloc_many(*size);
		worker->list = GC_NEXT(cell);
		GC_NEXT(cell) = NULL;
		return cell;
	default:
		return GC_malloc(*size);
	}
}

static struct vertex *new_vertex(struct worker *worker, size_t kind)
{
	size_t size = pick_size(worker);
	struct vertex *vertex = allocate(worker, kind, &size);

	REQUIRE(vertex && is_zero(vertex, size));
	vertex->key = worker->next_key++;
	vertex->size = size;
	vertex->kind = kind;
	if (kind == MARKED)
		vertex->outside = outside(EDGES * WORD);
	fill(vertex->data, size - sizeof(*vertex), vertex->key);
	return vertex;
}

/* A vertex that a short walk from a root or an owned one ends at. */
static struct vertex *wander(struct worker *worker, bool may_be_owned)
{
	struct vertex *owned = worker->owned[pick(worker, ROOTS)];
	struct vertex *vertex = worker->roots[pick(worker, ROOTS)], *next;

	if (may_be_owned && !pick(worker, 4))
		return owned;
	while (pick(worker, 3) && (next = follow(vertex, pick(worker, EDGES))))
		vertex = next;
	REQUIRE(!vertex->finalized || !*vertex->finalized);
	return vertex;
}

static void connect_to(struct worker *worker, struct vertex *to)
{
	struct vertex *from = wander(worker, true);
	size_t edge = pick(worker, EDGES);

	if (from->kind == ATOMIC)
		return;
	follow(from, edge);
	edges_of(from)[edge] = to;
	from->edge_keys[edge] = to->key;
}

static void add_finalizer(struct worker *worker)
{
	struct vertex *vertex = wander(worker, false);
	uint64_t *key = GC_malloc_atomic(sizeof(*key));

	*key = vertex->key;
	if (!vertex->finalized)
		vertex->finalized = outside(sizeof(bool));
	(pick(worker, 2) ? GC_register_finalizer_no_order :
			   GC_register_finalizer_ignore_self)(vertex, finalize,
							      key, NULL, NULL);
}

static void *reveal(void *link)
{
	return *(void **)link;
}

static void replace_link(struct worker *worker)
{
	size_t index = pick(worker, LINKS);
	void **link = (void **)&worker->links[index];
	struct vertex *vertex = GC_call_with_alloc_lock(reveal, link);

	if (vertex)
		check(vertex, worker->link_keys[index]);
	else if (worker->link_keys[index])
		__atomic_add_fetch(&links_cleared, 1, __ATOMIC_RELAXED);
	REQUIRE(GC_unregister_disappearing_link(link) == !!vertex);
	GC_reachable_here(vertex);
	vertex = pick(worker, 2) ? wander(worker, false) :
				   new_vertex(worker, NORMAL);
	*link = vertex;
	worker->link_keys[index] = vertex->key;
	REQUIRE(!GC_general_register_disappearing_link(link, vertex));
	GC_reachable_here(vertex);
}

static void free_or_resize(struct worker *worker)
{
	struct vertex **slot = &worker->owned[pick(worker, ROOTS)];
	struct vertex *vertex = *slot;
	size_t size = pick_size(worker);

	check(vertex, vertex->key);
	if (vertex->kind == GUARDED || pick(worker, 2)) {
		*slot = new_vertex(worker, pick(worker, KINDS));
		GC_free(vertex);
		return;
	}
	*slot = vertex = GC_realloc(vertex, size);
	vertex->size = size < vertex->size ? size : vertex->size;
	check(vertex, vertex->key);
}

/* Acquire and release: a vertex is written before it is passed on. */
static void trade(struct worker *worker)
{
	struct vertex *gift = new_vertex(worker, pick(worker, IMMORTAL));

	gift = __atomic_exchange_n(&mailbox, gift, __ATOMIC_ACQ_REL);
	if (gift) {
		check(gift, gift->key);
		connect_to(worker, gift);
	}
}

static void collect_somehow(struct worker *worker)
{
	void (*const ways[])(void) = { GC_gcollect, GC_gcollect_and_unmap,
				       GC_start_incremental_collection,
				       GC_start_incremental_collection };

	ways[pick(worker, COUNT_OF(ways))]();
}

static void step(struct worker *worker)
{
	size_t choice = pick(worker, 100);

	if (choice < 50)
		connect_to(worker, new_vertex(worker, pick(worker, IMMORTAL)));
	else if (choice < 65)
		connect_to(worker, wander(worker, false));
	else if (choice < 75)
		worker->roots[pick(worker, ROOTS)] =
			pick(worker, 2) ?
				wander(worker, false) :
				new_vertex(worker, pick(worker, ATOMIC));
	else if (choice < 93)
		free_or_resize(worker);
	else if (choice < 95)
		add_finalizer(worker);
	else if (choice < 97)
		replace_link(worker);
	else if (pick(worker, 200))
		trade(worker);
	else
		collect_somehow(worker);
}

static void *work(void *context)
{
	struct worker *worker = context;

	worker->links = memset(GC_malloc_atomic(LINKS * WORD), 0, LINKS * WORD);
	for (size_t i = 0; i < ROOTS; i++) {
		worker->roots[i] = new_vertex(worker, NORMAL);
		worker->owned[i] = new_vertex(worker, pick(worker, KINDS));
	}
	for (size_t left = scaled(STEPS); left; left--)
		step(worker);
	return NULL;
}

static void mutate(void)
{
	uint64_t seed = setting("KSELFTEST_SEED", 1);
	pthread_t threads[THREADS];

	start_logged();
	edges_only = descriptor_of((1 << EDGES) - 1);
	marked_kind = new_marked_kind(mark_vertex);
	for (uint64_t i = 0; i < THREADS; i++) {
		workers[i].random = scramble(seed * THREADS + i);
		workers[i].next_key = (i + 1) << 56;
		REQUIRE(!GC_pthread_create(&threads[i], NULL, work,
					   &workers[i]));
	}
	for (size_t i = 0; i < THREADS; i++)
		REQUIRE(!GC_pthread_join(threads[i], NULL));
	REQUIRE(finalizations && links_cleared && !count_logged("overrun"));
	REQUIRE(minor_count() || !GC_is_incremental_mode());
}

TEST(with_interior_pointers)
{
	mutate();
}

TEST(without_them)
{
	GC_set_all_interior_pointers(false);
	mutate();
}

TEST_HARNESS_MAIN
