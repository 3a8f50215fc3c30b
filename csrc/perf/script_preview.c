#include "perf/script_preview.h"

#include "base/number.h"
#include "perf/plain_lines.h"
#include "perf/script_words.h"

enum { PIECE_BYTES = 1 << 20 };

// perf lists the mappings of all running processes in one run of lines, so the run that first maps a file is taken.
typedef enum { FILE_UNPLACED, FILE_IN_RUN, FILE_PLACED } FileState;

typedef struct {
  Reading *reading;
  Preview *preview;
  FileState *files;
  size_t open_count; // Of the files that are not placed.
  bool has_samples;  // Some line so far was no record.
  bool names_events;
} Previewer;

// Whole lines from that offset on, and a zero byte after them. Empty at the end of what can be seen.
static bool read_piece(Reading *reading, uint64_t offset, Bytes *out) {
  Input *input = reading->input;
  if (!input->file_size && !input_fill(input, count_min(offset + PIECE_BYTES, MAX_LOOKAHEAD_BYTES), reading->error))
    return false;
  size_t size = count_min(count_subtract(input->file_size ? input->file_size : input->size, offset), PIECE_BYTES);
  out->count = 0;
  if (!vec_reserve(out, size + 1))
    return fail_memory(reading->error);
  if (!input->file_size)
    memcpy(out->items, input->bytes + offset, size);
  else if (!input_copy_at(input, offset, out->items, size, reading->error))
    return false;
  const uint8_t *last = size == PIECE_BYTES ? memrchr(out->items, '\n', size) : NULL;
  out->count = last ? (size_t)(last + 1 - out->items) : size;
  out->items[out->count] = '\0';
  return true;
}

static void place_file(Previewer *p, uint32_t file) {
  p->open_count -= p->files[file] != FILE_PLACED;
  p->files[file] = FILE_PLACED;
}

// Takes the text between two records.
static void pass_samples(Previewer *p, Span text) {
  while (text.at < text.end && strchr(" \t\r\n", *text.at))
    text.at++;
  if (text.at >= text.end)
    return;
  p->has_samples = true;
  for (uint32_t file = 0; file < p->reading->options->file_count; file++)
    if (p->files[file] == FILE_IN_RUN)
      place_file(p, file);
}

// If another file lay there before, the samples so far may be its own.
static bool was_taken(const MappedFiles *files, const Mapping *mapping) {
  for (size_t i = 0; i < files->regions.count; i++) {
    const Region *region = &files->regions.items[i];
    if (!region->is_wanted && region->start < mapping->end && mapping->start < region->end)
      return true;
  }
  return false;
}

static bool take_mapping(Previewer *p, MappingLine line) {
  MappedFiles *files = &p->reading->files;
  if (!mapped_files_identify(files, line.path, line.id, (Origin){.pid = line.pid}, &line.mapping))
    return false;
  if (line.mapping.kind == MAPPING_UNRELATED || p->files[line.mapping.file] == FILE_PLACED)
    return true;
  p->files[line.mapping.file] = FILE_IN_RUN;
  if (!p->has_samples || was_taken(files, &line.mapping))
    return true;
  const char *path = arena_copy(&p->preview->paths, line.path.at, span_length(line.path));
  line.path = path ? span_of(path) : line.path;
  return path && vec_push(&p->preview->mappings, line);
}

static bool find_mappings(Previewer *p, Span text) {
  for (const char *mark; p->open_count && (mark = script_find_record(text));) {
    Span line = line_around(text, mark);
    pass_samples(p, (Span){text.at, line.at});
    MappingLine mapping;
    if (script_parse_mapping((Span){mark + strlen(RECORD_MARK), line.end}, &mapping) && !take_mapping(p, mapping))
      return false;
    text.at = line.end;
  }
  pass_samples(p, text);
  return true;
}

// A frame that gives its file and an offset in it needs no mapping.
static void find_offsets(Previewer *p, Span text) {
  const RecordingOptions *options = p->reading->options;
  for (Span line; p->open_count && text.at < text.end; text.at = line.end + (line.end < text.end)) {
    line = line_from(text.at, text.end);
    PlainLine plain;
    if (plain_classify(line, &plain) != PLAIN_FRAME || plain.frame.number > UINT32_MAX)
      continue;
    Mapping file = mapped_path_judge(options, plain.frame.path, (BuildId){0});
    if (file.kind != MAPPING_UNRELATED)
      place_file(p, file.file);
  }
}

static void find_events(Previewer *p, Span text) {
  for (const char *colon; p->preview->best_rank < RANK_BRANCHES && (colon = memchr(text.at, ':', span_length(text)));) {
    Span line = line_around(text, colon), name = script_event_name(line);
    p->names_events |= name.at != NULL;
    if (name.at)
      p->preview->best_rank = count_max(p->preview->best_rank, event_kind_named(name).rank);
    text.at = line.end;
  }
}

// The events of one recording alternate, so the first piece shows them all. The search goes on only if that has
// nothing but misses.
static bool needs_events(const Previewer *p) { return p->names_events && p->preview->best_rank == RANK_MISSES; }

static bool take_piece(Previewer *p, Span text, bool is_first) {
  bool has_branches = is_first && script_shows_branches(text);
  // llvm-profgen applies a mapping from its line on, and takes the branches of every event.
  if (has_branches && !p->reading->options->mends) {
    p->open_count = 0;
    return true;
  }
  if (has_branches || needs_events(p))
    find_events(p, text);
  if (!find_mappings(p, text))
    return fail_memory(p->reading->error);
  if (is_first && !has_branches && !p->reading->facts->has_mappings)
    find_offsets(p, text);
  return true;
}

// A pipe must be held in memory, so there the search ends with the first file that is placed.
static bool needs_mappings(const Previewer *p) {
  return p->reading->input->file_size ? p->open_count > 0 : p->open_count == p->reading->options->file_count;
}

bool script_preview(Reading *reading, Preview *out) {
  size_t file_count = reading->options->file_count;
  Previewer p = {reading, out, new_array(FileState, file_count), .open_count = file_count};
  Bytes piece = {0};
  bool ok = p.files || fail_memory(reading->error);
  for (uint64_t offset = 0; ok && (needs_mappings(&p) || needs_events(&p)); offset += piece.count) {
    if (!(ok = read_piece(reading, offset, &piece)) || !piece.count)
      break;
    ok = take_piece(&p, span_of_bytes(&piece), !offset);
  }
  // The reading proper lists them again.
  reading->files.regions.count = 0;
  vec_free(&piece);
  free(p.files);
  return ok;
}

void preview_free(Preview *preview) {
  vec_free(&preview->mappings);
  arena_free(&preview->paths);
}
