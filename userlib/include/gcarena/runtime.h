/* SPDX-License-Identifier: MIT */
/* For language runtimes: zones, compartments, outside resources, pretenuring. */
#ifndef GCARENA_RUNTIME_H
#define GCARENA_RUNTIME_H

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Zones */

/* NULL for an address outside every arena. */
gca_arena *gca_arena_of(const void *pointer);

/* The context in its options. */
void *gca_arena_context(const gca_arena *arena);

/*
 * Lets go of @arena, which is destroyed once nothing in it is alive and none of
 * its compartments is held. The caller leaves it.
 */
void gca_arena_release(gca_arena *arena);

/*
 * One full collection of these arenas, and of as many released ones as make up
 * GCA_MAX_TOGETHER, in which cycles through them die. E2BIG: these are too many.
 */
#define GCA_MAX_TOGETHER 4096
int gca_collect_together(gca_arena *const *arenas, size_t count);

/* Rights. A runtime may give meanings to those from GCA_MAY_OWN to bit 62. */
#define GCA_MAY_OPEN ((uint64_t)1 << 0)
#define GCA_MAY_READ ((uint64_t)1 << 1)
#define GCA_MAY_WRITE ((uint64_t)1 << 2)
#define GCA_MAY_CLOSE ((uint64_t)1 << 3)
#define GCA_MAY_OWN ((uint64_t)1 << 16)
/* In the options, where zero means the default. */
#define GCA_MAY_NOTHING ((uint64_t)1 << 63)

uint64_t gca_rights(const gca_arena *arena);

/* Keeps only @rights, in its descendants too. EPERM: it lacks one of them. */
int gca_rights_narrow(gca_arena *arena, uint64_t rights);

/* As the system calls. Each that is NULL is the parent's, or the default. */
struct gca_io {
	int (*open)(gca_arena *arena, const char *path, int flags, mode_t mode);
	ssize_t (*read)(gca_arena *arena, int file, void *buffer, size_t size);
	ssize_t (*write)(gca_arena *arena, int file, const void *buffer,
			 size_t size);
	int (*close)(gca_arena *arena, int file);
};

/* They pin a path or buffer that is an object, and wait in a blocking region. */
extern const struct gca_io gca_default_io;

/* Through the functions of @arena. EACCES: it lacks a right. */
int gca_open(gca_arena *arena, const char *path, int flags, mode_t mode);
ssize_t gca_read(gca_arena *arena, int file, void *buffer, size_t size);
ssize_t gca_write(gca_arena *arena, int file, const void *buffer, size_t size);
int gca_close(gca_arena *arena, int file);

/* Compartments. An arena starts with one, in which its threads start. */

typedef struct gca_compartment gca_compartment;

/* It comes held. */
gca_compartment *gca_compartment_create(gca_arena *arena);

/* It lives while it is held or entered, or has an object. Holds are counted. */
void gca_compartment_hold(gca_compartment *compartment);
void gca_compartment_release(gca_compartment *compartment);

/* What the caller allocates in its arena goes there. Returns the one before. */
gca_compartment *gca_compartment_enter(gca_compartment *compartment);

/* NULL for what is immutable, or no object. */
gca_compartment *gca_compartment_of(const void *pointer);

/* Bytes that are written once, before they are wrapped. */
extern const gca_type gca_string;

/*
 * Makes the object at @pointer, of any arena, fit to store in the caller's
 * compartment of @arena: the object itself, its one wrapper there, or a copy if it
 * is immutable and from another arena. A wrapper stands for its target.
 */
void *gca_wrap(gca_arena *arena, void *pointer);

int gca_is_wrapper(const void *pointer);

/* Joins the target's arena. ESTALE: it was cut. EINVAL: it is no wrapper. */
void *gca_unwrap(const void *pointer);

int gca_cut(void *wrapper);

/* Outside resources. A gca_resource is a field declared with GCA_RESOURCE(). */

/* Its address is the tag. @release must neither allocate nor touch an object. */
typedef struct gca_resource_tag {
	const char *name;
	void (*release)(gca_arena *arena, void *address);
} gca_resource_tag;

/*
 * Stores a new handle for @address in *@field. The resource is released once no
 * live object has the handle. Its @bytes count toward the next collection.
 */
int gca_resource_set(gca_arena *arena, gca_resource *field,
		     const gca_resource_tag *tag, void *address, size_t bytes);

/*
 * The address, while the handle is alive. Like the next two, it fails with EBADF
 * if the handle is none or closed, and with EPROTOTYPE if it has another tag.
 */
void *gca_resource_get(gca_arena *arena, const gca_resource *field,
		       const gca_resource_tag *tag);

/* Releases it now, or when its last loan ends. */
int gca_resource_close(gca_arena *arena, const gca_resource *field,
		       const gca_resource_tag *tag);

typedef struct {
	uint32_t entry;
} gca_loan;

/* The address, until the loan is returned. */
void *gca_resource_borrow(gca_arena *arena, const gca_resource *field,
			  const gca_resource_tag *tag, gca_loan *loan);
int gca_resource_return(gca_arena *arena, gca_loan *loan);

/* Pretenuring. Each type is an allocation site. */

/* A site of its own for objects like @type's. It is never freed. */
const gca_type *gca_site_create(const gca_type *type, const char *name);

/* A site or a merge in an arena's graph; 0 on failure. */
typedef uint32_t gca_node;

gca_node gca_site_node(gca_arena *arena, const gca_type *site);
gca_node gca_merge_node(gca_arena *arena);

int gca_declare_old(gca_arena *arena, gca_node node);
int gca_declare_store(gca_arena *arena, gca_node holder, gca_node stored);
int gca_declare_input(gca_arena *arena, gca_node merge, gca_node input);

/* Applies the declarations, in time that is linear in the graph. */
int gca_propagate(gca_arena *arena);

/* 1 or 0, as of the last propagation, which a collection may have run. */
int gca_node_is_old(gca_arena *arena, gca_node node);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* GCARENA_RUNTIME_H */
