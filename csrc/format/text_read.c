// Parses LLVM's text format for sample profiles (text.h shows the syntax) into a trie, for format_read.
//
// The parser reads one line at a time, in place in the input's buffer (its window), so a file of any size streams
// through. The open records are the latest header's and the chain of inlinees being read within it, and a line's indent
// says which of them it belongs to. Two fast paths cover most of a large file: a line that is only a count skips the
// general parser, and a context reuses the callers that it shares with the previous one. Some malformed input that LLVM
// misreads silently is an error here; docs/reference/formats.md lists the differences.
#include "format/text.h"
#include "transform/provenance.h"
#include <inttypes.h>

// The limit on a line leaves room for the deepest allowed context with names of 8 KiB.
enum { MAX_LINE_BYTES = 256 << 20 };

// A caller frame of the previous context, which is kept because the next context tends to start the same way.
typedef struct {
  size_t end; // The offset in the context's text at which the next frame starts.
  NodeId node;
  Site site;
} ParsedCaller;

typedef struct {
  ProfileReader *reader;
  Profile *profile;
  Span line; // The current line, for error messages.
  size_t line_number;
  NodeIds open;           // The latest header's node, followed by the inlinees that are open below it.
  size_t metadata_indent; // The indent of the `!` lines that have ended a record, or 0 once another has opened.
  Span context;           // The text of the previous context, which `callers` describes.
  VEC(ParsedCaller) callers;
  Text unquoted; // Holds a quoted name of a context once its escapes are undone.
} TextParser;

// Puts the file's name and the line's number in front of the message that is in the reader's error.
static void locate_error(TextParser *parser) {
  Error problem = *parser->reader->error;
  // A NUL or a carriage return is invisible, and is the real cause of whatever else seems wrong with the line.
  const char *cause = problem.message;
  if (memchr(parser->line.at, '\0', span_length(parser->line)))
    cause = "a NUL byte; the file is damaged, or is not a sample profile";
  else if (memchr(parser->line.at, '\r', span_length(parser->line)))
    cause = "a carriage return inside the line; lines end with LF or CRLF";
  error_set(parser->reader->error, "%s:%zu: %s", parser->reader->input->name, parser->line_number, cause);
}

// Fails at the current line with a printf-style message, and yields false.
#define refuse(parser, ...) (error_set((parser)->reader->error, __VA_ARGS__), locate_error(parser), false)

static bool refuse_depth(TextParser *parser) { return refuse(parser, "deeper than the limit of %d frames", MAX_DEPTH); }

// Reports why a node could not be made: either memory ran out, or the profile reached its limit of nodes.
static bool refuse_node(TextParser *parser) {
  profile_fail(parser->profile, parser->reader->error);
  if (!parser->reader->error->out_of_memory)
    locate_error(parser);
  return false;
}

static inline bool parse_count(TextParser *parser, Span text, uint64_t *out) {
  Span rest = text;
  if (take_number(&rest, out) && rest.at == rest.end)
    return true;
  return refuse(parser, "'%s' is not a whole number from 0 to %" PRIu64, excerpt(text).text, UINT64_MAX);
}

static bool has_stray_byte(Span text) {
  return memchr(text.at, '\0', span_length(text)) || memchr(text.at, '\r', span_length(text));
}

// Interns a function's name. Only a name that is new to the profile needs the check for a NUL or a carriage return. A
// name that was quoted is exempt, since an escape may stand for a carriage return.
static bool parse_name(TextParser *parser, Span text, NameId *out) {
  size_t length = span_length(text);
  if (!length)
    return refuse(parser, "a function's name is missing");
  if (length > MAX_NAME_BYTES)
    return refuse(parser, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
  size_t known = names_limit(&parser->profile->names);
  *out = names_intern(&parser->profile->names, text.at, length);
  if (!*out)
    return fail_memory(parser->reader->error);
  if (*out >= known && has_stray_byte(text) && text.at != parser->unquoted.items)
    return refuse(parser, "a control character in a name");
  return true;
}

// Looks for an existing child by comparing names as text, which saves hashing the name. Returns NO_NODE if there is
// none, or if the parent has too many children to scan.
static NodeId find_by_text(const Profile *profile, NodeId parent, Site site, Span text) {
  if (node_at(profile, parent)->child_count == CHILDREN_INDEXED)
    return NO_NODE;
  for (NodeId id = node_at(profile, parent)->first_child; id; id = node_at(profile, id)->next_sibling) {
    node_prefetch(profile, node_at(profile, id)->first_child);
    if (node_at(profile, id)->site != site)
      continue;
    const Name *name = node_name(profile, id);
    if (name->length == span_length(text) && memcmp(name->text, text.at, name->length) == 0)
      return id;
  }
  return NO_NODE;
}

// Finds or makes the node of the function `name`, called from `parent` at `site`.
static bool parse_child(TextParser *parser, NodeId parent, Site site, Span name, NodeId *out) {
  *out = find_by_text(parser->profile, parent, site, name);
  if (*out)
    return true;
  NameId id;
  if (!parse_name(parser, name, &id))
    return false;
  *out = trie_child(parser->profile, parent, site, id);
  return *out || refuse_node(parser);
}

// Closes the innermost records until at most `depth` are open, and stores the samples that the builder has buffered for
// them.
static bool close_records(TextParser *parser, size_t depth) {
  if (parser->open.count <= depth)
    return true;
  parser->open.count = depth;
  return builder_flush(&parser->reader->builder);
}

static bool open_record(TextParser *parser, NodeId id, uint64_t total, uint64_t head) {
  builder_add_record(&parser->reader->builder, id, total, head);
  parser->metadata_indent = 0;
  return vec_push(&parser->open, id) || fail_memory(parser->reader->error);
}

// Finds or makes the node of a context such as `main:3.1 @ f:1 @ g`. Parsing starts after the last caller that the
// previous context had too.
static bool parse_context(TextParser *parser, Span context, NodeId *out) {
  size_t same =
      common_prefix(context.at, parser->context.at, count_min(span_length(context), span_length(parser->context)));
  while (parser->callers.count && vec_last(&parser->callers).end > same)
    parser->callers.count--;
  parser->context = context;

  ParsedCaller caller = parser->callers.count ? vec_last(&parser->callers) : (ParsedCaller){.node = ROOT};
  Span rest = {context.at + caller.end, context.end};
  for (;;) {
    TextFrame frame;
    Error problem;
    if (parser->callers.count == MAX_DEPTH)
      return refuse_depth(parser);
    if (!frame_take(&rest, &frame, &problem))
      return refuse(parser, "%s", problem.message);
    if (name_is_quoted(frame.name) && !name_unquote(&frame.name, &parser->unquoted))
      return fail_memory(parser->reader->error);
    if (!parse_child(parser, caller.node, caller.site, frame.name, out))
      return false;
    if (frame.is_last)
      return true;
    caller = (ParsedCaller){(size_t)(rest.at - context.at), *out, frame.site};
    if (!vec_push(&parser->callers, caller))
      return fail_memory(parser->reader->error);
  }
}

// Parses `name:total:head` or `[context]:total:head`, and opens that record. A name may hold colons, so the line is
// split at its last two.
static bool parse_header(TextParser *parser, Span line) {
  const char *second = frame_last_colon(line);
  const char *first = second ? frame_last_colon((Span){line.at, second}) : NULL;
  if (!first)
    return refuse(parser, "expected a header such as 'main:100:1' or an indented line, not '%s'", excerpt(line).text);
  uint64_t total, head;
  if (!parse_count(parser, (Span){first + 1, second}, &total) ||
      !parse_count(parser, (Span){second + 1, line.end}, &head))
    return false;

  Layout layout = *line.at == '[' ? LAYOUT_CONTEXTS : LAYOUT_NESTED;
  if (parser->open.count && layout != parser->profile->layout)
    return refuse(parser, "contexts in brackets and plain function names cannot be mixed in one profile");
  parser->profile->layout = layout;
  if (layout == LAYOUT_CONTEXTS && first[-1] != ']')
    return refuse(parser, "the context has no closing ']'");
  NodeId id;
  bool ok = layout == LAYOUT_CONTEXTS ? parse_context(parser, (Span){line.at + 1, first - 1}, &id)
                                      : parse_child(parser, ROOT, 0, (Span){line.at, first}, &id);
  return ok && close_records(parser, 0) && open_record(parser, id, total, head);
}

// Parses `name:total`, and opens that inlinee below the innermost open record.
static bool parse_inlinee(TextParser *parser, Site site, Span text) {
  const char *colon = frame_last_colon(text);
  if (!colon || !text_is_inlinee_name((Span){text.at, colon}))
    return refuse(parser, "expected a count up to %" PRIu64 " or an inlinee such as 'f:100', not '%s'", UINT64_MAX,
                  excerpt(text).text);
  if (parser->profile->layout == LAYOUT_CONTEXTS)
    return refuse(parser, "an inlinee inside a context; in this layout each callee has a header of its own");
  if (parser->open.count == MAX_DEPTH)
    return refuse_depth(parser);
  NodeId parent = vec_last(&parser->open);
  NodeId id;
  uint64_t total;
  return parse_count(parser, (Span){colon + 1, text.end}, &total) && builder_flush(&parser->reader->builder) &&
         parse_child(parser, parent, site, (Span){text.at, colon}, &id) && open_record(parser, id, total, 0);
}

// Parses a list of `name:count`, whose names are call targets or vtables according to `kind`.
static bool parse_named_counts(TextParser *parser, Site site, SampleKind kind, Span text) {
  for (take_blanks(&text); text.at < text.end; take_blanks(&text)) {
    const char *colon = text_find_target_colon(text);
    if (!colon)
      return refuse(parser, "expected 'name:count', not '%s'", excerpt(text).text);
    Span count = {colon + 1, colon + 1};
    while (count.end < text.end && is_digit(*count.end))
      count.end++;
    Sample sample = {.site = site, .kind = kind};
    if (!parse_name(parser, (Span){text.at, colon}, &sample.name) || !parse_count(parser, count, &sample.count) ||
        !builder_add_sample(&parser->reader->builder, vec_last(&parser->open), sample))
      return false;
    text.at = count.end;
  }
  return true;
}

// Parses a line that starts with a site: `site: count targets`, `site: vtables counts` or `site: inlinee`.
static bool parse_site_line(TextParser *parser, Span line) {
  Span rest = line;
  Site site;
  if (!site_take(&rest, &site) || !take_text(&rest, ":")) {
    const char *colon = memchr(line.at, ':', span_length(line));
    if (!colon)
      return refuse(parser, "expected a line such as '3: 100', not '%s'", excerpt(line).text);
    site_fail((Span){line.at, colon}, parser->reader->error);
    locate_error(parser);
    return false;
  }
  site &= parser->reader->site_mask;
  take_blanks(&rest);

  Span targets = rest;
  Sample sample = {.site = site, .kind = SAMPLE_LINE};
  if (take_number(&targets, &sample.count) && (targets.at == targets.end || is_blank(*targets.at)))
    return builder_add_sample(&parser->reader->builder, vec_last(&parser->open), sample) &&
           (targets.at == targets.end || parse_named_counts(parser, site, SAMPLE_TARGET, targets));
  if (take_text(&rest, VTABLES_KEYWORD))
    return parse_named_counts(parser, site, SAMPLE_VTABLE, rest);
  return parse_inlinee(parser, site, rest);
}

// Parses a `!` line of the innermost open record. As in LLVM, a checksum on a top-level record makes the profile
// probe-based, and the ShouldBeInlined attribute on any record makes it pre-inlined.
static bool parse_metadata(TextParser *parser, Span line) {
  Node *node = node_at(parser->profile, vec_last(&parser->open));
  Span rest = line;
  uint64_t value;
  if (take_text(&rest, "!CFGChecksum:")) {
    if (!parse_count(parser, span_trim(rest), &value))
      return false;
    parser->profile->probe_based |= value && parser->open.count == 1;
    return node_adopt_checksum(node, value) ||
           refuse(parser, "this record has two checksums, %" PRIu64 " and %" PRIu64, node->checksum, value);
  }
  if (take_text(&rest, "!Attributes:")) {
    if (!parse_count(parser, span_trim(rest), &value))
      return false;
    node->attributes |= (uint32_t)value;
    parser->profile->preinlined |= (value & ATTRIBUTE_SHOULD_INLINE) != 0;
    return value <= UINT32_MAX || refuse(parser, "the attributes do not fit in 32 bits");
  }
  // --split-layout puts this line on a function with no inlinees. It adds nothing to what the record shows.
  if (take_text(&rest, "!Flat") && rest.at == rest.end)
    return true;
  return refuse(parser, "expected '!CFGChecksum: N', '!Attributes: N' or '!Flat', not '%s'", excerpt(line).text);
}

// Skips a comment, unless it gives the profile's provenance, which says how the counts were obtained. Files that were
// joined with `cat` have one such line each, and those add up as their records do.
static bool parse_comment(TextParser *parser, Span line) {
  Span rest = line;
  if (!take_text(&rest, PROVENANCE_SOURCE))
    return !has_stray_byte(line) || refuse(parser, "a control character in a comment");
  // Each source's name is tried, from the highest value down to COUNTS_UNKNOWN, which means that none matched.
  Provenance provenance = {.source = COUNTS_MIXED};
  while (provenance.source != COUNTS_UNKNOWN && !take_text(&rest, count_source_name(provenance.source)))
    provenance.source--;
  if (provenance.source == COUNTS_UNKNOWN || !take_text(&rest, PROVENANCE_SAMPLES))
    return refuse(parser, "expected a line such as '" PROVENANCE_SOURCE "stacks" PROVENANCE_SAMPLES "3000', not '%s'",
                  excerpt(line).text);
  if (!parse_count(parser, rest, &provenance.samples_used))
    return false;
  parser->profile->provenance = provenance_sum(parser->profile->provenance, provenance);
  return true;
}

static bool parse_line(TextParser *parser, Span line) {
  // Files that were joined with `cat` may have a byte order mark each, so one can start any line.
  take_text(&line, BYTE_ORDER_MARK);
  const char *start = line.at;
  while (line.at < line.end && *line.at == ' ')
    line.at++;
  size_t indent = (size_t)(line.at - start);
  take_blanks(&line);
  if (line.at == line.end)
    return true;
  if (*line.at == '#')
    return parse_comment(parser, line);
  if (line.at != start + indent)
    return refuse(parser, "the line is indented with a tab; use one space for each level");
  if (!indent)
    return parse_header(parser, line);
  if (!parser->open.count)
    return refuse(parser, "expected a header such as 'main:100:1', with no indent, not '%s'", excerpt(line).text);
  if (!close_records(parser, indent))
    return false;
  if (*line.at == '!') {
    parser->metadata_indent = indent;
    return parse_metadata(parser, line);
  }
  if (indent == parser->metadata_indent)
    return refuse(parser, "samples follow the '!' lines that end their record; a header may be missing");
  return parse_site_line(parser, line);
}

// This fast path parses a line such as ` 3: 100` in a top-level record, which is what nearly every line is. Returns the
// start of the next line, or NULL if the line needs the general parser.
static inline const char *scan_bare_count(const TextParser *parser, Span rest, Sample *sample) {
  if (parser->open.count != 1 || parser->metadata_indent)
    return NULL;
  bool found = take_text(&rest, " ") && site_take(&rest, &sample->site) && take_text(&rest, ": ") &&
               take_number(&rest, &sample->count) && take_text(&rest, "\n");
  sample->site &= parser->reader->site_mask;
  return found ? rest.at : NULL;
}

// Parses text that consists of whole lines.
static bool parse_lines(TextParser *parser, Span text) {
  // The previous context's text lay in the input's previous window, and is gone.
  parser->context = (Span){text.at, text.at};
  while (text.at < text.end) {
    parser->line_number++;
    Sample sample = {.kind = SAMPLE_LINE};
    const char *next = scan_bare_count(parser, text, &sample);
    if (next) {
      text.at = next;
      if (!builder_add_sample(&parser->reader->builder, parser->open.items[0], sample))
        return false;
      continue;
    }
    const char *newline = memchr(text.at, '\n', span_length(text));
    Span line = {text.at, newline ? newline : text.end};
    text.at = newline ? newline + 1 : text.end;
    while (line.end > line.at && (is_blank(line.end[-1]) || line.end[-1] == '\r'))
      line.end--;
    parser->line = line;
    if (!parse_line(parser, line))
      return false;
  }
  return true;
}

// Fails if a line whose end is not yet in the window is too long or holds a NUL. Otherwise a file that is not text,
// such as the zeros of a preallocated file, would be loaded whole in search of a line break.
static bool check_unfinished_line(TextParser *parser, Span line) {
  if (span_length(line) < MAX_LINE_BYTES && !memchr(line.at, '\0', span_length(line)))
    return true;
  parser->line = line;
  parser->line_number++;
  // For a line with a NUL, locate_error replaces this message.
  return refuse(parser, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
}

static bool parse_input(TextParser *parser) {
  ProfileReader *reader = parser->reader;
  Input *input = reader->input;
  while (input->size || !input->ended) {
    // The window doubles whenever a line does not fit in it.
    if (!input_fill(input, count_max(2 * input->size, READ_STRIDE_BYTES), reader->error))
      return false;
    const char *text = (const char *)input->bytes;
    const char *newline = memrchr(text, '\n', input->size);
    size_t whole = input->ended ? input->size : newline ? (size_t)(newline + 1 - text) : 0;
    if (!whole && !check_unfinished_line(parser, (Span){text, text + input->size}))
      return false;
    if (!parse_lines(parser, (Span){text, text + whole}))
      return false;
    input_skip(input, whole);
    progress_report(reader->options->progress, input->offset, input->file_size);
  }
  if (!parser->open.count)
    return fail(reader->error, "%s: the file is empty but for blank lines and comments", input->name);
  return close_records(parser, 0);
}

bool text_read(ProfileReader *reader) {
  TextParser parser = {.reader = reader, .profile = reader->profile};
  bool ok = parse_input(&parser);
  reader->profile->from_plain_text = reader->profile->provenance.source == COUNTS_UNKNOWN;
  vec_free(&parser.open);
  vec_free(&parser.callers);
  vec_free(&parser.unquoted);
  return ok;
}
