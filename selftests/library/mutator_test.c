// SPDX-License-Identifier: GPL-2.0
/*
 * Threads change graphs at random and compare them with a shadow model.
 *
 * KSELFTEST_SEED     chooses the changes
 * KSELFTEST_SECONDS  runs each case for that long, in place of a short run
 * KSELFTEST_THREADS  with 1, a seed repeats its run exactly
 */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "harness.h"
#include "ledger.h"
#include "mutations.h"
#include "realm.h"

/* Changes that a thread makes before it moves to another world. */
enum { BURST = 100 };

static struct world *worlds[WORLD_COUNT];
static uint64_t seed, bursts, seconds;

static void *lock(void *mutex)
{
	REQUIRE(!pthread_mutex_lock(mutex));
	return NULL;
}

static void run_mutator(size_t index)
{
	struct mutator mutator = { .random = scramble(scramble(seed) + index) };
	const time_t end = time(NULL) + (time_t)seconds;

	for (uint64_t burst = 0; burst < bursts || time(NULL) < end; burst++) {
		mutator.world =
			worlds[random_below(&mutator.random, COUNT_OF(worlds))];
		gca_blocking(lock, &mutator.world->lock);
		REQUIRE(gca_compartment_enter(mutator.world->compartment));
		for (int i = 0; i < BURST; i++)
			mutate(&mutator);
		REQUIRE(!pthread_mutex_unlock(&mutator.world->lock));
		if (random_below(&mutator.random, 16) == 0)
			gca_leave(arena);
	}
}

static struct gca_stats run_model(enum gca_roots roots, size_t short_run)
{
	struct gca_stats figures;
	size_t words = 0;

	seed = setting("KSELFTEST_SEED", 1);
	seconds = setting("KSELFTEST_SECONDS", 0);
	bursts = scaled(short_run);
	/* Printed first, so that a crash shows it too. */
	dprintf(STDERR_FILENO, "# KSELFTEST_SEED=%" PRIu64 "\n", seed);
	set_deadline(seconds + TEST_TIMEOUT_DEFAULT);

	start(roots, &(struct gca_options){ .encoding = boxing->encoding });
	declare_sites(&(struct mutator){ .random = scramble(seed) });
	for (size_t i = 0; i < COUNT_OF(worlds); i++) {
		worlds[i] = world_create(roots);
		worlds[i]->realm = realm_create(roots);
	}
	start_threads(setting("KSELFTEST_THREADS", 3), run_mutator);
	finish_threads();

	REQUIRE(!gca_join(arena));
	shake(arena);
	for (size_t i = 0; i < COUNT_OF(worlds); i++) {
		verify(worlds[i]);
		words += worlds[i]->word_count;
	}
	REQUIRE(words && live_bytes(arena) >= words * WORD);
	for (size_t i = 0; i < COUNT_OF(worlds); i++) {
		clear_world(worlds[i]);
		realm_destroy(worlds[i]->realm);
	}
	REQUIRE(!finish_finalizers() || roots == GCA_ROOTS_AUTO);
	REQUIRE(roots == GCA_ROOTS_AUTO || !live_bytes(arena));
	REQUIRE(roots == GCA_ROOTS_AUTO || count_released() == count_opened());
	require_unique_identities();
	figures = stats(arena);
	gca_arena_destroy(arena);
	REQUIRE(count_released() == count_opened());
	return figures;
}

/* clang-format off */
STATELESS_FIXTURE(model) {
	enum gca_roots roots;
	const struct boxing *boxing;
};

FIXTURE_VARIANT_ADD(model, automatic) { GCA_ROOTS_AUTO, &unboxed };
FIXTURE_VARIANT_ADD(model, automatic_low_tags) { GCA_ROOTS_AUTO, &low_tags };
FIXTURE_VARIANT_ADD(model, automatic_nan_boxed) { GCA_ROOTS_AUTO, &nan_boxed };
FIXTURE_VARIANT_ADD(model, exact) { GCA_ROOTS_EXACT, &unboxed };
FIXTURE_VARIANT_ADD(model, exact_low_tags) { GCA_ROOTS_EXACT, &low_tags };
FIXTURE_VARIANT_ADD(model, exact_nan_boxed) { GCA_ROOTS_EXACT, &nan_boxed };
/* clang-format on */

FIXTURE_SETUP(model)
{
	boxing = variant->boxing;
}

/* No fixed time-out: run_model() sets one from the length of the run. */
TEST_F_TIMEOUT(model, plain, 0)
{
	const struct gca_stats figures = run_model(variant->roots, 400);

	if (variant->roots == GCA_ROOTS_AUTO &&
	    !strcmp(figures.backend, "module"))
		EXPECT_GT(figures.bytes_meshed, 0);
	if (strcmp(figures.backend, "none") != 0)
		EXPECT_GT(figures.bytes_pretenured, 0);
	EXPECT_GT(figures.table_compactions, 0);
}

TEST_F_TIMEOUT(model, checked, 0)
{
	enable_check();
	run_model(variant->roots, 48);
}

TEST_HARNESS_MAIN
