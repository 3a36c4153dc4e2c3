// SPDX-License-Identifier: GPL-2.0
/* GCARENA_BACKEND. It is read once, so each choice is tried in a child. */
#include <sys/resource.h>

#include "harness.h"

/* Best first. */
static const char *const backends[] = { "module", "userfaultfd", "none" };

/* Exits with errno, or writes the backend's name after using it. */
static void try_arena(void)
{
	arena = gca_arena_create(GCA_ROOTS_EXACT, NULL);
	if (!arena)
		_exit(errno);
	REQUIRE(!gca_root_add(arena, root, 1));
	build_list(arena, root, 1000, 0);
	shake(arena);
	REQUIRE(list_is(root[0], 1000, 0));
	dprintf(STDERR_FILENO, "%s", stats(arena).backend);
}

static void try_arena_without_files(void)
{
	set_limit(RLIMIT_NOFILE, 0);
	try_arena();
}

static struct outcome run_with(const char *backend, void (*body)(void))
{
	REQUIRE(backend ? !setenv("GCARENA_BACKEND", backend, 1) :
			  !unsetenv("GCARENA_BACKEND"));
	return run_child(body);
}

static bool ran_on(struct outcome outcome, const char *backend)
{
	return outcome.status == 0 && !strcmp(outcome.message, backend);
}

static bool refused(struct outcome outcome, const char *backend, int error)
{
	return WIFEXITED(outcome.status) &&
	       WEXITSTATUS(outcome.status) == error &&
	       strstr(outcome.message, "GCARENA_BACKEND") &&
	       strstr(outcome.message, backend);
}

TEST(each_is_used_or_refused_by_name)
{
	for (size_t i = 0; i < COUNT_OF(backends); i++) {
		struct outcome outcome = run_with(backends[i], try_arena);

		EXPECT_TRUE(ran_on(outcome, backends[i]) ||
			    refused(outcome, backends[i], ENODEV))
		TH_LOG("%s: %s", backends[i], outcome.message);
	}
}

TEST(module_is_available_where_its_device_is)
{
	struct outcome outcome = run_with("module", try_arena);

	if (access("/dev/gcarena", R_OK | W_OK) == 0) {
		EXPECT_TRUE(ran_on(outcome, "module"));
	} else {
		EXPECT_NE(NULL, strstr(outcome.message, strerror(errno)));
		EXPECT_NE(NULL, strstr(outcome.message, "/dev/gcarena"));
	}
}

TEST(unset_takes_the_best_available_quietly)
{
	size_t best = 0;

	while (!ran_on(run_with(backends[best], try_arena), backends[best]))
		REQUIRE(++best < COUNT_OF(backends));
	EXPECT_TRUE(ran_on(run_with(NULL, try_arena), backends[best]));
}

TEST(unset_falls_back_when_no_file_opens)
{
	EXPECT_TRUE(ran_on(run_with(NULL, try_arena_without_files), "none"));
}

TEST(forced_does_not_fall_back)
{
	for (size_t i = 0; i < COUNT_OF(backends) - 1; i++)
		EXPECT_TRUE(
			refused(run_with(backends[i], try_arena_without_files),
				backends[i], ENODEV));
}

TEST(unknown_name_is_refused_with_the_choices)
{
	struct outcome outcome = run_with("modul%s%n", try_arena);

	EXPECT_TRUE(refused(outcome, "modul%s%n", EINVAL) ||
		    refused(outcome, "modul%s%n", ENODEV));
	for (size_t i = 0; i < COUNT_OF(backends); i++)
		EXPECT_NE(NULL, strstr(outcome.message, backends[i]));
}

TEST_HARNESS_MAIN
