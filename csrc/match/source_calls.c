#include "match/source_calls.h"

#include "base/map.h"
#include "binary/link_kind.h"
#include "dwarf/discriminator.h"
#include "dwarf/source_files.h"

// How far to look for the neighbours of a call probe.
enum { NEARBY_PROBES = 64 };

// With `callee` 0 it stands for the whole site. Otherwise it says that the site calls that function directly.
typedef struct {
  uint64_t caller, callee; // GUIDs.
  uint32_t place;          // A probe's index, or a line offset.
  uint32_t line;
  bool has_line, is_indirect;
} SourceCall;

typedef struct {
  const char *naming_file;
  const AbstractOrigin *origin; // Of its out-of-line copy, or else of an inlined one.
  Binary *binary;               // The one that `origin` is in.
  uint32_t direct_calls, smallest_caller_bytes;
  bool is_inlined, calls_itself;
} Callee;

typedef struct {
  uint64_t guid;
  char *naming_file;
  SourceFunction function;
  bool lacks_lines;
} NameFacts;

struct SourceCalls {
  VEC(SourceCall) list;
  Index by_place; // Positions plus 1.
  Definitions definitions;
  NameFacts *names;
  size_t name_limit;
  bool probe_based, has_lines;
};

typedef struct {
  SourceCalls *calls;
  const Catalog *catalog;
  Callee *callees; // By FunctionId.
  Binary *binary;  // The one being read.
  bool names_by_file;
  bool *has_lto;        // By binary.
  VEC(uint32_t) frames; // Of the instructions in hand.
} Reader;

static uint64_t hash_call(uint64_t caller, uint32_t place, uint64_t callee) {
  return hash_pair(hash_pair(caller, place), callee);
}

static SourceCall *find_call(const SourceCalls *calls, uint64_t caller, uint32_t place, uint64_t callee) {
  for (IndexProbe probe = index_probe(&calls->by_place, hash_call(caller, place, callee)); index_next(&probe);) {
    SourceCall *call = &calls->list.items[probe.id - 1];
    if (call->caller == caller && call->place == place && call->callee == callee)
      return call;
  }
  return NULL;
}

// NULL when memory runs out.
static SourceCall *add_call(SourceCalls *calls, uint64_t caller, uint32_t place, uint64_t callee) {
  SourceCall *known = find_call(calls, caller, place, callee);
  if (known)
    return known;
  bool ok = vec_push(&calls->list, (SourceCall){caller, callee, .place = place}) &&
            index_add(&calls->by_place, hash_call(caller, place, callee), (uint32_t)calls->list.count);
  return ok ? &vec_last(&calls->list) : NULL;
}

// A call in one copy of its caller, inlined or not.
typedef struct {
  const InlineFrame *caller;
  uint32_t line, discriminator;
  uint64_t callee; // 0 if unknown.
  bool is_indirect;
} Sighting;

static bool note_call(Reader *r, Sighting seen) {
  bool is_probe = discriminator_is_probe(seen.discriminator);
  const AbstractOrigin *caller = seen.caller->origin;
  if (!caller->name || (r->calls->probe_based && !is_probe))
    return true;
  uint32_t place = r->calls->probe_based ? discriminator_probe_index(seen.discriminator) : seen.line;
  SourceCall *site = add_call(r->calls, caller->plain_guid, place, 0);
  if (!site)
    return false;
  site->line = site->has_line ? site->line : seen.line;
  site->has_line = true;
  site->is_indirect |= r->calls->probe_based ? discriminator_is_indirect_call(seen.discriminator) : seen.is_indirect;
  if (!seen.callee || find_call(r->calls, caller->plain_guid, place, seen.callee))
    return true;
  Callee *callee = &r->callees[catalog_find(r->catalog, seen.callee)];
  callee->direct_calls++;
  callee->calls_itself |= seen.callee == caller->plain_guid;
  if (callee->origin && callee->origin->module == caller->module)
    callee->smallest_caller_bytes = (uint32_t)count_min(callee->smallest_caller_bytes, seen.caller->bytes);
  return add_call(r->calls, caller->plain_guid, place, seen.callee) != NULL;
}

static void note_origin(Reader *r, const AbstractOrigin *origin, bool is_inlined) {
  Callee *callee = &r->callees[catalog_find(r->catalog, origin->plain_guid)];
  callee->is_inlined |= is_inlined;
  if (!callee->origin) {
    callee->origin = origin;
    callee->binary = r->binary;
  }
  if (r->names_by_file && !callee->naming_file)
    callee->naming_file = origin->file;
}

static uint64_t function_starting_at(const Binary *binary, uint64_t address) {
  const ElfSymbol *symbol = symbols_function_at(&binary->symbols, address);
  return symbol && symbol->address == address
             ? guid_of(symbol->name, span_length(source_name_of_symbol(span_of(symbol->name))))
             : 0;
}

// A jump is a call if it leads to a function's start, or through a pointer from a call's probe.
static bool note_instruction(Reader *r, const Instruction *instruction, const InlineFrame *caller,
                             const LineTable *lines) {
  if (instruction->flow == FLOW_STRAIGHT || instruction->flow == FLOW_RETURN)
    return true;
  uint64_t callee = instruction->is_direct ? function_starting_at(r->binary, instruction_target(instruction)) : 0;
  if (instruction->flow != FLOW_CALL && !callee && !r->calls->probe_based)
    return true;
  LineRow row = line_table_find(lines, instruction->address);
  uint32_t line = (row.line - caller->origin->first_line) & LINE_OFFSET_MASK;
  return !row.line || note_call(r, (Sighting){caller, line, row.discriminator, callee, !instruction->is_direct});
}

static bool read_range(Reader *r, const InlineTree *tree, const LineTable *lines, AddressRange range) {
  CodeCursor cursor;
  while (code_seek(&r->binary->code, range.start, &cursor) && cursor.at->address < range.end) {
    size_t left = cursor.instructions->count - (size_t)(cursor.at - cursor.instructions->items);
    size_t count = count_up_to(&cursor.at->address, left, sizeof *cursor.at, range.end - 1);
    if (!vec_reserve(&r->frames, count))
      return false;
    binary_inline_frames(tree, cursor.at, count, r->frames.items);
    for (size_t i = 0; i < count; i++)
      if (!note_instruction(r, &cursor.at[i], &tree->frames.items[r->frames.items[i]], lines))
        return false;
    range.start = cursor.at[count - 1].address + 1;
  }
  return !r->binary->code.out_of_memory;
}

static bool read_copy(Reader *r, const Copy *copy, Error *error) {
  const InlineTree *tree = debug_info_tree(&r->binary->debug_info, copy->subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(&r->binary->debug_info, copy->unit, error) : NULL;
  if (!lines)
    return false;
  const InlineFrame *frames = tree->frames.items;
  bool ok = true;
  for (size_t i = 0; ok && i < tree->frames.count; i++) {
    note_origin(r, frames[i].origin, i > 0);
    uint32_t module = frames[i].origin->module, host = frames[0].origin->module;
    r->has_lto[copy->binary] |= module && host && module != host;
    ok = !i || note_call(r, (Sighting){&frames[frames[i].parent], frames[i].line, frames[i].discriminator,
                                       frames[i].origin->plain_guid, false});
  }
  // The rows at an address that folded copies share belong to one of them.
  const Copy *copies = r->catalog->copies.items;
  bool owns_code = copy == &copies[copies[copy->leader].owner] && r->binary->code.decode;
  for (size_t i = 0; ok && owns_code && i < tree->ranges.count && !tree->ranges.items[i].owner; i++)
    ok = read_range(r, tree, lines, tree->ranges.items[i]);
  return ok || fail_memory(error);
}

static bool read_copies(Reader *r, Error *error) {
  const Catalog *catalog = r->catalog;
  for (FunctionId id = 0; id < catalog->functions.count; id++)
    r->callees[id].smallest_caller_bytes = UINT32_MAX;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const Copy *copy = &catalog->copies.items[i];
    Callee *callee = &r->callees[copy->function];
    callee->origin = copy->subprogram->origin;
    callee->binary = catalog->binaries.items[copy->binary];
  }
  for (size_t i = 0; i < catalog->copies.count; i++) {
    const Copy *copy = &catalog->copies.items[i];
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

// Probes outlast the code of a callee that was optimised away, and need no DWARF.
static bool read_probes(Reader *r) {
  const Catalog *catalog = r->catalog;
  const Frame *frames = catalog->probe_frames.items;
  for (FrameId id = 1; id < catalog->probe_frames.count; id++)
    r->callees[frames[id].function].is_inlined |= frames[id].parent != NO_FRAME;
  for (size_t i = 0; r->calls->probe_based && i < catalog->calls.count; i++) {
    const CallProbe *probe = &catalog->calls.items[i];
    SourceCall *site = add_call(r->calls, function_at(catalog, frames[probe->frame].function)->guid, probe->index, 0);
    if (!site)
      return false;
    site->is_indirect |= probe->is_indirect;
  }
  return true;
}

static bool name_files(const Callee *callee, SourceFunction *out) {
  if (!callee->origin)
    return true;
  Text path = {0};
  bool ok = debug_info_source_path(&callee->binary->debug_info, callee->origin, &path);
  out->file = path.items;
  out->unit = callee->origin->file ? strdup(callee->origin->file) : NULL;
  return ok && (out->unit || !callee->origin->file);
}

static bool describe_name(Reader *r, NameId name, FunctionId id) {
  const Function *function = function_at(r->catalog, id);
  const Callee *callee = &r->callees[id];
  const Definition *home = definitions_home(&r->calls->definitions, name);
  const char *file = function_is_local(function) ? callee->naming_file : NULL;
  bool is_described = function->has_descriptor || callee->origin || (home && home->module);
  NameFacts *facts = &r->calls->names[name];
  *facts = (NameFacts){
      .guid = function->guid,
      .naming_file = file ? strdup(file) : NULL,
      .lacks_lines = function->has_symbol && !function->has_subprogram,
  };
  facts->function = (SourceFunction){
      .bytes = function->symbol_bytes,
      .direct_calls = callee->direct_calls,
      .smallest_caller_bytes = callee->smallest_caller_bytes,
      .is_inlined = callee->is_inlined,
      .calls_itself = callee->calls_itself,
      .is_local = function_is_local(function),
      .is_weak = function->is_weak,
      .is_opaque = r->calls->has_lines && !is_described && !function->has_subprogram,
      .has_lto = home && r->has_lto[home->binary],
  };
  return (!file || facts->naming_file) && name_files(callee, &facts->function);
}

static bool describe_names(Reader *r, const BinaryMatch *match) {
  for (NameId name = 1; name < r->calls->name_limit; name++)
    if (match->function_of[name] && !describe_name(r, name, match->function_of[name]))
      return false;
  return true;
}

static bool fill(SourceCalls *calls, const BinaryMatch *match, Error *error) {
  Reader r = {.calls = calls, .catalog = &match->catalog};
  calls->has_lines = match->catalog.copies.count;
  r.callees = new_array(Callee, match->catalog.functions.count);
  r.has_lto = new_array(bool, match->catalog.binaries.count);
  bool ok = ((r.callees && r.has_lto) || fail_memory(error)) && read_copies(&r, error) &&
            definitions_build(&calls->definitions, match, calls->name_limit, error) &&
            ((read_probes(&r) && describe_names(&r, match)) || fail_memory(error));
  free(r.callees);
  free(r.has_lto);
  vec_free(&r.frames);
  return ok;
}

SourceCalls *source_calls_build(Binaries binaries, Profile *profile, Error *error) {
  SourceCalls *calls = calloc(1, sizeof *calls);
  if (!calls) {
    (void)fail_memory(error);
    return NULL;
  }
  calls->probe_based = profile->probe_based;
  calls->name_limit = names_limit(&profile->names);
  calls->names = new_array(NameFacts, calls->name_limit);
  BinaryMatch match = {0};
  bool ok = (calls->names || fail_memory(error)) && match_build(&match, binaries, profile, false, error) &&
            fill(calls, &match, error);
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
    free(calls->names[i].naming_file);
    free(calls->names[i].function.file);
    free(calls->names[i].function.unit);
  }
  definitions_free(&calls->definitions);
  free(calls->names);
  vec_free(&calls->list);
  index_free(&calls->by_place);
  free(calls);
}

// Entry 0 is empty, and stands for the names that were added to the profile later.
static const NameFacts *facts_of(const SourceCalls *calls, NameId name) {
  return &calls->names[name < calls->name_limit ? name : NO_NAME];
}

bool source_calls_line(const SourceCalls *calls, NameId caller, Site site, uint32_t *out) {
  const SourceCall *call = find_call(calls, facts_of(calls, caller)->guid, site_line(site), 0);
  *out = call ? call->line : 0;
  return call && call->has_line;
}

bool source_calls_has_lines(const SourceCalls *calls, NameId function) {
  return calls->has_lines && !facts_of(calls, function)->lacks_lines;
}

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

// Call probes are numbered nearly in the order of the source.
LikelyLines source_calls_likely_lines(const SourceCalls *calls, NameId caller, Site site, NameId callee) {
  uint64_t from = facts_of(calls, caller)->guid, to = facts_of(calls, callee)->guid;
  uint32_t probe = site_line(site), first = probe > NEARBY_PROBES ? probe - NEARBY_PROBES : 0;
  const SourceCall *before = NULL, *after = NULL;
  for (uint32_t place = first; !after && place <= probe + NEARBY_PROBES; place++) {
    const SourceCall *call = find_call(calls, from, place, 0);
    if (call && call->has_line)
      *(place < probe ? &before : &after) = call;
  }
  LikelyLines lines = {0};
  for (uint32_t i = 0; from && i < LINES_NEAR_A_CALL; i++) {
    add_likely_line(&lines, ((before ? before->line : 0) + i) & LINE_OFFSET_MASK);
    if (after && after->line >= i)
      add_likely_line(&lines, after->line - i);
  }
  for (uint32_t place = first; to && place <= probe + NEARBY_PROBES; place++)
    if (find_call(calls, from, place, to))
      remove_likely_line(&lines, find_call(calls, from, place, 0)->line);
  return lines;
}

CallKind source_calls_kind(const SourceCalls *calls, NameId caller, Site site, NameId callee) {
  uint64_t from = facts_of(calls, caller)->guid, to = facts_of(calls, callee)->guid;
  const SourceCall *call = find_call(calls, from, site_line(site), 0);
  if (!call)
    return CALL_UNKNOWN;
  // A line can hold calls of both kinds.
  bool is_named = !calls->probe_based && to && find_call(calls, from, site_line(site), to);
  return call->is_indirect && !is_named ? CALL_INDIRECT : CALL_DIRECT;
}

CalleeReach source_calls_reach(const SourceCalls *calls, NameId root, NameId callee) {
  return definitions_reach(&calls->definitions, root, callee);
}

const SourceFunction *source_calls_function(const SourceCalls *calls, NameId function) {
  const NameFacts *facts = facts_of(calls, function);
  return facts->guid ? &facts->function : NULL;
}

const char *source_calls_naming_file(const SourceCalls *calls, NameId function) {
  return facts_of(calls, function)->naming_file;
}
