// SPDX-License-Identifier: GPL-2.0
/*
 * What LilyPond does: the mark procedure of an old Guile object reads malloc'd
 * memory. Young objects are stored there, so no page of the heap is written.
 */
#include <err.h>
#include <gc/gc.h>
#include <stdio.h>
#include <stdlib.h>

enum { BOXES = 2000, COLLECTIONS = 3 };

/* From libguile, whose headers would be one more package. */
void scm_init_guile(void);
GC_word scm_make_smob_type(const char *name, size_t size);
void scm_set_smob_mark(GC_word type, GC_word *(*mark)(GC_word *smob));
GC_word *scm_i_new_smob(GC_word type, GC_word data);
GC_word *scm_cons(GC_word car, GC_word cdr);

/* Not static, so that the compiler keeps it. */
GC_word *boxes[BOXES];

static GC_word fixnum(long number)
{
	return (GC_word)number << 2 | 2;
}

static GC_word *mark_box(GC_word *box)
{
	return *(GC_word **)box[1];
}

int main(void)
{
	GC_word **contents = calloc(BOXES, sizeof(*contents));
	GC_word type, end;
	int lost = 0;

	if (!contents)
		err(EXIT_FAILURE, "calloc");
	scm_init_guile();
	type = scm_make_smob_type("box", 0);
	scm_set_smob_mark(type, mark_box);
	for (int i = 0; i < BOXES; i++) {
		contents[i] = (GC_word *)fixnum(0);
		boxes[i] = scm_i_new_smob(type, (GC_word)&contents[i]);
	}
	GC_gcollect();

	for (int i = 0; i < BOXES; i++)
		contents[i] = scm_cons(fixnum(i), fixnum(-i));
	fputs("exposed\n", stderr);
	/* A minor collection, whichever kind is due. */
	GC_start_incremental_collection();
	for (end = GC_get_gc_no() + COLLECTIONS; GC_get_gc_no() < end;)
		scm_cons(fixnum(-1), fixnum(-1));

	for (int i = 0; i < BOXES; i++)
		lost += contents[i][0] != fixnum(i) ||
			contents[i][1] != fixnum(-i);
	printf("lost %d of %d\n", lost, BOXES);
	return lost != 0;
}
