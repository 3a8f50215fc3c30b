// Prints a profile's records as JSON for `show --sample`, byte for byte as llvm-profdata does, with one value to a
// line, so that scripts written for that tool can read ours. Each record is an object with "name", "total", "head",
// "body" and "callsites", and inlinees nest inside "callsites".
//
// The JSON is streamed as the writer's depth-first walk (format/common/writer.h) enters and leaves each record, so no
// document is built in memory.
#include "listing/json_records.h"

#include "io/json_write.h"

typedef struct {
  ProfileWriter *writer;
  JsonWriter out;
} JsonPrinter;

// Opens an array under a key or, if `key` is NULL, an object in an array.
static void open_item(JsonPrinter *json, const char *key) {
  if (key)
    json_key(&json->out, span_of(key));
  else
    json_item(&json->out);
  json_open(&json->out, key ? '[' : '{');
}

static void print_member(JsonPrinter *json, const char *key, uint64_t number) {
  json_key(&json->out, span_of(key));
  json_count(&json->out, number);
}

static void print_name_member(JsonPrinter *json, const char *key, NameId name) {
  json_key(&json->out, span_of(key));
  json_text(&json->out, name_span(names_get(&json->writer->profile->names, name)));
}

// Opens an object that starts with a site's line offset and discriminator.
static void open_site(JsonPrinter *json, Site site) {
  open_item(json, NULL);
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
    open_item(json, "calls");
    for (size_t i = start + 1, end = samples_run_end(samples, i); i < end; i++) {
      open_item(json, NULL);
      print_name_member(json, "function", samples->items[i].name);
      print_member(json, "samples", samples->items[i].count);
      json_close(&json->out, '}');
    }
    json_close(&json->out, ']');
  }
  json_close(&json->out, '}');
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
      open_item(json, "body");
    open = true;
    print_line(json, i);
  }
  if (open)
    json_close(&json->out, ']');
}

// Prints a record up to its inlinees. An inlinee is wrapped in an object for its call site, with an array "samples",
// which `leave` closes.
static void enter(JsonPrinter *json, RecordStep step, const Node *node) {
  if (step.depth) {
    open_site(json, node->site);
    open_item(json, "samples");
  }
  open_item(json, NULL);
  print_name_member(json, "name", node->name);
  print_member(json, "total", node->total);
  if (!step.depth)
    print_member(json, "head", node->head);
  print_body(json, step.node);
  if (!json->writer->contexts && node->first_child)
    open_item(json, "callsites");
}

static void leave(JsonPrinter *json, RecordStep step, const Node *node) {
  if (!json->writer->contexts && node->first_child)
    json_close(&json->out, ']');
  json_close(&json->out, '}');
  if (step.depth) {
    json_close(&json->out, ']');
    json_close(&json->out, '}');
  }
}

void json_records_print(ProfileWriter *writer) {
  JsonPrinter json = {.writer = writer, .out = {.output = writer->output, .style = JSON_AS_LLVM}};
  json_open(&json.out, '[');
  for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++)
    for (RecordStep step = writer_enter(writer, writer_take_record(writer, i).node); step.node;
         step = writer_next(writer))
      (step.leaving ? leave : enter)(&json, step, node_at(writer->profile, step.node));
  json_close(&json.out, ']');
  output_byte(writer->output, '\n');
}
