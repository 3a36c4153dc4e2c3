/* SPDX-License-Identifier: GPL-2.0 */
/* Two small mappings for a trial to work on, and what they should hold. */
#ifndef SCENE_H
#define SCENE_H

#include "../module/device.h"

/* Of each mapping, half in one chunk and half in the next. */
#define PAGES ((size_t)32)

/* How the pages of `used` start out, repeating. Runs of holes have odd length. */
enum { CLEAN, DIRTY, UNMAPPED_DIRTY, HOLE, PATTERN = HOLE + 5 };

/* The mask of every mesh, for the first words of the victim. */
#define LIVE 0x5

enum scene_flags {
	/* Pages CLEAN and DIRTY have aliases, in both chunks. */
	MESHED = 1,
	/* A forked child shares the pages, and checks its own view at the end. */
	SHARED = 2,
	/* Another user pays for `fresh`. */
	TWO_USERS = 4,
};

struct shadow {
	struct page contents;
	bool dirty;
	/* The same for the aliases of a page, and zero if it was never meshed. */
	unsigned int mesh;
};

struct mapping {
	struct page *pages;
	struct shadow shadows[PAGES];
};

/* `fresh` has no page, no chunk and no page table yet. */
extern struct mapping used, fresh;

void set_scene(unsigned int flags);
/* Checks both mappings, that they still work, and the count of pages. */
void end_scene(void);

/* Changes every word of a page, and of its shadow. */
void scribble(struct mapping *mapping, size_t page);
/* Gives the contents of @shadow to the shadows of its aliases. */
void update_aliases(const struct shadow *shadow);
/* Notes a mesh in which the victim's words of the mask LIVE were live. */
void note_mesh(struct shadow *survivor, struct shadow *victim);
/* Compares dirty state and contents with the shadows. This fills the holes. */
void verify(const struct mapping *mapping);

#endif /* SCENE_H */
