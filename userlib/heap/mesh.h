/* SPDX-License-Identifier: MIT */
/*
 * Meshing lets sparse pages whose objects stay put share one page of memory. A
 * meshed block's free slots are its partners' objects, so nothing is allocated
 * there, and its page is released before it is used again.
 */
#ifndef HEAP_MESH_H
#define HEAP_MESH_H

#include "heap/heap.h"

/* All of these run inside a stop. */

/* Keeps the next heap_mesh() off the block at @address, and off its partners. */
void mesh_exempt(struct heap *heap, uintptr_t address);

/* After a full sweep, on a backend that can. */
void heap_mesh(struct heap *heap);

/* Takes a meshed block out of its ring. It stays meshed until it is released. */
void mesh_leave(struct heap *heap, struct block *block);

/* Releases the meshed pages among @freed, and drops from it any that it cannot. */
void mesh_release(struct heap *heap, struct chunk *chunk, uint64_t *freed);

#endif
