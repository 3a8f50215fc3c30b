// Reconstructs the call sites of a program's source from its optimised binaries, so that the pre-inliner can tell which
// calls clang is able to inline, and on which line each call is. A source call shows up in three ways: as an inlined
// subroutine in the DWARF, as a call or tail-call instruction, or as a call pseudo-probe. Every occurrence is reduced
// to its caller and its location in that caller, so that the many inlined copies of one call become one entry. The same
// pass collects facts about each callee, such as its number of call sites.
#include "match/source_calls.h"

#include "base/task.h"
#include "binary/link_kind.h"
#include "dwarf/debug_info.h"
#include "dwarf/discriminator.h"
#include "match/match.h"

// How many probe indexes before and after a call probe are searched for its neighbours.
enum { NEARBY_PROBES = 64 };
// Fewer out-of-line copies than this are disassembled sooner than a thread starts.
enum { MIN_COPIES_FOR_THREAD = 100 };

// With `callee` 0, an entry describes a whole call site. Any other entry says that the site calls `callee` directly.
typedef struct {
  uint64_t caller, callee; // Both are GUIDs.
  uint32_t location;       // A probe index in a probe-based profile, and otherwise a line offset.
  uint32_t line;           // The line offset, if `has_line` is set.
  bool has_line, is_indirect;
} SourceCall;

// The facts about a function that are collected while the binaries are read.
typedef struct {
  const char *naming_file;
  const AbstractOrigin *origin; // The origin of its out-of-line copy, or else of an inlined copy.
  Binary *binary;               // The binary that `origin` is in.
  uint32_t direct_calls, smallest_caller_bytes;
  bool is_inlined, calls_itself;
} CalleeInfo;

typedef struct {
  uint64_t guid;
  CatalogId id;
  SourceFunction function;
  bool lacks_lines; // The function has a symbol and no DWARF.
} NameInfo;

struct SourceCalls {
  VEC(SourceCall) list;
  Index by_location; // Holds indexes of `list`, plus 1.
  Definitions definitions;
  NameInfo *names; // By NameId, up to `name_limit`.
  size_t name_limit;
  bool probe_based, has_lines;
};

typedef struct {
  SourceCalls *calls;
  const Catalog *catalog;
  CalleeInfo *callees;  // By CatalogId.
  Binary *binary;       // The binary being read.
  bool names_by_file;   // The binary qualifies for can_name_statics_by_file (binary/link_kind.h).
  bool *has_lto;        // By binary.
  VEC(uint32_t) frames; // The inline frame of each instruction in the range being read.
} CallReader;

static uint64_t hash_call(uint64_t caller, uint32_t location, uint64_t callee) {
  return hash_pair(hash_pair(caller, location), callee);
}

static SourceCall *find_call(const SourceCalls *calls, uint64_t caller, uint32_t location, uint64_t callee) {
  for (IndexProbe probe = index_probe(&calls->by_location, hash_call(caller, location, callee)); index_next(&probe);) {
    SourceCall *call = &calls->list.items[probe.id - 1];
    if (call->caller == caller && call->location == location && call->callee == callee)
      return call;
  }
  return NULL;
}

// Finds or adds an entry. Returns NULL when memory runs out.
static SourceCall *add_call(SourceCalls *calls, uint64_t caller, uint32_t location, uint64_t callee) {
  SourceCall *known = find_call(calls, caller, location, callee);
  if (known)
    return known;
  bool ok = vec_push(&calls->list, (SourceCall){caller, callee, .location = location}) &&
            index_add(&calls->by_location, hash_call(caller, location, callee), (uint32_t)calls->list.count);
  return ok ? &vec_last(&calls->list) : NULL;
}

// A call as it appears in one copy of its caller, whether the call was inlined or not.
typedef struct {
  const InlineFrame *caller;
  uint32_t line, discriminator;
  uint64_t callee; // A GUID, or 0 if the callee is unknown.
  bool is_indirect;
} CallOccurrence;

// Records an occurrence at its call site. The first occurrence of each callee at a site also updates that callee's
// facts, so that a call counts once however many copies it has.
static bool add_occurrence(CallReader *r, CallOccurrence seen) {
  bool is_probe = discriminator_is_probe(seen.discriminator);
  const AbstractOrigin *caller = seen.caller->origin;
  if (!caller->name || (r->calls->probe_based && !is_probe))
    return true;
  uint32_t location = r->calls->probe_based ? discriminator_probe_index(seen.discriminator) : seen.line;
  SourceCall *site = add_call(r->calls, caller->unsuffixed_guid, location, 0);
  if (!site)
    return false;
  site->line = site->has_line ? site->line : seen.line;
  site->has_line = true;
  site->is_indirect |= r->calls->probe_based ? discriminator_is_indirect_call(seen.discriminator) : seen.is_indirect;
  if (!seen.callee || find_call(r->calls, caller->unsuffixed_guid, location, seen.callee))
    return true;
  CalleeInfo *callee = &r->callees[catalog_find(r->catalog, seen.callee)];
  callee->direct_calls++;
  callee->calls_itself |= seen.callee == caller->unsuffixed_guid;
  if (callee->origin && callee->origin->module == caller->module)
    callee->smallest_caller_bytes = (uint32_t)count_min(callee->smallest_caller_bytes, seen.caller->bytes);
  return add_call(r->calls, caller->unsuffixed_guid, location, seen.callee) != NULL;
}

static void add_origin(CallReader *r, const AbstractOrigin *origin, bool is_inlined) {
  CalleeInfo *callee = &r->callees[catalog_find(r->catalog, origin->unsuffixed_guid)];
  callee->is_inlined |= is_inlined;
  if (!callee->origin) {
    callee->origin = origin;
    callee->binary = r->binary;
  }
  if (r->names_by_file && !callee->naming_file)
    callee->naming_file = origin->file;
}

// The GUID of the function whose symbol starts at the address, or 0 if none does.
static uint64_t function_starting_at(const Binary *binary, uint64_t address) {
  const ElfSymbol *symbol = symbols_function_at(&binary->symbols, address);
  return symbol && symbol->address == address
             ? guid_of(symbol->name, span_length(source_name_of_symbol(span_of(symbol->name))))
             : 0;
}

// Records an instruction if it is a call. A jump is a tail call if it leads to a function's start, or if it has a call
// probe. In a probe-based profile, add_occurrence discards whatever has no call probe.
static bool add_instruction(CallReader *r, const Instruction *instruction, const InlineFrame *caller,
                            const LineTable *lines) {
  if (instruction->flow == FLOW_STRAIGHT || instruction->flow == FLOW_RETURN)
    return true;
  uint64_t callee = instruction->is_direct ? function_starting_at(r->binary, instruction_target(instruction)) : 0;
  if (instruction->flow != FLOW_CALL && !callee && !r->calls->probe_based)
    return true;
  LineRow row = line_table_find(lines, instruction->address);
  uint32_t line = (row.line - caller->origin->first_line) & LINE_OFFSET_MASK;
  return !row.line ||
         add_occurrence(r, (CallOccurrence){caller, line, row.discriminator, callee, !instruction->is_direct});
}

// Records the calls among the instructions of one address range. The range may span several symbols, whose instructions
// are decoded into separate arrays, so each round of the loop handles one array.
static bool read_range(CallReader *r, const InlineTree *tree, const LineTable *lines, AddressRange range) {
  CodeCursor cursor;
  while (code_seek(&r->binary->code, range.start, &cursor) && cursor.at->address < range.end) {
    size_t left = cursor.instructions->count - (size_t)(cursor.at - cursor.instructions->items);
    size_t count = count_up_to(&cursor.at->address, left, sizeof *cursor.at, range.end - 1);
    if (!vec_reserve(&r->frames, count))
      return false;
    binary_inline_frames(tree, cursor.at, count, r->frames.items);
    for (size_t i = 0; i < count; i++)
      if (!add_instruction(r, &cursor.at[i], &tree->frames.items[r->frames.items[i]], lines))
        return false;
    range.start = cursor.at[count - 1].address + 1;
  }
  return !r->binary->code.out_of_memory;
}

// Records the inlined calls and the call instructions of one out-of-line copy.
static bool read_copy(CallReader *r, const OutOfLineCopy *copy, Error *error) {
  const InlineTree *tree = debug_info_tree(&r->binary->debug_info, copy->subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(&r->binary->debug_info, copy->unit, error) : NULL;
  if (!lines)
    return false;
  const InlineFrame *frames = tree->frames.items;
  bool ok = true;
  for (size_t i = 0; ok && i < tree->frames.count; i++) {
    add_origin(r, frames[i].origin, i > 0);
    uint32_t module = frames[i].origin->module, host = frames[0].origin->module;
    r->has_lto[copy->binary] |= module && host && module != host;
    // Frame 0 is the out-of-line function itself, and every other frame is an inlined call.
    ok = !i || add_occurrence(r, (CallOccurrence){&frames[frames[i].parent], frames[i].line, frames[i].discriminator,
                                                  frames[i].origin->unsuffixed_guid, false});
  }
  // Where identical code folding put several copies at one address, the line table describes only one of them.
  const OutOfLineCopy *copies = r->catalog->copies.items;
  bool owns_code = copy == &copies[copies[copy->leader].owner] && r->binary->code.decode;
  // The ranges of frame 0 come first, and cover all of the copy's code.
  for (size_t i = 0; ok && owns_code && i < tree->ranges.count && !tree->ranges.items[i].owner; i++)
    ok = read_range(r, tree, lines, tree->ranges.items[i]);
  return ok || fail_memory(error);
}

// Reads every out-of-line copy. The functions get the origins of those copies first, since add_occurrence compares a
// callee's module with its caller's, and may meet the callee before its copy is read.
static bool read_copies(CallReader *r, Error *error) {
  const Catalog *catalog = r->catalog;
  for (CatalogId id = NO_FUNCTION; id < catalog->functions.count; id++)
    r->callees[id].smallest_caller_bytes = UINT32_MAX;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    CalleeInfo *callee = &r->callees[copy->function];
    callee->origin = copy->subprogram->origin;
    callee->binary = catalog->binaries.items[copy->binary];
  }
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    if (!r->binary || r->binary != catalog->binaries.items[copy->binary]) {
      r->binary = catalog->binaries.items[copy->binary];
      LinkFacts facts;
      if (!binary_link_facts(r->binary, &facts))
        return fail_memory(error);
      r->names_by_file = can_name_statics_by_file(facts);
      r->has_lto[copy->binary] |= facts.lto;
    }
    if (!read_copy(r, copy, error))
      return false;
  }
  return true;
}

// Disassembles the copies in the order in which read_copies reads them, which then finds nearly half of its work done.
static bool decode_ahead(void *argument) {
  const Catalog *catalog = ((const CallReader *)argument)->catalog;
  CodeCursor cursor;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &catalog->copies.items[i];
    code_seek(&catalog->binaries.items[copy->binary]->code, copy->subprogram->start, &cursor);
  }
  return true;
}

static bool read_copies_on_two_threads(CallReader *r, Error *error) {
  Task decoder;
  task_start(&decoder, decode_ahead, r, r->catalog->copies.count >= MIN_COPIES_FOR_THREAD);
  bool ok = read_copies(r, error);
  return task_finish(&decoder) && ok;
}

// Adds what the pseudo-probes show. Probes need no DWARF, and remain even where an inlinee's code was optimised away.
static bool read_probes(CallReader *r) {
  const Catalog *catalog = r->catalog;
  const CatalogFrame *frames = catalog->probe_frames.items;
  for (CatalogFrameId id = 1; id < catalog->probe_frames.count; id++)
    r->callees[frames[id].function].is_inlined |= frames[id].parent != NO_FRAME;
  for (size_t i = 0; r->calls->probe_based && i < catalog->calls.count; i++) {
    const CatalogCallProbe *probe = &catalog->calls.items[i];
    SourceCall *site =
        add_call(r->calls, catalog_function(catalog, frames[probe->frame].function)->guid, probe->index, 0);
    if (!site)
      return false;
    site->is_indirect |= probe->is_indirect;
  }
  return true;
}

// Copies one function's facts into `info`, with strings of its own, so that the result can outlive the binaries.
static bool describe_name(CallReader *r, NameInfo *info, CatalogId id) {
  const CatalogFunction *function = catalog_function(r->catalog, id);
  const CalleeInfo *callee = &r->callees[id];
  const ModuleDefinition *primary = definitions_primary(&r->calls->definitions, id);
  const char *naming_file = catalog_function_is_local(function) ? callee->naming_file : NULL;
  const char *unit = callee->origin ? callee->origin->file : NULL;
  bool is_described = function->has_descriptor || callee->origin || (primary && primary->module);
  Text path = {0};
  bool ok = !callee->origin || debug_info_source_path(&callee->binary->debug_info, callee->origin, &path);
  *info = (NameInfo){function->guid, id, .lacks_lines = function->has_symbol && !function->has_subprogram};
  info->function = (SourceFunction){
      .file = path.items,
      .unit = unit ? strdup(unit) : NULL,
      .naming_file = naming_file ? strdup(naming_file) : NULL,
      .bytes = function->symbol_bytes,
      .direct_calls = callee->direct_calls,
      .smallest_caller_bytes = callee->smallest_caller_bytes,
      .is_inlined = callee->is_inlined,
      .calls_itself = callee->calls_itself,
      .is_local = catalog_function_is_local(function),
      .is_weak = function->is_weak,
      .is_opaque = r->calls->has_lines && !is_described && !function->has_subprogram,
      .has_lto = primary && r->has_lto[primary->binary],
  };
  return ok && (!unit || info->function.unit) && (!naming_file || info->function.naming_file);
}

static bool fill(SourceCalls *calls, const BinaryMatch *match, bool probe_based, Error *error) {
  CallReader r = {.calls = calls, .catalog = &match->catalog};
  calls->probe_based = probe_based;
  calls->has_lines = match->catalog.copies.count;
  calls->name_limit = match->name_limit;
  calls->names = new_array(NameInfo, match->name_limit);
  r.callees = new_array(CalleeInfo, match->catalog.functions.count);
  r.has_lto = new_array(bool, match->catalog.binaries.count);
  bool ok = ((calls->names && r.callees && r.has_lto) || fail_memory(error)) && read_copies_on_two_threads(&r, error) &&
            definitions_build(&calls->definitions, &match->catalog, error) && (read_probes(&r) || fail_memory(error));
  for (NameId name = 1; ok && name < calls->name_limit; name++)
    if (match->function_of[name])
      ok = describe_name(&r, &calls->names[name], match->function_of[name]) || fail_memory(error);
  free(r.callees);
  free(r.has_lto);
  vec_free(&r.frames);
  return ok;
}

SourceCalls *source_calls_build(Binaries binaries, Profile *profile, Error *error) {
  SourceCalls *calls = calloc(1, sizeof *calls);
  BinaryMatch match = {0};
  bool ok = (calls || fail_memory(error)) && match_build(&match, binaries, profile, false, error) &&
            fill(calls, &match, profile->probe_based, error);
  match_free(&match);
  if (ok)
    return calls;
  source_calls_free(calls);
  return NULL;
}

void source_calls_free(SourceCalls *calls) {
  if (!calls)
    return;
  for (size_t i = 0; calls->names && i < calls->name_limit; i++) {
    free(calls->names[i].function.naming_file);
    free(calls->names[i].function.file);
    free(calls->names[i].function.unit);
  }
  definitions_free(&calls->definitions);
  free(calls->names);
  vec_free(&calls->list);
  index_free(&calls->by_location);
  free(calls);
}

// Names that were added to the profile after the table was built get the empty entry 0.
static const NameInfo *info_of(const SourceCalls *calls, NameId name) {
  return &calls->names[name < calls->name_limit ? name : NO_NAME];
}

bool source_calls_line(const SourceCalls *calls, NameId caller, Site site, uint32_t *out) {
  const SourceCall *call = find_call(calls, info_of(calls, caller)->guid, site_line(site), 0);
  *out = call ? call->line : 0;
  return call && call->has_line;
}

bool source_calls_has_lines(const SourceCalls *calls, NameId function) {
  return calls->has_lines && !info_of(calls, function)->lacks_lines;
}

// Adds a line unless it is listed already.
static void add_likely_line(LikelyLines *lines, uint32_t line) {
  lines->items[lines->count] = line;
  size_t at = 0;
  while (lines->items[at] != line)
    at++;
  lines->count += at == lines->count;
}

static void remove_likely_line(LikelyLines *lines, uint32_t line) {
  for (size_t at = 0; at < lines->count; at++)
    if (lines->items[at] == line)
      lines->items[at] = lines->items[--lines->count];
}

// Call probes are numbered nearly in source order, so a call lies between the lines of its neighbours by index.
LikelyLines source_calls_likely_lines(const SourceCalls *calls, NameId caller, Site site, NameId callee) {
  uint64_t from = info_of(calls, caller)->guid, to = info_of(calls, callee)->guid;
  uint32_t probe = site_line(site), first = probe > NEARBY_PROBES ? probe - NEARBY_PROBES : 0;
  const SourceCall *before = NULL, *after = NULL;
  for (uint32_t location = first; !after && location <= probe + NEARBY_PROBES; location++) {
    const SourceCall *call = find_call(calls, from, location, 0);
    if (call && call->has_line)
      *(location < probe ? &before : &after) = call;
  }
  LikelyLines lines = {0};
  for (uint32_t i = 0; from && i < LINES_NEAR_A_CALL; i++) {
    add_likely_line(&lines, ((before ? before->line : 0) + i) & LINE_OFFSET_MASK);
    if (after && after->line >= i)
      add_likely_line(&lines, after->line - i);
  }
  for (uint32_t location = first; to && location <= probe + NEARBY_PROBES; location++)
    if (find_call(calls, from, location, to))
      remove_likely_line(&lines, find_call(calls, from, location, 0)->line);
  return lines;
}

CallKind source_calls_kind(const SourceCalls *calls, NameId caller, Site site, NameId callee) {
  uint64_t from = info_of(calls, caller)->guid, to = info_of(calls, callee)->guid;
  const SourceCall *call = find_call(calls, from, site_line(site), 0);
  if (!call)
    return CALL_UNKNOWN;
  // One line can hold both a direct and an indirect call, so a call that names this callee decides.
  bool is_called_by_name = !calls->probe_based && to && find_call(calls, from, site_line(site), to);
  return call->is_indirect && !is_called_by_name ? CALL_INDIRECT : CALL_DIRECT;
}

CalleeReach source_calls_reach(const SourceCalls *calls, NameId root, NameId callee) {
  return definitions_reach(&calls->definitions, info_of(calls, root)->id, info_of(calls, callee)->id);
}

const SourceFunction *source_calls_function(const SourceCalls *calls, NameId function) {
  const NameInfo *facts = info_of(calls, function);
  return facts->guid ? &facts->function : NULL;
}
