/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a test on each backend, in a machine whose settings it may change. */
#ifndef SELFTESTS_SYSTEM_GUEST_H
#define SELFTESTS_SYSTEM_GUEST_H

#include <linux/magic.h>
#include <sys/vfs.h>

#include "../library/harness.h"

/* The root of a guest is virtiofs. */
static inline void require_guest(void)
{
	struct statfs top;
	const bool in_guest = !statfs("/", &top) &&
			      top.f_type == FUSE_SUPER_MAGIC;

	REQUIRE(in_guest);
}

/* clang-format off */
STATELESS_FIXTURE(backend) { const char *name; };
FIXTURE_VARIANT_ADD(backend, module) { "module" };
FIXTURE_VARIANT_ADD(backend, userfaultfd) { "userfaultfd" };
FIXTURE_VARIANT_ADD(backend, none) { "none" };
/* clang-format on */

FIXTURE_SETUP(backend)
{
	require_guest();
	REQUIRE(!setenv("GCARENA_BACKEND", variant->name, 1));
}

#endif /* SELFTESTS_SYSTEM_GUEST_H */
