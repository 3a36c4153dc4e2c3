/* SPDX-License-Identifier: MIT */
/*
 * The types and constants of libgc 8.2's interface, so that building needs none
 * of its headers. A test compiles each file with those in front, as a check.
 */
#ifndef LIBGC_ABI_H
#define LIBGC_ABI_H

#include "base/base.h"

#define EXPORT __attribute__((visibility("default")))

#ifndef GC_H
#define GC_VERSION_MAJOR 8
#define GC_VERSION_MINOR 2
#define GC_VERSION_MICRO 2

#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

#define GC_TIME_UNLIMITED 999999
#define GC_PROTECTS_NONE 0
#define GC_TYPE_DESCR_LEN 40

#define GC_LOG_MAX_MARK_PROCS 6
#define GC_MAX_MARK_PROCS 64
#define GC_RESERVED_MARK_PROCS 8

#define GC_DS_TAG_BITS 2
#define GC_DS_TAGS 3
#define GC_DS_LENGTH 0
#define GC_DS_BITMAP 1
#define GC_DS_PROC 2
#define GC_DS_PER_OBJECT 3
#define GC_INDIR_PER_OBJ_BIAS 16

typedef enum {
	GC_EVENT_START,
	GC_EVENT_MARK_START,
	GC_EVENT_MARK_END,
	GC_EVENT_RECLAIM_START,
	GC_EVENT_RECLAIM_END,
	GC_EVENT_END,
	GC_EVENT_PRE_STOP_WORLD,
	GC_EVENT_POST_STOP_WORLD,
	GC_EVENT_PRE_START_WORLD,
	GC_EVENT_POST_START_WORLD,
	GC_EVENT_THREAD_SUSPENDED,
	GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;

typedef enum {
	GC_TOGGLE_REF_DROP,
	GC_TOGGLE_REF_STRONG,
	GC_TOGGLE_REF_WEAK
} GC_ToggleRefStatus;

struct GC_stack_base {
	void *mem_base;
};

struct GC_timeval_s {
	unsigned long tv_ms, tv_nsec;
};

struct GC_prof_stats_s {
	unsigned long heapsize_full, free_bytes_full, unmapped_bytes;
	unsigned long bytes_allocd_since_gc, allocd_bytes_before_gc;
	unsigned long non_gc_bytes, gc_no, markers_m1;
	unsigned long bytes_reclaimed_since_gc, reclaimed_bytes_before_gc;
	unsigned long expl_freed_bytes_since_gc, obtained_from_os_bytes;
};

/* A client's mark stack pointer, which here is a gca_tracer. */
struct GC_ms_entry;

typedef unsigned long GC_word;

typedef void *(*GC_fn_type)(void *context);
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *context);
typedef void *(*GC_oom_func)(size_t bytes);
typedef int (*GC_stop_func)(void);
typedef void (*GC_start_callback_proc)(void);
typedef void (*GC_push_other_roots_proc)(void);
typedef void (*GC_finalizer_notifier_proc)(void);
typedef void (*GC_finalization_proc)(void *object, void *data);
typedef void (*GC_await_finalize_proc)(void *object);
typedef void (*GC_on_heap_resize_proc)(GC_word bytes);
typedef void (*GC_on_collection_event_proc)(GC_EventType event);
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
typedef void (*GC_warn_proc)(char *format, GC_word argument);
typedef void (*GC_abort_func)(const char *message);
typedef void (*GC_describe_type_fn)(void *object, char *text);
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *object);
typedef int (*GC_has_static_roots_func)(const char *module, void *start,
					size_t bytes);
typedef void (*GC_reachable_object_proc)(void *object, size_t bytes,
					 void *context);
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *object,
					    struct GC_ms_entry *top,
					    struct GC_ms_entry *limit,
					    GC_word environment);

/* What one file here uses of another. Data is reached through the GOT. */
#pragma GCC visibility push(default)

extern int GC_all_interior_pointers, GC_dont_gc, GC_finalize_on_demand;
extern int GC_find_leak, GC_no_dls, GC_parallel;
extern GC_word GC_gc_no, GC_non_gc_bytes;
extern GC_oom_func GC_oom_fn;
extern GC_on_heap_resize_proc GC_on_heap_resize;
extern char *GC_stackbottom;

void *GC_base(void *address);
void GC_dump(void);
int GC_expand_hp(size_t bytes);
void GC_free(void *pointer);
void GC_gcollect(void);
size_t GC_get_free_bytes(void);
size_t GC_get_heap_size(void);
int GC_is_heap_ptr(const void *address);
int GC_is_incremental_mode(void);
void *GC_malloc(size_t bytes);
void GC_register_displacement(size_t offset);
void GC_set_force_unmap_on_gcollect(int value);
void GC_set_log_fd(int value);
void GC_set_markers_count(unsigned int count);
void GC_set_max_heap_size(GC_word bytes);
void GC_start_mark_threads(void);
int GC_thread_is_registered(void);

#pragma GCC visibility pop
#endif /* GC_H */

/* Relaxed, like the setters: nothing else is published with a setting. */
#define GETTER(type, name, variable)                                 \
	EXPORT type GC_get_##name(void)                              \
	{                                                            \
		return __atomic_load_n(&variable, __ATOMIC_RELAXED); \
	}

#define ACCESSORS(type, name, variable)                               \
	GETTER(type, name, variable)                                  \
	EXPORT void GC_set_##name(type value)                         \
	{                                                             \
		__atomic_store_n(&variable, value, __ATOMIC_RELAXED); \
	}

/* A second name for a function of the same file. */
#define SYNONYM(name, function)          \
	EXPORT __typeof__(function) name \
		__attribute__((alias(#function), COPY(function)))

#if __has_attribute(copy)
#define COPY(function) copy(function)
#else
#define COPY(function)
#endif

#endif
