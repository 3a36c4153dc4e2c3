// SPDX-License-Identifier: MIT
/* Build with: cc first.c $(pkg-config --cflags --libs gcarena) */
#include <gcarena.h>

struct node {
	struct node *left, *right;
	long key;
};

/* At file scope, naming the pointer fields. */
GCA_TYPE(node_type, struct node, left, right);

static struct node *root;

int main(void)
{
	gca_arena *arena = gca_arena_create(GCA_ROOTS_AUTO, NULL /* options */);

	/* A run of slots; needed only with GCA_ROOTS_EXACT. */
	gca_root_add(arena, &root, 1);
	/* Each allocator gives zeroed memory, or NULL with errno set. */
	root = gca_new(arena, &node_type);
	/* A plain store: there is no barrier to call. */
	root->left = gca_new(arena, &node_type);
	void **table = gca_new_pointers(arena, 100);

	table[0] = gca_new_bytes(arena, 4096);
	/* Optional; also GCA_MINOR and GCA_FULL. */
	gca_collect(arena, GCA_COMPACT);
	gca_arena_destroy(arena);
}
