/* SPDX-License-Identifier: GPL-2.0 */
/* The kselftest harness, and a fixture in which the collector has started. */
#ifndef SELFTESTS_LIBGC_HARNESS_H
#define SELFTESTS_LIBGC_HARNESS_H

#include <kselftest_harness.h>

#include "support.h"

/* Only a hang should reach this, even in an emulator on a busy host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

FIXTURE(gc){};

FIXTURE_SETUP(gc)
{
	start_logged();
}

FIXTURE_TEARDOWN(gc)
{
}

#endif
