/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_LIBRARY_CXX_CLIENT_H
#define SELFTESTS_LIBRARY_CXX_CLIENT_H

#include <gcarena.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps 1 to @count in the heap through a compaction, and adds them up. */
long cxx_sum(gca_arena *heap, long count);

#ifdef __cplusplus
}
#endif

#endif /* SELFTESTS_LIBRARY_CXX_CLIENT_H */
