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
  ScopeId scope;
  bool is_hidden;
} FramePlace;

bool spots_open(Spots *spots, const Image *image, const Settings *settings, Profile *profile) {
  *spots = (Spots){.image = image, .binary = image->binary, .settings = settings, .profile = profile};
  spots->first_spots = new_array(SpotId, image->binary->code.ranges.count);
  return spots->first_spots && vec_push(&spots->scopes, (Scope){0}) && vec_push(&spots->list, (Spot){0});
}

void spots_free(Spots *spots) {
  vec_free(&spots->scopes);
  index_free(&spots->by_place);
  vec_free(&spots->list);
  map_free(&spots->by_address);
  free(spots->first_spots);
  spots->first_spots = NULL;
}

static ScopeId intern_scope(Spots *spots, Scope scope) {
  uint64_t hash = hash_pair(scope.site, map_key(scope.parent, scope.name));
  for (IndexProbe probe = index_probe(&spots->by_place, hash); index_next(&probe);) {
    const Scope *known = &spots->scopes.items[probe.id];
    if (known->site == scope.site && known->parent == scope.parent && known->name == scope.name)
      return probe.id;
  }
  ScopeId id = (ScopeId)spots->scopes.count;
  return scope.name && vec_push(&spots->scopes, scope) && index_add(&spots->by_place, hash, id) ? id : 0;
}

// As in LLVM, a frame with no name and all inside it count as the line that calls it.
static bool place_frames(Spots *spots, const InlineTree *tree, const AbstractOrigin *top, FramePlace *places) {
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
    NameId name = names_intern_clipped(&spots->profile->names, canonical_name(span_of(origin->name)));
    if (!(places[i].scope = intern_scope(spots, (Scope){site, outer.scope, name})))
      return false;
  }
  return true;
}

// The DWARF has an outlined region as a function with no first line. It takes the name and the first line of the
// function that it came from. NULL after a failure.
static const AbstractOrigin *source_of(const Spots *spots, Run run, Error *error) {
  uint64_t start = spots->settings->mends ? image_split_from(spots->image, run.first->address) : 0;
  const Subprogram *owner = NULL;
  if (start && !debug_info_subprogram_at(&spots->binary->debug_info, start, &owner, error))
    return NULL;
  return (owner ? owner : run.subprogram)->origin;
}

static bool describe_run(Spots *spots, Run run, Spot *out, Error *error) {
  DebugInfo *info = &spots->binary->debug_info;
  const InlineTree *tree = debug_info_tree(info, run.subprogram, error);
  const LineTable *lines = tree ? debug_info_lines(info, run.unit, error) : NULL;
  const AbstractOrigin *top = lines ? source_of(spots, run, error) : NULL;
  if (!top)
    return false;
  FramePlace *places = new_array(FramePlace, tree->frames.count);
  uint32_t *frames = new_array(uint32_t, run.count);
  bool ok = places && frames && place_frames(spots, tree, top, places);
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

static bool describe_stretch(Spots *spots, const Instructions *instructions, Spot *out, Error *error) {
  Run run = {0};
  for (size_t i = 0; i <= instructions->count; i++, run.count++) {
    Run next = {0};
    if (i < instructions->count) {
      out[i] = (Spot){.bytes = instructions->items[i].size};
      if (!start_run(&spots->binary->debug_info, &instructions->items[i], &next, error))
        return false;
    }
    if (next.subprogram == run.subprogram)
      continue;
    if (run.subprogram && !describe_run(spots, run, out + i - run.count, error))
      return false;
    run = next;
  }
  return true;
}

SpotId spots_of(Spots *spots, const CodeCursor *cursor, Error *error) {
  SpotId *first = &spots->first_spots[cursor->range];
  const Instructions *instructions = cursor->instructions;
  if (!*first) {
    if (!(vec_reserve(&spots->list, instructions->count) || fail_memory(error)) ||
        !describe_stretch(spots, instructions, spots->list.items + spots->list.count, error))
      return 0;
    *first = (SpotId)spots->list.count;
    spots->list.count += instructions->count;
  }
  return *first + (SpotId)(cursor->at - instructions->items);
}

SpotId spots_at(Spots *spots, uint64_t address, Error *error) {
  SpotId spot = (SpotId)map_get(&spots->by_address, address);
  CodeCursor cursor;
  if (spot || !(code_find(&spots->binary->code, address, &cursor) || fail_memory(error)))
    return spot;
  spot = spots_of(spots, &cursor, error);
  return !spot || map_put(&spots->by_address, address, spot) || fail_memory(error) ? spot : 0;
}

Site spots_base_site(const Spots *spots, Site site) {
  return spots->binary->symbols.marks_fs_discriminators
             ? site
             : site_make(site_line(site), discriminator_base(site_discriminator(site)));
}

uint32_t spots_factor(const Spots *spots, Site site) {
  return spots->binary->symbols.marks_fs_discriminators ? 1
                                                        : discriminator_duplication_factor(site_discriminator(site));
}

bool spots_add_inliners(const Spots *spots, ScopeId scope, Callers *out) {
  const Scope *scopes = spots->scopes.items;
  for (; scopes[scope].parent; scope = scopes[scope].parent)
    if (!vec_push(out, (Caller){spots_base_site(spots, scopes[scope].site), scopes[scopes[scope].parent].name}))
      return false;
  return true;
}
