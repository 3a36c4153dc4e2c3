/* SPDX-License-Identifier: GPL-2.0 */
/* A C++ client whose out-of-memory handler throws. */
#ifndef SELFTESTS_LIBGC_THROWER_H
#define SELFTESTS_LIBGC_THROWER_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

bool throws_bad_alloc(void (*call)(void));

#ifdef __cplusplus
}
#endif

#endif
