// Lists a record line by line, with its inlinees.
#include "listing/lister.h"

enum { INLINEE_INDENT = 4, ITEM_INDENT = 2 };

// A vtable count, which is listed again after the last inlinee at its site.
typedef struct {
  Sample sample;
  size_t indent; // Of its record.
} Waiting;

typedef struct {
  Writer *writer;
  Output *output;
  VEC(Waiting) waiting; // A stack: the next to be listed is last.
} Lister;

static void start_item(Output *output, size_t indent, Site site) {
  list_spaces(output, indent + ITEM_INDENT);
  list_site(output, "", site);
}

static void list_named_count(const Lister *lister, const Sample *sample) {
  list_text(lister->output, " ");
  list_name(lister->output, names_get(&lister->writer->profile->names, sample->name)->text);
  list_number(lister->output, ":", sample->count);
}

static void list_remark(Output *output, size_t indent, const char *remark) {
  list_spaces(output, indent);
  list_text(output, remark);
}

// Lists the line at `start` with its targets and vtables.
static void list_line(const Lister *lister, size_t indent, size_t start) {
  const Samples *samples = &lister->writer->samples;
  const Sample *line = &samples->items[start];
  SampleKind open = SAMPLE_LINE;
  start_item(lister->output, indent, line->site);
  list_number(lister->output, ": ", line->count);
  for (const Sample *next = line + 1; next < samples->items + samples->count && next->site == line->site; next++) {
    if (next->kind != open && next->kind == SAMPLE_VTABLE) {
      list_text(lister->output, "\n");
      start_item(lister->output, indent, line->site);
    }
    if (next->kind != open)
      list_text(lister->output, next->kind == SAMPLE_TARGET ? ", calls:" : ": vtables:");
    open = next->kind;
    list_named_count(lister, next);
  }
  list_text(lister->output, open == SAMPLE_VTABLE ? " \n" : "\n");
}

// Lists the loaded samples. An inlinee's head is in no file, so it shows as 0.
static void list_body(const Lister *lister, const Node *node, size_t indent) {
  const Samples *samples = &lister->writer->samples;
  size_t lines = 0;
  for (size_t i = 0; i < samples->count; i++)
    lines += samples->items[i].kind == SAMPLE_LINE;
  if (node->checksum) {
    list_number(lister->output, "CFG checksum ", node->checksum);
    list_text(lister->output, "\n");
  }
  list_number(lister->output, "", node->total);
  list_number(lister->output, ", ", indent ? 0 : node->head);
  list_number(lister->output, ", ", lines);
  list_text(lister->output, " sampled lines\n");
  if (!lines) {
    list_remark(lister->output, indent, "No samples collected in the function's body\n");
    return;
  }
  list_remark(lister->output, indent, "Samples collected in the function's body {\n");
  for (size_t i = 0; i < samples->count; i++)
    if (samples->items[i].kind == SAMPLE_LINE)
      list_line(lister, indent, i);
  list_remark(lister->output, indent, "}\n");
}

static void list_inlinees_start(Output *output, size_t indent, bool any) {
  list_remark(output, indent,
              any ? "Samples collected in inlined callsites {\n" : "No inlined callsites in this function\n");
}

static void enter(Lister *lister, Step step) {
  Writer *writer = lister->writer;
  const Node *node = node_at(writer->profile, step.node);
  size_t indent = (size_t)step.depth * INLINEE_INDENT;
  if (step.depth) {
    start_item(lister->output, indent - INLINEE_INDENT, node->site);
    list_text(lister->output, ": inlined callee: ");
    list_name(lister->output, node_name(writer->profile, step.node)->text);
  } else {
    list_text(lister->output, "Function: ");
    list_context(writer, step.node);
  }
  list_text(lister->output, ": ");
  writer_load(writer, step.node);
  list_body(lister, node, indent);
  list_inlinees_start(lister->output, indent, writer->children.count > 0);
  for (size_t i = writer->samples.count; i-- > 0;)
    if (writer->samples.items[i].kind == SAMPLE_VTABLE)
      writer_check(writer, vec_push(&lister->waiting, (Waiting){writer->samples.items[i], indent}));
}

static const Sample *next_waiting(const Lister *lister, size_t indent) {
  return lister->waiting.count && vec_last(&lister->waiting).indent == indent ? &vec_last(&lister->waiting).sample
                                                                              : NULL;
}

// Those of lower sites have no inlinee to follow, and are passed over.
static void list_waiting_vtables(Lister *lister, size_t indent, Site site) {
  bool open = false;
  for (const Sample *sample; (sample = next_waiting(lister, indent)) && sample->site <= site; lister->waiting.count--) {
    if (sample->site != site)
      continue;
    if (!open) {
      start_item(lister->output, indent, site);
      list_text(lister->output, ": vtables:");
    }
    open = true;
    list_named_count(lister, sample);
  }
  if (open)
    list_text(lister->output, " \n");
}

static void leave(Lister *lister, Step step, Step next) {
  const Writer *writer = lister->writer;
  const Node *node = node_at(writer->profile, step.node);
  size_t indent = (size_t)step.depth * INLINEE_INDENT;
  while (next_waiting(lister, indent))
    lister->waiting.count--;
  if (!writer->contexts && node->first_child)
    list_remark(lister->output, indent, "}\n");
  if (step.depth && (next.leaving || node_at(writer->profile, next.node)->site != node->site))
    list_waiting_vtables(lister, indent - INLINEE_INDENT, node->site);
}

// NO_NODE lists as a record with no name and nothing in it.
void list_record_as_text(Writer *writer, NodeId record) {
  Lister lister = {.writer = writer, .output = writer->output};
  if (!record) {
    list_text(lister.output, "Function: : ");
    writer->samples.count = 0;
    list_body(&lister, &(Node){0}, 0);
    list_inlinees_start(lister.output, 0, false);
    return;
  }
  for (Step step = writer_enter(writer, record), next; step.node && writer_is_sound(writer); step = next) {
    if (!step.leaving)
      enter(&lister, step);
    next = writer_next(writer);
    if (step.leaving)
      leave(&lister, step, next);
  }
  vec_free(&lister.waiting);
}
