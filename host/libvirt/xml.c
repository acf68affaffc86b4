// SPDX-License-Identifier: GPL-2.0-or-later
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/xpathInternals.h>
#include <string.h>

#include "libvirt/xml.h"

#define UNTRUSTED_PATH_STEPS 5000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlBuffer, xmlBufferFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)

static void ignore_message(void *context, const char *format, ...)
{
}

/* A node takes some 250 bytes however short its text, so we bound their number by the size. */
#define BYTES_A_NODE 16

struct reading {
	GError *cause;
	size_t nodes_left;
};

/* Keeps the first complaint, of which later ones are mostly echoes. */
static void complain(xmlParserCtxt *parser, const char *cause, const char *remedy)
{
	GError **error = &((struct reading *)parser->_private)->cause;

	if (!*error)
		(void)bad_input(error, "line %d: %s; %s", xmlSAX2GetLineNumber(parser), cause,
				remedy);
}

static void on_error(void *parser, xmlError *report)
{
	g_autofree char *cause = g_strdup(report->message ?: "not XML");

	if (report->level >= XML_ERR_ERROR)
		complain(parser, g_strchomp(g_strdelimit(cause, "\n", ' ')),
			 "give well-formed domain XML, as 'virsh dumpxml' prints it");
}

static void on_doctype(void *parser, const xmlChar *name, const xmlChar *id, const xmlChar *url)
{
	complain(parser, "a DOCTYPE could load other files", "remove it; libvirt needs none");
	xmlStopParser(parser);
}

static bool admit_nodes(xmlParserCtxt *parser, size_t count)
{
	struct reading *reading = parser->_private;

	if (count <= reading->nodes_left) {
		reading->nodes_left -= count;
		return true;
	}
	complain(parser,
		 "more elements, attributes and comments than the limit of " G_STRINGIFY(
			 XML_MAX_NODES),
		 "check that it is the right file");
	xmlStopParser(parser);
	return false;
}

static void on_comment(void *parser, const xmlChar *text)
{
	if (admit_nodes(parser, 1))
		xmlSAX2Comment(parser, text);
}

static void on_instruction(void *parser, const xmlChar *target, const xmlChar *text)
{
	if (admit_nodes(parser, 1))
		xmlSAX2ProcessingInstruction(parser, target, text);
}

static void on_cdata(void *parser, const xmlChar *text, int length)
{
	if (admit_nodes(parser, 1))
		xmlSAX2CDataBlock(parser, text, length);
}

static void on_element(void *context, const xmlChar *name, const xmlChar *prefix,
		       const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
		       int attribute_count, int defaulted, const xmlChar **attributes)
{
	xmlParserCtxt *parser = context;

	if (!admit_nodes(parser, 1 + (size_t)attribute_count + namespace_count))
		return;
	if (parser->nodeNr < XML_MAX_DEPTH) {
		xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces,
				      attribute_count, defaulted, attributes);
		return;
	}
	complain(parser, "elements nest deeper than the limit of " G_STRINGIFY(XML_MAX_DEPTH),
		 "check that it is the right file");
	xmlStopParser(parser);
}

/* libxml2 takes quadratic time over one tag's attributes, before any callback can object. */
static bool has_crowded_tag(const char *text)
{
	unsigned int attributes = 0;

	for (; *text && attributes <= XML_MAX_ATTRIBUTES; text++) {
		if (*text == '<')
			attributes = 0;
		else if (*text == '=' && strchr("'\"", text[1 + strspn(text + 1, " \t\r\n")]))
			attributes++;
	}
	return attributes > XML_MAX_ATTRIBUTES;
}

xmlDoc *xml_parse(const char *text, GError **error)
{
	g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();
	g_autoptr(xmlDoc) doc = NULL;
	int options = XML_PARSE_NONET | XML_PARSE_BIG_LINES;
	struct reading reading = { .nodes_left = MAX(XML_MAX_NODES, strlen(text) / BYTES_A_NODE) };

	if (has_crowded_tag(text)) {
		(void)bad_input(
			error,
			"a tag has more attributes than the limit of %d; check that it is the right file",
			XML_MAX_ATTRIBUTES);
		return NULL;
	}
	/* Editors recode a file and leave its declaration, which only counts as a last resort. */
	if (g_utf8_validate(text, -1, NULL))
		options |= XML_PARSE_IGNORE_ENC;
	xmlSetGenericErrorFunc(NULL, ignore_message);
	parser->_private = &reading;
	parser->sax->serror = (xmlStructuredErrorFunc)on_error;
	parser->sax->internalSubset = on_doctype;
	parser->sax->startElementNs = on_element;
	parser->sax->comment = on_comment;
	parser->sax->processingInstruction = on_instruction;
	parser->sax->cdataBlock = on_cdata;
	text += g_str_has_prefix(text + strspn(text, " \t\n"), "<?xml") ? strspn(text, " \t\n") : 0;
	doc = xmlCtxtReadMemory(parser, text, strlen(text), NULL, NULL, options);
	if (!doc && !reading.cause)
		(void)bad_input(&reading.cause, "empty; give the XML of a libvirt domain");
	if (!doc || reading.cause) {
		g_propagate_error(error, reading.cause);
		return NULL;
	}
	/* Or libxml2 would print attributes that are not ASCII as character references. */
	xmlFree((xmlChar *)doc->encoding);
	doc->encoding = xmlCharStrdup("UTF-8");
	return g_steal_pointer(&doc);
}

char *xml_print_node(xmlNode *node)
{
	g_autoptr(xmlBuffer) buffer = xmlBufferCreate();

	xmlBufferSetAllocationScheme(buffer, XML_BUFFER_ALLOC_DOUBLEIT);
	xmlNodeDump(buffer, node->doc, node, 0, 0);
	return g_strdup((const char *)xmlBufferContent(buffer));
}

char *xml_print(xmlDoc *doc)
{
	GString *text = g_string_new(NULL);

	for (xmlNode *node = doc->children; node; node = node->next) {
		g_autofree char *piece = xml_print_node(node);

		g_string_append_c(g_string_append(text, piece), '\n');
	}
	return g_string_free(text, false);
}

static xmlXPathObject *evaluate(xmlNode *from, const char *path, unsigned long step_limit)
{
	g_autoptr(xmlXPathContext) context = xmlXPathNewContext(from->doc);

	xmlXPathRegisterNs(context, BAD_CAST "zebram", BAD_CAST XML_ZEBRAM_NAMESPACE);
	xmlXPathRegisterNs(context, BAD_CAST "qemu", BAD_CAST XML_QEMU_NAMESPACE);
	context->opLimit = step_limit;
	return xmlXPathNodeEval(from, BAD_CAST path, context);
}

static GPtrArray *elements_of(const xmlXPathObject *result)
{
	const xmlNodeSet *set = result && result->type == XPATH_NODESET ? result->nodesetval : NULL;
	GPtrArray *elements = g_ptr_array_new();

	for (int i = 0; set && i < set->nodeNr; i++)
		if (set->nodeTab[i]->type == XML_ELEMENT_NODE)
			g_ptr_array_add(elements, set->nodeTab[i]);
	return elements;
}

GPtrArray *xml_select(xmlNode *from, const char *path)
{
	g_autoptr(xmlXPathObject) result = evaluate(from, path, 0);

	/* A rule that cannot be evaluated must not pass for one that does not match. */
	if (!result)
		g_error("cannot evaluate %s", path);
	return elements_of(result);
}

xmlNode *xml_find(xmlNode *from, const char *path)
{
	g_autoptr(GPtrArray) elements = xml_select(from, path);

	return elements->len ? elements->pdata[0] : NULL;
}

xmlNode *xml_find_untrusted(xmlNode *from, const char *path)
{
	g_autoptr(xmlXPathObject) result = path ? evaluate(from, path, UNTRUSTED_PATH_STEPS) : NULL;
	g_autoptr(GPtrArray) elements = elements_of(result);

	return elements->len ? elements->pdata[0] : NULL;
}

char *xml_get(const xmlNode *node, const char *name)
{
	xmlChar *value;
	char *copy;

	if (!node)
		return NULL;
	value = name ? xmlGetNoNsProp(node, BAD_CAST name) : xmlNodeGetContent(node);
	copy = g_strdup((const char *)value);
	xmlFree(value);
	return copy;
}

unsigned int xml_get_number(const xmlNode *node, const char *name)
{
	g_autofree char *text = xml_get(node, name);

	return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

void xml_set(xmlNode *node, const char *name, const char *value)
{
	if (!name) {
		xmlNodeSetContent(node, NULL);
		xmlNodeAddContent(node, BAD_CAST value);
	} else if (value) {
		xmlSetNsProp(node, NULL, BAD_CAST name, BAD_CAST value);
	} else {
		xmlUnsetProp(node, BAD_CAST name);
	}
}

static bool is_blank(const xmlNode *node)
{
	return node && node->type == XML_TEXT_NODE && xmlIsBlankNode(node);
}

/* The line break and indentation before @node; "" where it does not start a line. */
static const char *indent_of(const xmlNode *node)
{
	if (node->parent->type != XML_ELEMENT_NODE)
		return "\n";
	if (!is_blank(node->prev))
		return "";
	return strrchr((const char *)node->prev->content, '\n') ?: "";
}

static char *indent_inside(xmlNode *parent)
{
	xmlNode *first = xmlFirstElementChild(parent);
	const char *outer = indent_of(parent);

	if (first)
		return g_strdup(indent_of(first));
	return g_strconcat(outer, *outer ? "  " : "", NULL);
}

static xmlNode *new_text(const xmlNode *near, const char *text)
{
	return xmlNewDocText(near->doc, BAD_CAST text);
}

void xml_insert(xmlNode *parent, xmlNode *sibling, xmlNode *node)
{
	g_autofree char *indent = indent_inside(parent);

	if (!parent->children && *indent)
		xmlAddChild(parent, new_text(parent, indent_of(parent)));
	if (sibling)
		xmlAddPrevSibling(is_blank(sibling->prev) ? sibling->prev : sibling, node);
	else if (is_blank(parent->last))
		xmlAddPrevSibling(parent->last, node);
	else
		xmlAddChild(parent, node);
	if (*indent)
		xmlAddPrevSibling(node, new_text(parent, indent));
}

xmlNode *xml_append(xmlNode *parent, const char *name)
{
	xmlNode *node = xmlNewDocNode(parent->doc, parent->ns, BAD_CAST name, NULL);

	xml_insert(parent, NULL, node);
	return node;
}

static void free_if_blank(xmlNode *node)
{
	if (!is_blank(node))
		return;
	xmlUnlinkNode(node);
	xmlFreeNode(node);
}

xmlNode *xml_detach(xmlNode *node)
{
	xmlNode *parent = node->parent;

	free_if_blank(node->prev);
	xmlUnlinkNode(node);
	if (parent->children == parent->last)
		free_if_blank(parent->last);
	return node;
}
