/* SPDX-License-Identifier: GPL-2.0 */
/* The headers of libgc-dev that libgc.so.1 stands behind. */
#ifndef SELFTESTS_LIBGC_HEADERS_H
#define SELFTESTS_LIBGC_HEADERS_H

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#define GC_REQUIRE_WCSDUP
/* Clients still use the variables. */
#define GC_ATTR_DEPRECATED

#include <gc/gc.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

/* Clients declare these themselves, as the headers do not for GCC. */
GC_API GC_push_other_roots_proc GC_push_other_roots;
GC_API void GC_noop1(GC_word word);

#endif
