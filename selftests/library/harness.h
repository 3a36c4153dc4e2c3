/* SPDX-License-Identifier: GPL-2.0 */
/* The kselftest harness, and the fixtures that most test programs use. */
#ifndef SELFTESTS_LIBRARY_HARNESS_H
#define SELFTESTS_LIBRARY_HARNESS_H

#include <kselftest_harness.h>

#include "helpers.h"

/* Only a hang should reach this, even in an emulator on a busy host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

/* A fixture with no data of its own: the arena ends with the process. */
#define STATELESS_FIXTURE(name) \
	FIXTURE(name){};        \
	FIXTURE_TEARDOWN(name)  \
	{                       \
	}                       \
	FIXTURE_VARIANT(name)

/* clang-format off */

/* Runs a test under each root mode. */
STATELESS_FIXTURE(modes) { enum gca_roots roots; };
FIXTURE_VARIANT_ADD(modes, automatic) { GCA_ROOTS_AUTO };
FIXTURE_VARIANT_ADD(modes, exact) { GCA_ROOTS_EXACT };

/* Runs a test under exact roots, then with GCARENA_CHECK moving all it can. */
STATELESS_FIXTURE(exact) { bool checked; };
FIXTURE_VARIANT_ADD(exact, plain) { false };
FIXTURE_VARIANT_ADD(exact, checked) { true };

/* clang-format on */

FIXTURE_SETUP(modes)
{
	start(variant->roots, NULL);
}

FIXTURE_SETUP(exact)
{
	if (variant->checked)
		enable_check();
	start(GCA_ROOTS_EXACT, NULL);
}

#endif /* SELFTESTS_LIBRARY_HARNESS_H */
