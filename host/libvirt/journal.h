/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Edits that can be taken back. Each leaves an entry in @journal, an element of our
 * metadata. Entries name their targets by path from <domain>, so they outlive libvirt's
 * rewriting of the XML; where the user has since changed a target, the user's change stays.
 */
#ifndef ZEBRAM_LIBVIRT_JOURNAL_H
#define ZEBRAM_LIBVIRT_JOURNAL_H

#include "libvirt/xml.h"

#define JOURNAL_MAX_ENTRIES 1024

/*
 * As xml_append(), but a child of <domain> goes where libvirt would write it. The schema
 * allows any order there, but libxml2's validator does not quite. This records nothing.
 */
xmlNode *order_add(xmlNode *parent, const char *name);

/* Adds an element, told from its siblings by attribute @key unless that is NULL. */
xmlNode *journal_add(xmlNode *journal, xmlNode *parent, const char *name, const char *key,
		     const char *value);

/* Records that @node was added. The text of its child @key, which is ours, tells it apart. */
void journal_added(xmlNode *journal, xmlNode *node, const char *key);

/* Records that the element at the XPath @path was added. */
void journal_added_at(xmlNode *journal, const char *path);

/* As journal_add(), unless it is there already. Undone only if it has become empty. */
xmlNode *journal_open(xmlNode *journal, xmlNode *parent, const char *name, const char *key,
		      const char *value);

/* Records that @container, which is in the document, was added as by journal_open(). */
void journal_opened(xmlNode *journal, xmlNode *container);

/* As journal_open(), for <qemu:commandline>. */
xmlNode *journal_open_command_line(xmlNode *journal, xmlNode *root);

/* Sets attribute @name, or the text for NULL. */
void journal_set(xmlNode *journal, xmlNode *node, const char *name, const char *value);

/* As journal_set() for a size in KiB, which is undone together with its unit. */
void journal_set_size(xmlNode *journal, xmlNode *node, const char *name, const char *kib);

void journal_remove(xmlNode *journal, xmlNode *node);

/* Takes back every entry, last first. @journal must no longer be part of the document. */
bool journal_undo(xmlNode *journal, xmlNode *root, GError **error);

#endif
