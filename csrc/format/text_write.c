// Prints a profile in LLVM's text format (text.h shows the syntax), for format_write. Records, lines and call targets
// come in llvm-profdata's order, so that the two tools' files can be compared byte for byte.
//
// The format cannot quote a name, so the writer first checks that every name would read back as itself. Lines are then
// formatted by hand, straight into the output's buffer, since a large profile has many millions of them.
#include "format/common/wire.h"
#include "format/text.h"
#include "transform/provenance.h"

// This many bytes hold any line, or piece of a line, apart from its indent and its name.
enum { LINE_BYTES = 64 };

// prefetch_callers climbs from this many contexts at a time, through at most this many callers.
enum { CLIMB_BATCH = 32, CLIMB_LEVELS = 32 };

// A vtable count at a site that has no line count. Its line belongs after the inlinees of that site, so it has to wait.
typedef struct {
  Sample sample;
  size_t indent;
} LateVtable;

typedef struct {
  ProfileWriter *writer;
  Profile *profile;
  Output *output;
  NodeIds path;         // Scratch space for the frames of a context, leaf first.
  VEC(LateVtable) late; // A stack, whose top is the next to be written.
} TextPrinter;

// Returns whether the name can start a record's header. The name must not look like a context or a comment, nor, since
// the header may be the file's first line, like the magic number of another format.
static bool is_header_name(Span name) {
  // has_magic also accepts a mere prefix of the magic number. Including the NUL keeps a short name from being one.
  size_t with_nul = span_length(name) + 1;
  return !strchr("[#", *name.at) && !span_starts_with(name, BYTE_ORDER_MARK) && !has_gcov_magic(name.at, with_nul) &&
         !has_magic(name.at, with_nul, RAW_MAGIC) && !has_magic(name.at, with_nul, EXTBINARY_MAGIC);
}

// Returns whether the name reads back as itself in each place where it is used. Our reader accepts a quoted name in a
// context, but LLVM would take the quotes as part of the name, so a name that needs them is refused.
static bool is_writable(const Name *name, uint8_t uses, bool contexts) {
  Span text = name_span(name);
  if (strpbrk(name->text, "\r\n") || is_blank(*text.at) || (name->hashed && !text_is_inlinee_name(text)))
    return false;
  if (uses & USE_KEY && (contexts ? name_needs_quotes(text) : !is_header_name(text)))
    return false;
  if (uses & USE_INLINEE && (!text_is_inlinee_name(text) || span_starts_with(text, VTABLES_KEYWORD)))
    return false;
  // In a list of targets, a name that holds `:3 ` would be split there. A `:3` at its very end is harmless, since the
  // real count follows directly.
  const char *colon = uses & (USE_TARGET | USE_VTABLE) ? text_find_target_colon(text) : NULL;
  return !colon || !strpbrk(colon, " \t");
}

// Fails if a name cannot be written. Adds a note if a context has a name that we can read back but LLVM would misread.
static bool check_names(ProfileWriter *writer) {
  const Name *misread = NULL;
  for (size_t i = 0; i < writer->names.count; i++) {
    const Name *name = names_get(&writer->profile->names, writer->names.items[i]);
    uint8_t uses = writer->uses[writer->names.items[i]];
    if (!is_writable(name, uses, writer->contexts))
      return fail(writer->error, "the text format cannot hold the name '%s'; use extbinary",
                  excerpt(name_span(name)).text);
    if (!misread && writer->contexts && uses & USE_KEY && strchr(name->text, ':'))
      misread = name;
  }
  Notes *notes = &writer->profile->account.notes;
  return writer_check(
      writer,
      !misread ||
          notes_add(notes, "LLVM cuts a name such as '%s' at its colon when it reads a text context; use extbinary",
                    excerpt(name_span(misread)).text));
}

// An indent is at least one space, and seldom more, so the usual case avoids a call of memset.
static inline uint8_t *put_indent(uint8_t *out, size_t indent) {
  *out = ' ';
  if (indent > 1)
    memset(out, ' ', indent);
  return out + indent;
}

// Writes `before`, the name, a colon, the count and `after`.
static void print_named_count(TextPrinter *printer, const char *before, NameId id, uint64_t count, const char *after) {
  const Name *name = names_get(&printer->profile->names, id);
  uint8_t *out = output_reserve(printer->output, name->length + LINE_BYTES);
  if (!out)
    return;
  out = put_bytes(put_text(out, before), name->text, name->length);
  output_advance(printer->output, put_text(put_number(put_text(out, ":"), count), after));
}

static void print_site(TextPrinter *printer, size_t indent, Site site, const char *after) {
  uint8_t *out = output_reserve(printer->output, indent + LINE_BYTES);
  if (out)
    output_advance(printer->output, put_text(put_site(put_indent(out, indent), site), after));
}

static void print_metadata(TextPrinter *printer, size_t indent, const char *key, uint64_t value) {
  uint8_t *out = output_reserve(printer->output, indent + LINE_BYTES);
  if (out)
    output_advance(printer->output, put_text(put_number(put_text(put_indent(out, indent), key), value), "\n"));
}

// Returns whether the end of a name such as `file.c:f` could be mistaken for a call site, which is so if its last colon
// is not part of `::`.
static bool ends_like_site(const Name *name) {
  const char *colon = memrchr(name->text, ':', name->length);
  return colon && (colon == name->text || colon[-1] != ':');
}

static void print_context(TextPrinter *printer, NodeId leaf) {
  const Profile *profile = printer->profile;
  printer->path.count = 0;
  for (NodeId id = leaf; id != ROOT; id = node_at(profile, id)->parent)
    if (!writer_check(printer->writer, vec_push(&printer->path, id)))
      return;
  output_write(printer->output, "[", 1);
  for (size_t i = printer->path.count; i-- > 0;) {
    const Name *name = node_name(profile, printer->path.items[i]);
    uint8_t *out = output_reserve(printer->output, name->length + LINE_BYTES);
    if (!out)
      return;
    out = put_bytes(out, name->text, name->length);
    if (i > 0)
      out = put_text(put_site(put_text(out, ":"), node_at(profile, printer->path.items[i - 1])->site), FRAME_SEPARATOR);
    else // An explicit site of 0 keeps the end of such a name from being read as the site.
      out = put_text(out, ends_like_site(name) ? ":0]" : "]");
    output_advance(printer->output, out);
  }
}

static void print_header(TextPrinter *printer, NodeId id) {
  const Node *node = node_at(printer->profile, id);
  const Name *name = node_name(printer->profile, id);
  if (printer->writer->contexts)
    print_context(printer, id);
  else
    output_write(printer->output, name->text, name->length);
  uint8_t *out = output_reserve(printer->output, LINE_BYTES);
  if (!out)
    return;
  out = put_number(put_text(out, ":"), node->total);
  output_advance(printer->output, put_text(put_number(put_text(out, ":"), node->head), "\n"));
}

// Writes the waiting vtable lines of the record at this indent whose sites are below `limit`.
static void print_late_vtables(TextPrinter *printer, size_t indent, Site limit) {
  Site open = UINT64_MAX; // The site whose line is being written, or UINT64_MAX before the first.
  while (printer->late.count && vec_last(&printer->late).indent == indent &&
         vec_last(&printer->late).sample.site < limit) {
    Sample sample = vec_pop(&printer->late).sample;
    if (sample.site != open && open != UINT64_MAX)
      output_write(printer->output, "\n", 1);
    if (sample.site != open)
      print_site(printer, indent, sample.site, ": " VTABLES_KEYWORD);
    open = sample.site;
    print_named_count(printer, "", sample.name, sample.count, " ");
  }
  if (open != UINT64_MAX)
    output_write(printer->output, "\n", 1);
}

// Writes the line at `start` with its targets and vtables, and returns the index of the sample after them.
static size_t print_line(TextPrinter *printer, size_t indent, size_t start) {
  const Samples *samples = &printer->writer->samples;
  const Sample *items = samples->items;
  Site site = items[start].site;
  size_t next = start + 1;
  uint8_t *out = output_reserve(printer->output, indent + LINE_BYTES);
  if (!out)
    return samples->count;
  out = put_number(put_text(put_site(put_indent(out, indent), site), ": "), items[start].count);
  if (next == samples->count || items[next].site != site) {
    output_advance(printer->output, put_text(out, "\n"));
    return next;
  }
  output_advance(printer->output, out);
  for (; next < samples->count && items[next].site == site && items[next].kind == SAMPLE_TARGET; next++)
    print_named_count(printer, " ", items[next].name, items[next].count, "");
  if (next < samples->count && items[next].site == site) {
    output_write(printer->output, "\n", 1);
    print_site(printer, indent, site, ": " VTABLES_KEYWORD);
    for (; next < samples->count && items[next].site == site; next++)
      print_named_count(printer, "", items[next].name, items[next].count, " ");
  }
  output_write(printer->output, "\n", 1);
  return next;
}

// Writes a record's own lines, and pushes the vtable counts that have to wait for its inlinees.
static void print_body(TextPrinter *printer, NodeId id, size_t indent) {
  ProfileWriter *writer = printer->writer;
  writer_load(writer, id);
  // The samples that must wait are gathered at the front of the array, over those that have been written. They are then
  // pushed last to first, so that the first is on top.
  Sample *items = writer->samples.items;
  size_t waiting = 0;
  for (size_t i = 0; i < writer->samples.count;) {
    if (items[i].kind == SAMPLE_LINE)
      i = print_line(printer, indent, i);
    else
      items[waiting++] = items[i++];
  }
  while (waiting > 0)
    if (!writer_check(writer, vec_push(&printer->late, (LateVtable){items[--waiting], indent})))
      return;
}

// Writes a record's header and lines when the walk enters it, and its metadata when the walk leaves it.
static void print_step(TextPrinter *printer, RecordStep step) {
  const Node *node = node_at(printer->profile, step.node);
  size_t indent = step.depth + 1;
  if (step.leaving) {
    print_late_vtables(printer, indent, UINT64_MAX);
    if (printer->profile->probe_based)
      print_metadata(printer, indent, "!CFGChecksum: ", node->checksum);
    if (node->attributes)
      print_metadata(printer, indent, "!Attributes: ", node->attributes);
    if (printer->writer->options->split && !step.depth && !node->first_child)
      output_write(printer->output, " !Flat\n", strlen(" !Flat\n"));
    return;
  }
  if (step.depth) {
    print_late_vtables(printer, step.depth, node->site);
    print_site(printer, step.depth, node->site, ": ");
    print_named_count(printer, "", node->name, node->total, "\n");
  } else {
    print_header(printer, step.node);
  }
  print_body(printer, step.node, indent);
}

// Prefetches the caller nodes of the next batch of contexts. Climbing from all of them in step lets their cache misses
// overlap, whereas print_context would wait for each miss in turn.
static void prefetch_callers(const ProfileWriter *writer, size_t first) {
  NodeId ids[CLIMB_BATCH];
  size_t count = count_min(CLIMB_BATCH, writer->records.count - first);
  for (size_t i = 0; i < count; i++)
    ids[i] = writer->records.items[first + i].node;
  for (size_t level = 0; level < CLIMB_LEVELS && count; level++) {
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
      ids[left] = node_at(writer->profile, ids[i])->parent;
      node_prefetch(writer->profile, ids[left]);
      left += ids[left] != ROOT;
    }
    count = left;
  }
}

// Writes the comment that says that the counts, or some of them, were estimated from stacks. A profile counted only
// from branch records gets none, so that its text equals llvm-profgen's byte for byte.
static void print_provenance(TextPrinter *printer) {
  Provenance provenance = printer->profile->provenance;
  if (!(provenance.source & COUNTS_FROM_STACKS) || !printer->writer->records.count)
    return;
  uint8_t *out = output_reserve(printer->output, sizeof PROVENANCE_SOURCE + LINE_BYTES);
  if (!out)
    return;
  out = put_text(put_text(out, PROVENANCE_SOURCE), count_source_name(provenance.source));
  output_advance(printer->output,
                 put_text(put_number(put_text(out, PROVENANCE_SAMPLES), provenance.samples_used), "\n"));
}

bool text_write(ProfileWriter *writer) {
  if (!check_names(writer))
    return false;
  TextPrinter printer = {.writer = writer, .profile = writer->profile, .output = writer->output};
  print_provenance(&printer);
  for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++) {
    if (i % CLIMB_BATCH == 0)
      prefetch_callers(writer, i);
    for (RecordStep step = writer_enter(writer, writer_take_record(writer, i).node); step.node;
         step = writer_next(writer))
      print_step(&printer, step);
  }
  vec_free(&printer.path);
  vec_free(&printer.late);
  return true;
}
