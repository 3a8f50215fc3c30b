#include "counters/source_map.h"

#include "dwarf/discriminator.h"
#include "profile/profile.h"

// Instructions in a row that one subprogram describes.
typedef struct {
  const Subprogram *subprogram; // NULL for none.
  uint32_t unit;
  const Instruction *first;
  size_t count;
} Run;

typedef struct {
  Site site; // If it is hidden.
  InlineScopeId scope;
  bool is_hidden;
} FramePlace;

bool spots_open(SourceMap *source_map, const ProfiledBinary *profiled, const GenerationSettings *settings,
                Profile *profile) {
  *source_map = (SourceMap){.profiled = profiled, .binary = profiled->binary, .settings = settings, .profile = profile};
  source_map->first_spots = new_array(SourceLocationId, profiled->binary->code.ranges.count);
  return source_map->first_spots && vec_push(&source_map->scopes, (InlineScope){0}) &&
         vec_push(&source_map->list, (SourceLocation){0});
}

void spots_free(SourceMap *source_map) {
  vec_free(&source_map->scopes);
  index_free(&source_map->by_place);
  vec_free(&source_map->list);
  map_free(&source_map->by_address);
  free(source_map->first_spots);
  source_map->first_spots = NULL;
}

static InlineScopeId intern_scope(SourceMap *source_map, InlineScope scope) {
  uint64_t hash = hash_pair(scope.site, map_key(scope.parent, scope.name));
  for (IndexProbe probe = index_probe(&source_map->by_place, hash); index_next(&probe);) {
    const InlineScope *known = &source_map->scopes.items[probe.id];
    if (known->site == scope.site && known->parent == scope.parent && known->name == scope.name)
      return probe.id;
  }
  InlineScopeId id = (InlineScopeId)source_map->scopes.count;
  return scope.name && vec_push(&source_map->scopes, scope) && index_add(&source_map->by_place, hash, id) ? id : 0;
}

// As in LLVM, a frame with no name and all inside it count as the line that calls it.
static bool place_frames(SourceMap *source_map, const InlineTree *tree, const AbstractOrigin *top, FramePlace *places) {
  uint32_t shift = tree->frames.items[0].origin->first_line - top->first_line;
  for (size_t i = 0; i < tree->frames.count; i++) {
    const InlineFrame *frame = &tree->frames.items[i];
    FramePlace outer = i ? places[frame->parent] : (FramePlace){0};
    const AbstractOrigin *origin = i ? frame->origin : top;
    uint32_t line = i && !frame->parent ? (frame->line + shift) & LINE_OFFSET_MASK : frame->line;
    Site site = site_make(line, frame->discriminator);
    if (outer.is_hidden || !origin->name) {
      places[i] = outer.is_hidden ? outer : (FramePlace){site, outer.scope, true};
      continue;
    }
    NameId name = names_intern_clipped(&source_map->profile->names, canonical_name(span_of(origin->name)));
    if (!(places[i].scope = intern_scope(source_map, (InlineScope){site, outer.scope, name})))
      return false;
  }
  return true;
}

// The DWARF has an outlined region as a function with no first line. It takes the name and the first line of the
// function that it came from. NULL after a failure.
static const AbstractOrigin *source_of(const SourceMap *source_map, Run run, Error *error) {
  uint64_t start = source_map->settings->mends ? profiled_split_from(source_map->profiled, run.first->address) : 0;
  const Subprogram *owner = NULL;
  if (start && !debug_info_subprogram_at(&source_map->binary->debug_info, start, &owner, error))
    return NULL;
  return (owner ? owner : run.subprogram)->origin;
}

static bool describe_run(SourceMap *source_map, Run run, SourceLocation *out, Error *error) {
  DebugInfo *info = &source_map->binary->debug_info;
  const InlineTree *tree = debug_info_tree(info, run.subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(info, run.unit, error) : NULL;
  const AbstractOrigin *top = lines ? source_of(source_map, run, error) : NULL;
  if (!top)
    return false;
  FramePlace *places = new_array(FramePlace, tree->frames.count);
  uint32_t *frames = new_array(uint32_t, run.count);
  bool ok = places && frames && place_frames(source_map, tree, top, places);
  if (ok)
    binary_inline_frames(tree, run.first, run.count, frames);
  for (size_t i = 0; ok && i < run.count; i++) {
    LineRow row = line_table_find(lines, run.first[i].address);
    uint32_t line =
        (row.line - (frames[i] ? tree->frames.items[frames[i]].origin : top)->first_line) & LINE_OFFSET_MASK;
    FramePlace place = places[frames[i]];
    out[i].site = place.is_hidden ? place.site : site_make(line, row.discriminator);
    out[i].scope = place.scope;
  }
  free(places);
  free(frames);
  return ok || fail_memory(error);
}

static bool start_run(DebugInfo *info, const Instruction *first, Run *out, Error *error) {
  *out = (Run){.unit = debug_info_unit_at(info, first->address), .first = first};
  return debug_info_subprogram_in(info, out->unit, first->address, &out->subprogram, error);
}

static bool describe_stretch(SourceMap *source_map, const Instructions *instructions, SourceLocation *out,
                             Error *error) {
  Run run = {0};
  for (size_t i = 0; i <= instructions->count; i++, run.count++) {
    Run next = {0};
    if (i < instructions->count) {
      out[i] = (SourceLocation){.bytes = instructions->items[i].size};
      if (!start_run(&source_map->binary->debug_info, &instructions->items[i], &next, error))
        return false;
    }
    if (next.subprogram == run.subprogram)
      continue;
    if (run.subprogram && !describe_run(source_map, run, out + i - run.count, error))
      return false;
    run = next;
  }
  return true;
}

SourceLocationId source_map_at_cursor(SourceMap *source_map, const CodeCursor *cursor, Error *error) {
  SourceLocationId *first = &source_map->first_spots[cursor->range];
  const Instructions *instructions = cursor->instructions;
  if (!*first) {
    if (!(vec_reserve(&source_map->list, instructions->count) || fail_memory(error)) ||
        !describe_stretch(source_map, instructions, source_map->list.items + source_map->list.count, error))
      return 0;
    *first = (SourceLocationId)source_map->list.count;
    source_map->list.count += instructions->count;
  }
  return *first + (SourceLocationId)(cursor->at - instructions->items);
}

SourceLocationId source_map_at(SourceMap *source_map, uint64_t address, Error *error) {
  SourceLocationId location = (SourceLocationId)map_get(&source_map->by_address, address);
  CodeCursor cursor;
  if (location || !(code_find(&source_map->binary->code, address, &cursor) || fail_memory(error)))
    return location;
  location = source_map_at_cursor(source_map, &cursor, error);
  return !location || map_put(&source_map->by_address, address, location) || fail_memory(error) ? location : 0;
}

Site source_map_base_site(const SourceMap *source_map, Site site) {
  return source_map->binary->symbols.marks_fs_discriminators
             ? site
             : site_make(site_line(site), discriminator_base(site_discriminator(site)));
}

uint32_t source_map_duplication_factor(const SourceMap *source_map, Site site) {
  return source_map->binary->symbols.marks_fs_discriminators
             ? 1
             : discriminator_duplication_factor(site_discriminator(site));
}

bool source_map_add_inliners(const SourceMap *source_map, InlineScopeId scope, CallerFrames *out) {
  const InlineScope *scopes = source_map->scopes.items;
  for (; scopes[scope].parent; scope = scopes[scope].parent)
    if (!vec_push(out, (CallerFrame){source_map_base_site(source_map, scopes[scope].site),
                                     scopes[scopes[scope].parent].name}))
      return false;
  return true;
}
