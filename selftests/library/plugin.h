/* SPDX-License-Identifier: GPL-2.0 */
/* A library with slots in its static data and its thread-locals, for dlopen. */
#ifndef SELFTESTS_LIBRARY_PLUGIN_H
#define SELFTESTS_LIBRARY_PLUGIN_H

enum { PLUGIN_SLOTS = 64 };

extern void *plugin_statics[PLUGIN_SLOTS];
extern __thread void *plugin_thread_locals[PLUGIN_SLOTS];

#endif /* SELFTESTS_LIBRARY_PLUGIN_H */
