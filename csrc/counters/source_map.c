// Finds the source line and the inline stack of each instruction from the DWARF, because samples give addresses,
// whereas a line-based profile must give clang its counts by source line. llvm-profgen asks a symbolizer about one
// address at a time. Here a whole symbol range (the code from one symbol to the next) is looked up when a sample first
// reaches it: its subprogram's tree of inlined calls is interned as scopes once, and each instruction gets a scope and
// a line. A scope is a function together with the chain of functions that it is inlined into.
#include "counters/source_map.h"

#include "dwarf/discriminator.h"

// Consecutive instructions that one DWARF subprogram describes.
typedef struct {
  const Subprogram *subprogram; // NULL if there is none.
  uint32_t unit;
  const Instruction *first;
  size_t count;
} InstructionRun;

// The scope for the instructions of one frame in a subprogram's tree of inlined calls.
typedef struct {
  Site site; // For a hidden frame: the call site that stands for all its instructions.
  InlineScopeId scope;
  bool is_hidden; // The frame, or one that it is inlined into, has no name.
} FrameScope;

bool source_map_open(SourceMap *map, const ProfiledBinary *profiled, const GenerationSettings *settings,
                     Profile *profile) {
  *map = (SourceMap){.profiled = profiled, .binary = profiled->binary, .settings = settings, .profile = profile};
  map->first_locations = new_array(SourceLocationId, profiled->binary->code.ranges.count);
  return map->first_locations && vec_push(&map->scopes, (InlineScope){0}) && vec_push(&map->list, (SourceLocation){0});
}

void source_map_free(SourceMap *map) {
  vec_free(&map->scopes);
  index_free(&map->scope_index);
  vec_free(&map->list);
  map_free(&map->by_address);
  free(map->first_locations);
  map->first_locations = NULL;
}

// Returns 0 when memory runs out, or if the name is NO_NAME because interning it ran out of memory.
static InlineScopeId intern_scope(SourceMap *map, InlineScope scope) {
  uint64_t hash = hash_pair(scope.site, map_key(scope.parent, scope.name));
  for (IndexProbe probe = index_probe(&map->scope_index, hash); index_next(&probe);) {
    const InlineScope *known = &map->scopes.items[probe.id];
    if (known->site == scope.site && known->parent == scope.parent && known->name == scope.name)
      return probe.id;
  }
  InlineScopeId id = (InlineScopeId)map->scopes.count;
  return scope.name && vec_push(&map->scopes, scope) && index_add(&map->scope_index, hash, id) ? id : 0;
}

// Finds the scope of each frame in a tree, whose root takes its name and first line from `top`. As in LLVM, a frame
// with no name, and everything inlined into it, counts as the line that calls it.
static bool intern_frames(SourceMap *map, const InlineTree *tree, const AbstractOrigin *top, FrameScope *scopes) {
  // The root's call sites are offsets from its own first line, and `shift` makes them offsets from that of `top`.
  uint32_t shift = tree->frames.items[0].origin->first_line - top->first_line;
  for (size_t i = 0; i < tree->frames.count; i++) {
    const InlineFrame *frame = &tree->frames.items[i];
    FrameScope outer = i ? scopes[frame->parent] : (FrameScope){0};
    const AbstractOrigin *origin = i ? frame->origin : top;
    uint32_t line = i && !frame->parent ? (frame->line + shift) & LINE_OFFSET_MASK : frame->line;
    Site site = site_make(line, frame->discriminator);
    if (outer.is_hidden || !origin->name) {
      scopes[i] = outer.is_hidden ? outer : (FrameScope){site, outer.scope, true};
      continue;
    }
    NameId name = names_intern_clipped(&map->profile->names, canonical_name(span_of(origin->name)));
    if (!(scopes[i].scope = intern_scope(map, (InlineScope){site, outer.scope, name})))
      return false;
  }
  return true;
}

// Returns the source function that a run belongs to, or NULL after a failure. The DWARF shows an outlined region as a
// function with no first line, so if llvm-profgen's results are being corrected (`mends`), the function that the region
// came from is returned.
static const AbstractOrigin *source_function(const SourceMap *map, InstructionRun run, Error *error) {
  uint64_t start = map->settings->mends ? profiled_split_from(map->profiled, run.first->address) : 0;
  const Subprogram *owner = NULL;
  if (start && !debug_info_subprogram_at(&map->binary->debug_info, start, &owner, error))
    return NULL;
  return (owner ? owner : run.subprogram)->origin;
}

static bool locate_run(SourceMap *map, InstructionRun run, SourceLocation *out, Error *error) {
  DebugInfo *info = &map->binary->debug_info;
  const InlineTree *tree = debug_info_tree(info, run.subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(info, run.unit, error) : NULL;
  const AbstractOrigin *top = lines ? source_function(map, run, error) : NULL;
  if (!top)
    return false;
  FrameScope *scopes = new_array(FrameScope, tree->frames.count);
  uint32_t *frames = new_array(uint32_t, run.count);
  bool ok = scopes && frames && intern_frames(map, tree, top, scopes);
  if (ok)
    binary_inline_frames(tree, run.first, run.count, frames);
  for (size_t i = 0; ok && i < run.count; i++) {
    LineRow row = line_table_find(lines, run.first[i].address);
    const AbstractOrigin *origin = frames[i] ? tree->frames.items[frames[i]].origin : top;
    Site site = site_make((row.line - origin->first_line) & LINE_OFFSET_MASK, row.discriminator);
    out[i].site = scopes[frames[i]].is_hidden ? scopes[frames[i]].site : site;
    out[i].scope = scopes[frames[i]].scope;
  }
  free(scopes);
  free(frames);
  return ok || fail_memory(error);
}

// Locates all the instructions of a symbol range, one run at a time. The loop takes one step past the last instruction,
// to end the last run.
static bool locate_range(SourceMap *map, const Instructions *instructions, SourceLocation *out, Error *error) {
  DebugInfo *info = &map->binary->debug_info;
  InstructionRun run = {0};
  for (size_t i = 0; i <= instructions->count; i++, run.count++) {
    InstructionRun next = {.first = &instructions->items[i]};
    if (i < instructions->count) {
      out[i] = (SourceLocation){.bytes = next.first->size};
      next.unit = debug_info_unit_at(info, next.first->address);
      if (!debug_info_subprogram_in(info, next.unit, next.first->address, &next.subprogram, error))
        return false;
    }
    if (next.subprogram == run.subprogram)
      continue;
    if (run.subprogram && !locate_run(map, run, out + i - run.count, error))
      return false;
    run = next;
  }
  return true;
}

SourceLocationId source_map_at_cursor(SourceMap *map, const CodeCursor *cursor, Error *error) {
  SourceLocationId *first = &map->first_locations[cursor->range];
  const Instructions *instructions = cursor->instructions;
  if (!*first) {
    if (!(vec_reserve(&map->list, instructions->count) || fail_memory(error)) ||
        !locate_range(map, instructions, map->list.items + map->list.count, error))
      return 0;
    *first = (SourceLocationId)map->list.count;
    map->list.count += instructions->count;
  }
  return *first + (SourceLocationId)(cursor->at - instructions->items);
}

SourceLocationId source_map_at(SourceMap *map, uint64_t address, Error *error) {
  SourceLocationId location = (SourceLocationId)map_get(&map->by_address, address);
  CodeCursor cursor;
  // Callers pass the address of an instruction, so code_find fails only if decoding runs out of memory.
  if (location || !(code_find(&map->binary->code, address, &cursor) || fail_memory(error)))
    return location;
  location = source_map_at_cursor(map, &cursor, error);
  return !location || map_put(&map->by_address, address, location) || fail_memory(error) ? location : 0;
}

Site source_map_base_site(const SourceMap *map, Site site) {
  bool is_flow_sensitive = map->binary->symbols.has_fs_discriminators;
  return is_flow_sensitive ? site : site_make(site_line(site), discriminator_base(site_discriminator(site)));
}

uint32_t source_map_duplication_factor(const SourceMap *map, Site site) {
  return map->binary->symbols.has_fs_discriminators ? 1 : discriminator_duplication_factor(site_discriminator(site));
}

bool source_map_add_inliners(const SourceMap *map, InlineScopeId scope, CallerFrames *out) {
  const InlineScope *scopes = map->scopes.items;
  for (; scopes[scope].parent; scope = scopes[scope].parent)
    if (!vec_push(out, (CallerFrame){source_map_base_site(map, scopes[scope].site), scopes[scopes[scope].parent].name}))
      return false;
  return true;
}
