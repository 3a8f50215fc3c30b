// Prints a profile's records as JSON for `show --sample`, byte for byte as llvm-profdata does, with one value to a
// line, so that scripts written for that tool can read ours. Each record is an object with "name", "total", "head",
// "body" and "callsites", and inlinees nest inside "callsites".
//
// The JSON is streamed as the writer's depth-first walk (format/writer.h) enters and leaves each record, so no document
// is built in memory.
#include "listing/json_records.h"

#include "listing/print.h"

// U+FFFD stands in for bytes of a name that are not valid UTF-8.
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { INDENT = 2 };

typedef struct {
  ProfileWriter *writer;
  Output *output;
  size_t depth;  // The number of open arrays and objects.
  bool is_empty; // The innermost open array or object has no item yet.
} JsonPrinter;

// Starts a new line for a member of an object, or for an element of an array if `key` is NULL.
static void start_item(JsonPrinter *json, const char *key) {
  print_text(json->output, json->is_empty ? "\n" : ",\n");
  print_spaces(json->output, json->depth * INDENT);
  json->is_empty = false;
  if (key) {
    print_text(json->output, "\"");
    print_text(json->output, key);
    print_text(json->output, "\": ");
  }
}

static void open_item(JsonPrinter *json, const char *key, const char *bracket) {
  start_item(json, key);
  print_text(json->output, bracket);
  json->depth++;
  json->is_empty = true;
}

static void close_item(JsonPrinter *json, const char *bracket) {
  json->depth--;
  if (!json->is_empty) {
    print_text(json->output, "\n");
    print_spaces(json->output, json->depth * INDENT);
  }
  print_text(json->output, bracket);
  json->is_empty = false;
}

static void print_member(JsonPrinter *json, const char *key, uint64_t number) {
  start_item(json, key);
  print_number(json->output, "", number);
}

// Prints one character of a string that is not plain ASCII or needs an escape. Returns the number of bytes consumed.
static size_t print_escaped(Output *output, const uint8_t *at) {
  static const char ESCAPED[] = "\"\\\t\n\r", LETTERS[] = "\"\\tnr";
  const char *escaped = strchr(ESCAPED, *at);
  size_t length = 1;
  if (escaped)
    print_format(output, "\\%c", LETTERS[escaped - ESCAPED]);
  else if (*at < 0x80)
    print_format(output, "\\u%04x", *at);
  else if (print_scan_utf8(at, &length))
    output_write(output, at, length);
  else
    print_text(output, REPLACEMENT_CHARACTER);
  return length;
}

static void print_name_member(JsonPrinter *json, const char *key, NameId name) {
  start_item(json, key);
  print_text(json->output, "\"");
  for (const uint8_t *at = (const uint8_t *)names_get(&json->writer->profile->names, name)->text; *at;) {
    const uint8_t *plain = at;
    while (*at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\')
      at++;
    output_write(json->output, plain, (size_t)(at - plain));
    if (*at)
      at += print_escaped(json->output, at);
  }
  print_text(json->output, "\"");
}

// Opens an object that starts with a site's line offset and discriminator.
static void open_site(JsonPrinter *json, Site site) {
  open_item(json, NULL, "{");
  print_member(json, "line", site_line(site));
  if (site_discriminator(site))
    print_member(json, "discriminator", site_discriminator(site));
}

// Prints the line count at index `start` of the loaded samples, with its call targets.
static void print_line(JsonPrinter *json, size_t start) {
  const Samples *samples = &json->writer->samples;
  open_site(json, samples->items[start].site);
  print_member(json, "samples", samples->items[start].count);
  if (start + 1 < samples->count && samples->items[start + 1].kind == SAMPLE_TARGET) {
    open_item(json, "calls", "[");
    for (size_t i = start + 1, end = samples_run_end(samples, i); i < end; i++) {
      open_item(json, NULL, "{");
      print_name_member(json, "function", samples->items[i].name);
      print_member(json, "samples", samples->items[i].count);
      close_item(json, "}");
    }
    close_item(json, "]");
  }
  close_item(json, "}");
}

// Prints the member "body", unless the record has no lines.
static void print_body(JsonPrinter *json, NodeId id) {
  const Samples *samples = &json->writer->samples;
  bool open = false;
  writer_load(json->writer, id);
  for (size_t i = 0; i < samples->count; i++) {
    if (samples->items[i].kind != SAMPLE_LINE)
      continue;
    if (!open)
      open_item(json, "body", "[");
    open = true;
    print_line(json, i);
  }
  if (open)
    close_item(json, "]");
}

// Prints a record up to its inlinees. An inlinee is wrapped in an object for its call site, with an array "samples",
// which `leave` closes.
static void enter(JsonPrinter *json, RecordStep step, const Node *node) {
  if (step.depth) {
    open_site(json, node->site);
    open_item(json, "samples", "[");
  }
  open_item(json, NULL, "{");
  print_name_member(json, "name", node->name);
  print_member(json, "total", node->total);
  if (!step.depth)
    print_member(json, "head", node->head);
  print_body(json, step.node);
  if (!json->writer->contexts && node->first_child)
    open_item(json, "callsites", "[");
}

static void leave(JsonPrinter *json, RecordStep step, const Node *node) {
  if (!json->writer->contexts && node->first_child)
    close_item(json, "]");
  close_item(json, "}");
  if (step.depth) {
    close_item(json, "]");
    close_item(json, "}");
  }
}

void json_records_print(ProfileWriter *writer) {
  JsonPrinter json = {.writer = writer, .output = writer->output, .depth = 1, .is_empty = true};
  print_text(json.output, "[");
  for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++)
    for (RecordStep step = writer_enter(writer, writer_take_record(writer, i).node); step.node;
         step = writer_next(writer))
      (step.leaving ? leave : enter)(&json, step, node_at(writer->profile, step.node));
  close_item(&json, "]\n");
}
