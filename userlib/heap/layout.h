/* SPDX-License-Identifier: MIT */
/* Where objects hold pointers: the library's own, checked copy of a gca_type. */
#ifndef HEAP_LAYOUT_H
#define HEAP_LAYOUT_H

#include <gcarena.h>

#include "base/os.h"

#define MIN_OBJECT_BYTES 16
/* Larger objects take whole pages. */
#define MAX_SMALL_BYTES (8 * KIB)

/* Beyond the inline sizes, this many classes share each doubling. */
#define CLASSES_PER_DOUBLING 4
#define INLINE_CLASSES (GCA_INLINE_BYTES / GCA_CLASS_STEP)
#define LARGE_CLASS (INLINE_CLASSES + 5 * CLASSES_PER_DOUBLING)

/* Which words are pointers, in the form that is quickest to test. */
struct encoding {
	uintptr_t least, span;
	unsigned int low_tags;
	bool plain;
};

#define ANY_LOW_TAG 0xff
#define PLAIN_ENCODING                                             \
	((struct encoding){ PAGE_BYTES, ADDRESS_MASK - PAGE_BYTES, \
			    ANY_LOW_TAG, true })

static inline bool encoding_is_pointer(const struct encoding *encoding,
				       uintptr_t word)
{
	return word - encoding->least <= encoding->span &&
	       encoding->low_tags >> (word & 7) & 1;
}

/* Whether @word, in a field of @kind, refers to an address; and to which. */
static inline bool field_address(const struct encoding *encoding,
				 enum gca_field_kind kind, uintptr_t word,
				 uintptr_t *address)
{
	if (kind != GCA_FIELD_RAW && kind != GCA_FIELD_END) {
		*address = word & ADDRESS_MASK;
		return encoding_is_pointer(encoding, word);
	}
	*address = word - (kind == GCA_FIELD_END);
	return *address <= ADDRESS_MASK;
}

/* Flags of a gca_type that only the library's own fronts use. */
#define TYPE_IMMORTAL \
	(1U << 30) /* its objects are roots until they are freed */
#define TYPE_UNCLEARED \
	(1U << 31) /* it has no pointers, and need not be zeroed */

/* One field, or one fixed array of them. */
struct field {
	const char *name;
	enum gca_field_kind kind;
	size_t offset, count; /* of words, or of handles */
	size_t base; /* offset of what a WITHIN follows, or an EPHEMERON's key */
	enum gca_field_kind base_kind;
};

/* One struct. Its coupled fields come first: WITHIN, EPHEMERON and RESOURCE. */
struct record {
	size_t size;
	size_t field_count, coupled_count;
	const struct field *fields;
};

/* A head, and from @tail_offset on as many elements as fit. */
struct layout {
	const char *name;
	const gca_type *origin; /* may be gone, unless a front's */
	uintptr_t site; /* the same for a type's structs and its arrays */
	gca_trace_function *trace;
	unsigned int flags;
	size_t alignment;
	struct record head, element;
	size_t tail_offset;
	/* It has END or WITHIN fields, so a word cannot be judged alone. */
	bool irregular;
	bool has_within, has_resources;
};

/* What a key stands for. A slot size of zero means whole pages. */
struct key_meaning {
	const struct layout *layout;
	size_t slot_size;
};

/* Taken under an arena's lock, and before the pool's. */
extern pthread_mutex_t layout_lock;

/* Registers the built-in types. Like the next, returns 0, EINVAL or ENOMEM. */
int layout_init(void);

/* Gives @type its single or array key, unless it has it. */
int layout_register(const gca_type *type, bool array);

struct key_meaning layout_of_key(size_t key);

/* An array of @bytes has its type's array key plus this. */
static inline size_t layout_size_class(size_t bytes)
{
	size_t last = bytes - !!bytes;
	size_t order;

	if (last < GCA_INLINE_BYTES)
		return last / GCA_CLASS_STEP;
	if (last >= MAX_SMALL_BYTES)
		return LARGE_CLASS;
	order = log2_floor(last);
	return INLINE_CLASSES +
	       (order - log2_floor(GCA_INLINE_BYTES)) * CLASSES_PER_DOUBLING +
	       (last * CLASSES_PER_DOUBLING >> order) % CLASSES_PER_DOUBLING;
}

static inline bool layout_has_pointers(const struct layout *layout)
{
	return layout->head.field_count || layout->element.field_count ||
	       layout->trace;
}

/* Whether its objects may hold pointers where no dirty bit sees them change. */
static inline bool layout_reads_outside(const struct layout *layout)
{
	return layout->trace && !(layout->flags & GCA_HEAP_ONLY);
}

/* Whether the elements are one unbroken run of like words. */
static inline bool record_is_dense(const struct record *record)
{
	return record->field_count == 1 && !record->coupled_count &&
	       record->fields->count * WORD_BYTES == record->size;
}

/*
 * Receives the words of @field from @first up to @end, in the struct at @at. A
 * coupled field comes first, with no words, and stands for all of the struct's.
 */
typedef void field_visitor(void *context, const struct record *record,
			   const struct field *field, uintptr_t at,
			   word_t *first, word_t *end);

ALWAYS_INLINE void record_walk(const struct record *record, uintptr_t at,
			       uintptr_t from, uintptr_t to,
			       field_visitor *visit, void *context)
{
	if (record->coupled_count)
		visit(context, record, record->fields, at, NULL, NULL);
	for (size_t i = record->coupled_count; i < record->field_count; i++) {
		const struct field *field = &record->fields[i];
		uintptr_t start = at + field->offset;
		uintptr_t first = max_size(start, from);
		uintptr_t end = min_size(start + field->count * WORD_BYTES, to);

		if (first < end)
			visit(context, record, field, at, (word_t *)first,
			      (word_t *)end);
	}
}

/* Visits the fields that an object of @size has between two addresses. */
ALWAYS_INLINE void layout_walk(const struct layout *layout, uintptr_t object,
			       size_t size, uintptr_t from, uintptr_t to,
			       field_visitor *visit, void *context)
{
	const struct record *element = &layout->element;
	uintptr_t at = object + layout->tail_offset;

	if (from < object + layout->head.size)
		record_walk(&layout->head, object, from, to, visit, context);
	if (!element->field_count || to <= at)
		return;
	if (record_is_dense(element)) {
		visit(context, element, element->fields, at,
		      (word_t *)max_size(at, from), (word_t *)to);
		return;
	}
	if (from > at)
		at += (from - at) / element->size * element->size;
	for (; at < to && at + element->size <= object + size;
	     at += element->size)
		record_walk(element, at, from, to, visit, context);
}

#endif
