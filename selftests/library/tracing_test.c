// SPDX-License-Identifier: GPL-2.0
/* Trace functions, for slots in the object and outside the heap. */
#include <signal.h>
#include <stdatomic.h>

#include "variants.h"

struct cell {
	enum { NUMBER, POINTER } tag;
	void *word;
};

struct bag {
	void *label;
	size_t count;
	void **slots; /* from malloc */
};

/* Only counted, so any order will do. */
static atomic_size_t calls;
/* What a finalizer leaves in place of the slots that it has freed. */
static void *freed;

static void trace_cells(gca_tracer *tracer, void *object, size_t size)
{
	struct cell *cells = object;

	calls++;
	for (size_t i = 0; i < size / sizeof(*cells); i++)
		if (cells[i].tag == POINTER)
			gca_trace(tracer, &cells[i].word);
}

static void trace_bag(gca_tracer *tracer, void *object, size_t size)
{
	const struct bag *bag = object;

	REQUIRE(bag->slots != &freed);
	for (size_t i = 0; i < bag->count; i++)
		gca_trace(tracer, &bag->slots[i]);
}

GCA_TRACED_TYPE(cell_type, trace_cells, GCA_HEAP_ONLY, struct cell);
GCA_TRACED_TYPE(bag_type, trace_bag, 0, struct bag, label);

static struct cell *cells(void)
{
	return unbox(root[0]);
}

/* Odd cells hold an address too, but as a number. */
static void check_cells(size_t count, size_t step)
{
	void **numbers = outside(count * WORD);

	root[0] = box(gca_new_array(arena, &cell_type, count));
	/* The array is young in the first round, and old in the second. */
	for (size_t round = 0; round < 2; round++) {
		for (size_t i = 0; i < count; i += step) {
			numbers[i] = box(new_node(arena, i + round));
			cells()[i] = (struct cell){ i % 2 ? NUMBER : POINTER,
						    numbers[i] };
		}
		shake(arena);
		for (size_t i = 0; i < count; i += step)
			REQUIRE(i % 2 ? cells()[i].word == numbers[i] :
					node_is(unbox(cells()[i].word),
						i + round));
	}
	free(numbers);
}

TEST_F(each, slots_in_objects_of_any_size)
{
	check_cells(1, 1);
	check_cells(300, 1);
	check_cells(sized(64000), 1);
	check_cells(MIB(5) / sizeof(struct cell), 1001);
}

TEST_F(modes, a_large_object_is_traced_once_and_only_when_written)
{
	const size_t count = MIB(5) / sizeof(struct cell);

	root[0] = gca_new_array(arena, &cell_type, count);
	memset(root[0], 0, MIB(5));
	collect(arena, GCA_FULL);
	ASSERT_EQ(1, (size_t)calls);
	collect(arena, GCA_MINOR);
	calls = 0;
	collect(arena, GCA_MINOR);
	ASSERT_EQ(backend_is(arena, "none"), (size_t)calls);
	calls = 0;
	for (size_t i = 1; i < count; i += count / 4)
		cells()[i].word = &cells()[i];
	collect(arena, GCA_MINOR);
	ASSERT_EQ(1, (size_t)calls);
}

static struct bag *new_bag(size_t length, size_t count)
{
	struct bag *bag = gca_new_array(arena, &bag_type, length);

	REQUIRE(bag);
	bag->slots = outside(count * WORD);
	bag->count = count;
	return bag;
}

TEST_F(each, minor_collections_see_slots_outside_the_heap)
{
	static const size_t lengths[] = { 1, 1, 100, 300, 1000, 100000 };
	const size_t count = 100;
	void **slots[COUNT_OF(lengths)];

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		struct bag *bag = new_bag(lengths[i], count);

		slots[i] = bag->slots;
		root[i] = box(bag);
	}
	for (size_t round = 0; round < 4; round++) {
		for (size_t i = 0; i < COUNT_OF(lengths) * count; i++)
			slots[i / count][i % count] =
				box(new_node(arena, i + round));
		collect(arena, GCA_MINOR);
		churn(arena, KIB(64));
		collect(arena, round == 1 ? GCA_COMPACT : GCA_MINOR);
		for (size_t i = 0; i < COUNT_OF(lengths) * count; i++)
			ASSERT_TRUE(node_is(unbox(slots[i / count][i % count]),
					    i + round));
	}
}

static void free_slots(void *object, void *unused)
{
	struct bag *bag = object;

	free(bag->slots);
	bag->slots = &freed;
}

TEST_F(exact, an_object_is_not_traced_after_its_finalizer)
{
	for (size_t round = 0; round < 8; round++) {
		const bool old = round & 1, waits = round & 2;

		root[1] = new_bag(1, 1);
		root[0] = new_bag(round & 4 ? 1000 : 1, 1);
		REQUIRE(!gca_finalizer_set(arena, root[0], free_slots, NULL,
					   GCA_UNORDERED));
		if (old)
			collect(arena, GCA_FULL);
		root[0] = NULL;
		collect(arena, old ? GCA_FULL : GCA_MINOR);
		if (waits)
			collect(arena, GCA_MINOR);
		ASSERT_EQ(1, gca_finalizers_run(arena, SIZE_MAX));
		shake(arena);
	}
}

static void trace_a_dead_object(void)
{
	void *dead;

	enable_check();
	start(GCA_ROOTS_EXACT, NULL);
	root[0] = gca_new(arena, &cell_type);
	dead = new_node(arena, 0);
	collect(arena, GCA_FULL);
	*cells() = (struct cell){ POINTER, dead };
	collect(arena, GCA_FULL);
}

TEST(check_names_the_traced_type)
{
	const struct outcome outcome = run_child(trace_a_dead_object);

	ASSERT_EQ(SIGABRT, WTERMSIG(outcome.status));
	ASSERT_NE(NULL, strstr(outcome.message, "struct cell"));
}

TEST_HARNESS_MAIN
