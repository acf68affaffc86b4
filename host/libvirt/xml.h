/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libxml2 with limits, and edits that keep a document's layout. */
#ifndef ZEBRAM_LIBVIRT_XML_H
#define ZEBRAM_LIBVIRT_XML_H

#include <libxml/tree.h>

#include "core/error.h"

/* Known to every path below as "zebram:" and "qemu:". */
#define XML_ZEBRAM_NAMESPACE "urn:zebram:vm"
#define XML_QEMU_NAMESPACE "http://libvirt.org/schemas/domain/qemu/1.0"

#define XML_MAX_BYTES (1 << 20)
#define XML_MAX_NODES 65536 /* in XML_MAX_BYTES; the hook's larger input may have more */
#define XML_MAX_DEPTH 64
#define XML_MAX_ATTRIBUTES 1024

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlNode, xmlFreeNode)

/* Refuses any DOCTYPE, so that no entity is ever declared, loaded or expanded. */
xmlDoc *xml_parse(const char *text, GError **error);

/* UTF-8 without a declaration, as libvirt writes it. */
char *xml_print(xmlDoc *doc);
char *xml_print_node(xmlNode *node);

/* The elements that an XPath of ours selects. No text of a user's may be part of @path. */
GPtrArray *xml_select(xmlNode *from, const char *path);
xmlNode *xml_find(xmlNode *from, const char *path);

/* As xml_find() for a path that the input supplies; a faulty or costly one finds nothing. */
xmlNode *xml_find_untrusted(xmlNode *from, const char *path);

/* Attribute @name, or the text for NULL. NULL if @node or the attribute is absent. */
char *xml_get(const xmlNode *node, const char *name);
/* For XML that libvirt wrote: decimal or 0x hexadecimal, and 0 when left out. */
unsigned int xml_get_number(const xmlNode *node, const char *name);
/* A NULL @value removes the attribute. */
void xml_set(xmlNode *node, const char *name, const char *value);

/* Adds a last child in the namespace of @parent, indented like its siblings. */
xmlNode *xml_append(xmlNode *parent, const char *name);
/* Puts @node before @sibling, or last for NULL. */
void xml_insert(xmlNode *parent, xmlNode *sibling, xmlNode *node);
/* Takes @node and its indentation out of the document. The caller owns it. */
xmlNode *xml_detach(xmlNode *node);

#endif
