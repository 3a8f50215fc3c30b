// Parses, validates, queries, edits and prints documents with libxml2. Commands work on the last one that was parsed.
#include <libxml/HTMLparser.h>
#include <libxml/parser.h>
#include <libxml/valid.h>
#include <libxml/xmlsave.h>
#include <libxml/xpath.h>
#include <libxml/xpathInternals.h>

#include "script.h"

static xmlDoc *document;
static xmlDtd *dtd;

static void count_error(void *context, xmlError *error) { add_number(error->code); }

static void keep(xmlDoc *parsed, const char *text) {
  if (!parsed)
    fail("not well formed", text);
  xmlFreeDoc(document);
  document = parsed;
}

static xmlDoc *parse_in_pieces(const char *text, int size) {
  xmlParserCtxt *parser = xmlCreatePushParserCtxt(NULL, NULL, NULL, 0, NULL);
  for (int at = 0; at < size; at += 512)
    xmlParseChunk(parser, text + at, size - at < 512 ? size - at : 512, at + 512 >= size);
  xmlDoc *parsed = parser->wellFormed ? parser->myDoc : NULL;
  xmlFreeParserCtxt(parser);
  return parsed;
}

static void add_text(xmlChar *text) {
  add_bytes((char *)text, xmlStrlen(text));
  xmlFree(text);
}

static void query(const char *command, const char *path) {
  xmlXPathContext *context = xmlXPathNewContext(document);
  xmlXPathRegisterNs(context, BAD_CAST "n", BAD_CAST "urn:n");
  xmlXPathObject *found = xmlXPathEval(BAD_CAST path, context);
  if (!found)
    fail("bad path", path);
  add_text(xmlXPathCastToString(found));
  for (int i = xmlXPathNodeSetGetLength(found->nodesetval) - 1; i >= 0; i--) {
    xmlNode *node = found->nodesetval->nodeTab[i];
    if (!strcmp(command, "select")) {
      add_text(xmlNodeGetContent(node));
    } else if (!strcmp(command, "mark")) {
      xmlSetProp(node, BAD_CAST "seen", BAD_CAST "yes");
    } else if (!strcmp(command, "copy")) {
      xmlAddNextSibling(node, xmlDocCopyNode(node, document, 1));
    } else if (!strcmp(command, "remove")) {
      found->nodesetval->nodeTab[i] = NULL;
      xmlUnlinkNode(node);
      xmlFreeNode(node);
    } else {
      fail("no such command", command);
    }
  }
  xmlXPathFreeObject(found);
  xmlXPathFreeContext(context);
}

static void print(const char *encoding, int options) {
  xmlBuffer *buffer = xmlBufferCreate();
  xmlSaveCtxt *saver = xmlSaveToBuffer(buffer, encoding, options);
  xmlSaveDoc(saver, document);
  xmlSaveClose(saver);
  add_bytes((const char *)xmlBufferContent(buffer), xmlBufferLength(buffer));
  xmlBufferFree(buffer);
}

static void run(const char *command, char *text) {
  int size = strlen(text);
  if (!strcmp(command, "parse")) {
    keep(xmlReadMemory(text, size, NULL, NULL, XML_PARSE_NONET | XML_PARSE_NOBLANKS), text);
  } else if (!strcmp(command, "push")) {
    keep(parse_in_pieces(text, size), text);
  } else if (!strcmp(command, "html")) {
    keep(htmlReadMemory(text, size, NULL, "UTF-8", HTML_PARSE_NONET), text);
  } else if (!strcmp(command, "dtd")) {
    xmlFreeDtd(dtd);
    dtd =
        xmlIOParseDTD(NULL, xmlParserInputBufferCreateMem(text, size, XML_CHAR_ENCODING_NONE), XML_CHAR_ENCODING_NONE);
    if (!dtd)
      fail("bad DTD", text);
  } else if (!strcmp(command, "validate")) {
    xmlValidCtxt *validator = xmlNewValidCtxt();
    add_number(xmlValidateDtd(validator, document, dtd));
    xmlFreeValidCtxt(validator);
  } else if (!strcmp(command, "print") || !strcmp(command, "indent")) {
    print(text, *command == 'i' ? XML_SAVE_FORMAT : 0);
  } else {
    query(command, text);
  }
}

int main(int argc, char **argv) {
  xmlSetStructuredErrorFunc(NULL, count_error);
  return run_script(argc, argv, run);
}
