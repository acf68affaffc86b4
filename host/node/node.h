/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The striped node: a NUMA node that has only safe rows left, and the tasks that are kept to it. */
#ifndef ZEBRAM_NODE_NODE_H
#define ZEBRAM_NODE_NODE_H

#include <sys/types.h>
#include <uapi/zebram-node.h>

#include "pool/label.h"

#define NODE_NONE (-1)

/* The memory policy that keeps a task on the node. None of this needs root. */

/* The striped node. Without one, NODE_NONE and an error that says how to get one. */
int node_find(GError **error);

/* The last node with memory. NODE_NONE, and the boot option as an error, if it is the only one. */
int node_last(GError **error);

/* From now on the caller and its children get pages from @node only. */
bool node_bind(int node, GError **error);

/* Whether every thread of @pid gets pages from @node only. */
bool node_binds(int node, pid_t pid);

/*
 * No policy moves what is cached already, so a program's code must be moved by hand.
 * Moves the cached pages of the file at @path to @node, with those of its
 * interpreter and libraries. Refuses, naming them, if some files stay behind:
 * only root can move a page that another process maps.
 */
bool node_load_program(int node, const char *path, GError **error);

/* What zebram-node.ko has recorded of each frame of its node. All that follows needs root. */
typedef struct node_state {
	struct zebram_node info;
	uint8_t *frames; /* enum zebram_frame */
	struct extent_list by_state[ZEBRAM_FRAME_STATES];
	struct label label; /* empty until the node is striped */
	bool virtual_rows;  /* as in host.conf; set by node_state_load() */
} NodeState;

/* -1 on failure. */
int node_open(GError **error);

/* The node that is striped, or was taken through @device. */
NodeState *node_state_read(int device, GError **error);

/* The striped node, once the checker has confirmed its rows under this host's map. */
NodeState *node_state_load(GError **error);

void node_state_free(NodeState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodeState, node_state_free)

/* Marks held frames as safe. Only ZEBRAM_NODE_STRIPE tells the module. */
void node_state_mark_safe(NodeState *state, const struct extent_list *safe);

/* Refuses unless the safe frames have the guards and fences that the label names. */
bool node_state_check(const NodeState *state, const struct map *map, GError **error);

bool node_state_is_safe(const NodeState *state, uint64_t address);

struct stripe_request {
	int node;
	int guard_rows, fence_rows;
};

/* Stripes the node until the next boot, or leaves it as it was. Asking twice is harmless. */
bool node_stripe(const struct stripe_request *request, GError **error);

#endif
