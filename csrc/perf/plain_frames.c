#include "perf/plain_frames.h"

#include "perf/script_words.h"

// A binary's code lies within this many bytes of its file's start. Whatever the kernel is free to place lies above.
static const uint64_t FILE_SPAN = UINT64_C(1) << 32;

// The made-up address of all user code in other files.
enum { ELSEWHERE = 1 };

static uint64_t place_of(uint32_t file, MappingKind kind) {
  return ((uint64_t)file * MAPPING_KINDS + kind) * FILE_SPAN;
}

bool frames_make_space(AddressSpace *space, size_t file_count, MappingKind end) {
  for (uint32_t file = 0; file < file_count; file++)
    for (MappingKind kind = MAPPING_WANTED; kind < end; kind++)
      if (!vec_push(space, (Mapping){place_of(file, kind), place_of(file, kind) + FILE_SPAN, 0, file, kind}))
        return false;
  return true;
}

void frames_start_sample(Locator *locator, TaskIds task) {
  locator->lineage = loads_lineage(locator->loads, task);
  locator->recent.by_address = locator->recent.by_path = NULL;
  locator->previous.by_address = locator->previous.by_path = NULL;
  locator->touches_wanted = false;
  locator->kinds = 0;
  memset(locator->doubts, 0, sizeof locator->doubts);
}

// The second is perf's name for anonymous code, after the file in which a JIT compiler would list its symbols.
bool frames_path_is_nameless(Span path) {
  return span_equals(path, span_of("[unknown]")) ||
         (span_ends_with(path, ".map") && span_starts_with(path, "/tmp/perf-"));
}

static void turn_to_file(Locator *locator, Span path) {
  if (locator->recent.path.at && span_equals(locator->recent.path, path))
    return;
  RecentFile previous = locator->previous;
  locator->previous = locator->recent;
  if (previous.path.at && span_equals(previous.path, path)) {
    locator->recent = previous;
    return;
  }
  locator->recent = (RecentFile){.path = path, .hash = ANY_PATH};
  locator->recent.is_nameless = frames_path_is_nameless(path);
  if (span_length(path) && !locator->recent.is_nameless) {
    locator->recent.hash = hash_bytes(path.at, span_length(path));
    locator->recent.by_name = mapped_path_judge(locator->options, path, (BuildId){0});
  }
}

static bool is_named(const Locator *locator) { return span_length(locator->recent.path); }

// A wanted file can have another name, if its mapping gives the build id.
static bool is_other_file(const Locator *locator) {
  return is_named(locator) && locator->recent.by_name.kind == MAPPING_UNRELATED &&
         !loads_have_path(locator->loads, locator->recent.hash);
}

static const Load *find_load(Locator *locator, uint64_t address) {
  Lineage lineage = locator->lineage;
  if (!lineage.has_loader && locator->options->pid)
    lineage = (Lineage){.loader = locator->options->pid, .has_loader = true};
  LoadMatch match = loads_find(locator->loads, lineage, locator->recent.hash, address);
  locator->doubts[DOUBT_MAPPING] |= match.is_guess;
  return match.load;
}

static const Load *load_at(Locator *locator, uint64_t address) {
  RecentFile *recent = &locator->recent;
  if (!recent->by_address || !mapping_holds(&recent->by_address->mapping, address))
    recent->by_address = address == ANY_ADDRESS ? NULL : find_load(locator, address);
  return recent->by_address;
}

// The wanted file that the recent path stands for. Only its mapping can have a build id.
static Mapping identify_file(Locator *locator) {
  RecentFile *recent = &locator->recent;
  if (!recent->by_path)
    recent->by_path = find_load(locator, ANY_ADDRESS);
  return recent->by_path ? recent->by_path->mapping : recent->by_name;
}

static bool has_code_at_offset(const WantedFile *file, uint64_t offset) {
  for (size_t i = 0; i < file->linked.count; i++)
    if (offset - file->linked.items[i].offset < file->linked.items[i].end - file->linked.items[i].start)
      return true;
  return false;
}

// Without a mapping: a fixed program can only lie where it was linked, and any other file is assumed to if the frame
// does not name it. The result is unrelated if nothing lies there.
static Mapping linked_at(const Locator *locator, uint64_t address) {
  const Mapping *by_name = &locator->recent.by_name;
  for (uint32_t file = 0; file < locator->options->file_count; file++) {
    if (is_named(locator) ? by_name->kind == MAPPING_UNRELATED || by_name->file != file
                          : loads_have_file(locator->loads, file))
      continue;
    const AddressSpace *linked = &locator->options->files[file].linked;
    for (const Mapping *code = linked->items; code < linked->items + linked->count; code++)
      if (mapping_holds(code, address) && (!is_named(locator) || segment_is_fixed(code)))
        return (Mapping){code->start, code->end, code->offset, file,
                         is_named(locator) ? MAPPING_WANTED : MAPPING_ASSUMED};
  }
  return (Mapping){.kind = MAPPING_UNRELATED};
}

static Mapping mapping_at(Locator *locator, uint64_t address) {
  const Load *load = load_at(locator, address);
  return load ? load->mapping : linked_at(locator, address);
}

static bool could_be_offset(Locator *locator, uint64_t number) {
  const RecordingOptions *options = locator->options;
  if (number >= FILE_SPAN)
    return false;
  if (is_named(locator)) {
    Mapping file = identify_file(locator);
    return file.kind == MAPPING_OTHER_BUILD ||
           (file.kind != MAPPING_UNRELATED && has_code_at_offset(&options->files[file.file], number));
  }
  for (size_t i = 0; i < options->file_count; i++)
    if (has_code_at_offset(&options->files[i], number))
      return true;
  return false;
}

FrameForm frames_evidence(Locator *locator, const PlainFrame *frame) {
  uint64_t number = frame->number;
  if (is_kernel_address(number))
    return FORM_UNKNOWN;
  turn_to_file(locator, frame->path);
  if (locator->recent.is_nameless)
    return FORM_UNKNOWN;
  // Code that was made at run time has addresses in either form, so not every path will do.
  if (is_other_file(locator)) {
    if (!mapped_path_is_library(frame->path))
      return FORM_UNKNOWN;
    return number >= FILE_SPAN ? FORM_ADDRESSES : FORM_OFFSETS;
  }
  bool is_address = number >= FILE_SPAN || mapping_at(locator, number).kind != MAPPING_UNRELATED;
  if (is_address == could_be_offset(locator, number))
    return FORM_UNKNOWN;
  return is_address ? FORM_ADDRESSES : FORM_OFFSETS;
}

// `load` is the mapping that gave the offset, if one did.
static uint64_t made_up_address(Locator *locator, Mapping file, uint64_t offset, const Load *load) {
  if (file.kind == MAPPING_UNRELATED || offset >= FILE_SPAN)
    return ELSEWHERE;
  locator->touches_wanted = true;
  uint32_t pid = locator->options->pid;
  if (pid && !locator->lineage.has_loader) {
    locator->doubts[DOUBT_PROCESS] |= !load;
    locator->doubts[DOUBT_PROGRAM] = true;
    file.kind = load && load->pid != pid ? MAPPING_OTHER_PROCESS : file.kind;
  }
  locator->kinds |= 1U << file.kind;
  return place_of(file.file, file.kind) + offset;
}

static uint64_t locate_by_address(Locator *locator, uint64_t address) {
  const Load *load = load_at(locator, address);
  return load ? made_up_address(locator, load->mapping, address - load->mapping.start + load->mapping.offset, load)
              : ELSEWHERE;
}

// The last part of a function's name as perf prints it, without scopes, template arguments or parameters.
static Span short_name(Span symbol) {
  Span name = span_trim(symbol);
  for (const char *at = name.at; at < name.end; at++) {
    if (*at == ':')
      name.at = at + 1;
    else if (strchr("<(.+ ", *at))
      name.end = at;
  }
  return name;
}

// perf drops the file of a frame that it marks as inlined. The line still has the function's name, and the distance
// from the start of its symbol.
static uint64_t locate_by_symbol(Locator *locator, const PlainFrame *frame) {
  const RecordingOptions *options = locator->options;
  const char *plus = memrchr(frame->symbol.at, '+', span_length(frame->symbol));
  Span rest = {plus ? plus : frame->symbol.end, frame->symbol.end}, name = short_name(frame->symbol);
  uint64_t distance;
  if (!take_text(&rest, "+0x") || !take_hex(&rest, &distance))
    return ELSEWHERE;
  for (uint32_t file = 0; file < options->file_count; file++) {
    const char *symbol = options->function_at(options->owner, file, frame->number - distance);
    if (symbol && (memmem(symbol, strlen(symbol), name.at, span_length(name)) || span_starts_with(name, "operator") ||
                   span_starts_with(name, "~")))
      return made_up_address(locator, (Mapping){.file = file, .kind = MAPPING_WANTED}, frame->number, NULL);
  }
  return ELSEWHERE;
}

uint64_t frames_locate(Locator *locator, const PlainFrame *frame, FrameForm form) {
  uint64_t number = frame->number;
  if (is_kernel_address(number))
    return number;
  turn_to_file(locator, frame->path);
  if (locator->recent.is_nameless)
    return locate_by_address(locator, number);
  if (is_other_file(locator))
    return ELSEWHERE;
  if (form == FORM_OFFSETS && !is_named(locator))
    return frame->is_inlined ? locate_by_symbol(locator, frame) : ELSEWHERE;
  if (locator->loads->has_copies && is_named(locator) && identify_file(locator).kind == MAPPING_COPY)
    return locate_by_address(locator, load_at(locator, number) ? number : locator->recent.by_path->base + number);
  bool is_offset = is_named(locator) && could_be_offset(locator, number);
  Mapping mapping = is_offset && form == FORM_OFFSETS ? (Mapping){0} : mapping_at(locator, number);
  if (mapping.kind == MAPPING_UNRELATED && is_offset)
    return made_up_address(locator, identify_file(locator), number, NULL);
  if (mapping.kind == MAPPING_UNRELATED)
    locator->doubts[DOUBT_NO_MAPPING] |= locator->recent.by_name.kind != MAPPING_UNRELATED && number >= FILE_SPAN;
  locator->doubts[DOUBT_FORM] |= is_offset && form == FORM_UNKNOWN && mapping.start != mapping.offset;
  locator->doubts[DOUBT_PROGRAM] |= !is_named(locator) && !locator->lineage.has_loader;
  return made_up_address(locator, mapping, number - mapping.start + mapping.offset, locator->recent.by_address);
}
