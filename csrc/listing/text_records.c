// Prints a profile's records for `show --sample`, byte for byte as llvm-profdata does, since users' scripts parse
// that form:
//
//   Function: main: 3040, 1, 1 sampled lines
//   Samples collected in the function's body {
//     2.1: 510, calls: foo:500 bar:10
//   }
//   No inlined callsites in this function
//
// Inlinees are printed the same way, nested, as the writer's depth-first walk (format/common/writer.h) enters and
// leaves them.
#include "listing/text_records.h"

#include "listing/print.h"

// Each level of inlining is indented by INLINEE_INDENT spaces, and the items in a record's braces by ITEM_INDENT more.
enum { INLINEE_INDENT = 4, ITEM_INDENT = 2 };

// LLVM prints a site's vtable counts after the site's line, and again after its last inlinee. A PendingVtable is a
// count that waits for that second printing.
typedef struct {
  Sample sample;
  size_t indent; // The indent of the record that holds the count.
} PendingVtable;

typedef struct {
  ProfileWriter *writer;
  Output *output;
  VEC(PendingVtable) pending; // A stack, whose top is the next to be printed.
} RecordPrinter;

static void start_item(Output *output, size_t indent, Site site) {
  print_spaces(output, indent + ITEM_INDENT);
  print_site(output, "", site);
}

static void print_named_count(const RecordPrinter *printer, const Sample *sample) {
  output_text(printer->output, " ");
  print_name(printer->output, names_get(&printer->writer->profile->names, sample->name)->text);
  print_number(printer->output, ":", sample->count);
}

static void print_indented(Output *output, size_t indent, const char *text) {
  print_spaces(output, indent);
  output_text(output, text);
}

// Prints the line count at index `start` of the loaded samples, with its call targets and vtables.
static void print_line(const RecordPrinter *printer, size_t indent, size_t start) {
  const Samples *samples = &printer->writer->samples;
  const Sample *line = &samples->items[start];
  SampleKind open = SAMPLE_LINE;
  start_item(printer->output, indent, line->site);
  print_number(printer->output, ": ", line->count);
  for (const Sample *next = line + 1; next < samples->items + samples->count && next->site == line->site; next++) {
    if (next->kind != open && next->kind == SAMPLE_VTABLE) {
      output_text(printer->output, "\n");
      start_item(printer->output, indent, line->site);
    }
    if (next->kind != open)
      output_text(printer->output, next->kind == SAMPLE_TARGET ? ", calls:" : ": vtables:");
    open = next->kind;
    print_named_count(printer, next);
  }
  output_text(printer->output, open == SAMPLE_VTABLE ? " \n" : "\n");
}

// Prints a record's checksum, its totals, and the samples that writer_load loaded. No file stores an inlinee's head
// count, so that is printed as 0.
static void print_body(const RecordPrinter *printer, const Node *node, size_t indent) {
  const Samples *samples = &printer->writer->samples;
  size_t lines = 0;
  for (size_t i = 0; i < samples->count; i++)
    lines += samples->items[i].kind == SAMPLE_LINE;
  if (node->checksum) {
    print_number(printer->output, "CFG checksum ", node->checksum);
    output_text(printer->output, "\n");
  }
  print_number(printer->output, "", node->total);
  print_number(printer->output, ", ", indent ? 0 : node->head);
  print_number(printer->output, ", ", lines);
  output_text(printer->output, " sampled lines\n");
  print_indented(printer->output, indent,
                 lines ? "Samples collected in the function's body {\n"
                       : "No samples collected in the function's body\n");
  for (size_t i = 0; i < samples->count; i++)
    if (samples->items[i].kind == SAMPLE_LINE)
      print_line(printer, indent, i);
  if (lines)
    print_indented(printer->output, indent, "}\n");
}

static void print_inlinees_heading(Output *output, size_t indent, bool any) {
  print_indented(output, indent,
                 any ? "Samples collected in inlined callsites {\n" : "No inlined callsites in this function\n");
}

// Prints a record up to its inlinees, and pushes its vtable counts on `pending`, last to first.
static void enter(RecordPrinter *printer, RecordStep step) {
  ProfileWriter *writer = printer->writer;
  const Node *node = node_at(writer->profile, step.node);
  size_t indent = (size_t)step.depth * INLINEE_INDENT;
  if (step.depth) {
    start_item(printer->output, indent - INLINEE_INDENT, node->site);
    output_text(printer->output, ": inlined callee: ");
    print_name(printer->output, node_name(writer->profile, step.node)->text);
  } else {
    output_text(printer->output, "Function: ");
    print_context(writer, step.node);
  }
  output_text(printer->output, ": ");
  writer_load(writer, step.node);
  print_body(printer, node, indent);
  print_inlinees_heading(printer->output, indent, writer->children.count > 0);
  for (size_t i = writer->samples.count; i-- > 0;)
    if (writer->samples.items[i].kind == SAMPLE_VTABLE)
      writer_check(writer, vec_push(&printer->pending, (PendingVtable){writer->samples.items[i], indent}));
}

// Returns the next pending vtable count of the record at this indent, or NULL if it has no more.
static const Sample *next_pending(const RecordPrinter *printer, size_t indent) {
  return printer->pending.count && vec_last(&printer->pending).indent == indent ? &vec_last(&printer->pending).sample
                                                                                : NULL;
}

// Prints the pending vtable counts at `site`. Those at lower sites have no inlinee to follow, and are discarded.
static void print_pending_vtables(RecordPrinter *printer, size_t indent, Site site) {
  bool open = false;
  for (const Sample *sample; (sample = next_pending(printer, indent)) && sample->site <= site;
       printer->pending.count--) {
    if (sample->site != site)
      continue;
    if (!open) {
      start_item(printer->output, indent, site);
      output_text(printer->output, ": vtables:");
    }
    open = true;
    print_named_count(printer, sample);
  }
  if (open)
    output_text(printer->output, " \n");
}

// Closes a record. If the record is the last inlinee at its call site, as the walk's `next` step shows, the site's
// vtables follow.
static void leave(RecordPrinter *printer, RecordStep step, RecordStep next) {
  const ProfileWriter *writer = printer->writer;
  const Node *node = node_at(writer->profile, step.node);
  size_t indent = (size_t)step.depth * INLINEE_INDENT;
  while (next_pending(printer, indent))
    printer->pending.count--;
  if (!writer->contexts && node->first_child)
    print_indented(printer->output, indent, "}\n");
  if (step.depth && (next.leaving || node_at(writer->profile, next.node)->site != node->site))
    print_pending_vtables(printer, indent - INLINEE_INDENT, node->site);
}

void text_records_print(ProfileWriter *writer, NodeId record) {
  RecordPrinter printer = {.writer = writer, .output = writer->output};
  if (!record) {
    output_text(printer.output, "Function: : ");
    writer->samples.count = 0;
    print_body(&printer, &(Node){0}, 0);
    print_inlinees_heading(printer.output, 0, false);
    return;
  }
  for (RecordStep step = writer_enter(writer, record), next; step.node && writer_ok(writer); step = next) {
    if (!step.leaving)
      enter(&printer, step);
    next = writer_next(writer);
    if (step.leaving)
      leave(&printer, step, next);
  }
  vec_free(&printer.pending);
}
