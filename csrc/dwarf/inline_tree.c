// Builds the functions of a compilation unit, and the tree of inlined calls in each, from DWARF's debugging information
// entries (DIEs). Profile generation maps addresses to inline stacks with these trees, and the pre-inliner takes its
// code sizes from them. Listing a unit's functions and building a function's tree each take one preorder walk over the
// DIEs. The DIE of a copy of a function, out of line or inlined, gives little beyond its addresses. The name and first
// line are found by following DW_AT_abstract_origin and DW_AT_specification, and are kept in one AbstractOrigin (an
// origin) for all copies.
#include "dwarf/inline_tree.h"

#include <dwarf.h>

#include "base/hash.h"
#include "elf/pseudo_probe.h"
#include "symbol/suffix.h"

// The limit on a chain of references, which stops a cycle. The usual chain has two links: from a copy to its abstract
// DIE, and from there to the declaration.
enum { MAX_LINKS = 16 };

// A frame (a node of the inline tree) whose subtree is being read, with the depth of its DIE.
typedef struct {
  uint32_t frame;
  size_t depth;
} OpenInlineFrame;

// The hash gets its low bit set, because a `module` of 0 means that the file is unknown.
SourceFile source_file_of(const DwarfUnit *unit) {
  const char *name = unit->source.name, *folder = unit->source.folder;
  if (!name)
    return (SourceFile){0};
  uint64_t hash = hash_pair(hash_bytes(name, strlen(name)), folder ? hash_bytes(folder, strlen(folder)) : 0);
  return (SourceFile){name, (uint32_t)hash | 1};
}

// Fills in an origin. Each attribute comes from the first DIE that has it, along the chain of DW_AT_abstract_origin and
// DW_AT_specification.
static bool gather_attributes(Die die, AbstractOrigin *origin, Error *error) {
  const char *plain_name = NULL;
  Die seen = {0}; // Only `attributes` is used, for the union of those of the DIEs so far.
  for (int links = 0; links <= MAX_LINKS; links++) {
    if ((!origin->name && !die_string(&die, ATTR_LINKAGE_NAME, &origin->name, error)) ||
        (!origin->name && !plain_name && !die_string(&die, ATTR_NAME, &plain_name, error)))
      return false;
    if (!die_has(&seen, ATTR_DECL_LINE))
      origin->first_line = (uint32_t)die_number(&die, ATTR_DECL_LINE);
    if (!origin->declaring_unit && die_has(&die, ATTR_DECL_FILE)) {
      origin->declaring_unit = die.ref.unit;
      origin->declared_file = (uint32_t)die_number(&die, ATTR_DECL_FILE);
    }
    seen.attributes |= die.attributes;

    DieAttribute link = die_has(&die, ATTR_ABSTRACT_ORIGIN) ? ATTR_ABSTRACT_ORIGIN : ATTR_SPECIFICATION;
    DieRef next = {0};
    if (die_has(&die, link) && !die_reference(&die, link, &next, error))
      return false;
    if (!next.unit)
      break;
    if (!die_read(next, &die, error))
      return false;
  }
  origin->name = origin->name ? origin->name : plain_name;
  // A function without DW_AT_external is static only in full DWARF, since -gline-tables-only never writes that
  // attribute. A type or a prototype shows that the DWARF is full.
  origin->is_static = !die_has(&seen, ATTR_EXTERNAL) && (die_has(&seen, ATTR_PROTOTYPED) || die_has(&seen, ATTR_TYPE));
  return true;
}

// Makes an origin from a DIE and from those that it refers to.
static bool new_origin(SubprogramReader *reader, const Die *die, const AbstractOrigin **out, Error *error) {
  AbstractOrigin *origin = (AbstractOrigin *)pool_resize(&reader->pool, NULL, 0, sizeof *origin);
  if (!origin)
    return fail_memory(error);
  SourceFile source = source_file_of(die->ref.unit);
  *origin = (AbstractOrigin){.file = source.name, .module = source.module};
  *out = origin;
  if (!gather_attributes(*die, origin, error))
    return false;
  origin->name = origin->name && *origin->name ? origin->name : NULL;
  if (origin->name) {
    origin->unsuffixed_length = span_length(source_name_of_symbol(span_of(origin->name)));
    origin->unsuffixed_guid = guid_of(origin->name, origin->unsuffixed_length);
  }
  return true;
}

// Finds the origin of a subprogram, an inlined subroutine or a call site. Origins are cached by their abstract DIE, so
// a DIE that refers to none gets a new origin each time.
static bool find_origin(SubprogramReader *reader, const Die *die, const AbstractOrigin **out, Error *error) {
  DieRef ref = {0};
  // A copy with a name of its own, such as a part of a coroutine, is a function by itself.
  if (die_has(die, ATTR_ABSTRACT_ORIGIN) && !die_has(die, ATTR_LINKAGE_NAME) &&
      !die_reference(die, ATTR_ABSTRACT_ORIGIN, &ref, error))
    return false;
  if (!ref.unit)
    return new_origin(reader, die, out, error);

  // A section's bytes never move, so a DIE's address in memory is a key that is unique across all files.
  uint64_t key = (uintptr_t)(ref.unit->file->sections[DEBUG_INFO].bytes + ref.offset);
  *out = (const AbstractOrigin *)(uintptr_t)map_get(&reader->origins, key);
  if (*out)
    return true;
  Die abstract;
  return die_read(ref, &abstract, error) && new_origin(reader, &abstract, out, error) &&
         (map_put(&reader->origins, key, (uintptr_t)*out) || fail_memory(error));
}

// Appends a DW_TAG_subprogram to `out`. One with no name is left out, and so is one with no ranges, such as a
// declaration or an abstract DIE.
static bool add_subprogram(SubprogramReader *reader, const Die *die, Subprograms *out, Error *error) {
  size_t first = out->ranges.count;
  RangeSink sink = {&out->ranges, (uint32_t)out->list.count, .lowest_address = reader->lowest_address};
  Subprogram subprogram = {.die = die->ref};
  if (!die_ranges(die, &sink, error) || (sink.has_any && !find_origin(reader, die, &subprogram.origin, error)))
    return false;
  if (!sink.has_any || !subprogram.origin->name) {
    out->ranges.count = first;
    return true;
  }
  subprogram.start = out->ranges.count > first ? out->ranges.items[first].start : 0;
  return vec_push(&out->list, subprogram) || fail_memory(error);
}

bool subprograms_list(SubprogramReader *reader, DwarfUnit *unit, Subprograms *out, Error *error) {
  DieWalk walk;
  bool ok = die_walk_start(&walk, (DieRef){unit, unit->first_die}, error);
  while (ok && die_walk_next(&walk, error))
    ok = walk.die.tag != DW_TAG_subprogram || add_subprogram(reader, &walk.die, out, error);
  ok = ok && !walk.failed;
  if (!ok)
    subprograms_free(out);
  ranges_sort(&out->ranges);
  return ok;
}

// Appends a frame with the DIE's ranges. The frame's size starts as the total length of those ranges.
static bool add_frame(const SubprogramReader *reader, const Die *die, InlineFrame frame, InlineTree *tree,
                      Error *error) {
  size_t first = tree->ranges.count;
  RangeSink sink = {&tree->ranges, (uint32_t)tree->frames.count, .lowest_address = reader->lowest_address};
  if (!die_ranges(die, &sink, error))
    return false;
  for (const AddressRange *ranges = tree->ranges.items; first < tree->ranges.count; first++)
    frame.bytes = (uint32_t)count_min(count_sum(frame.bytes, ranges[first].end - ranges[first].start), UINT32_MAX);
  return vec_push(&tree->frames, frame) || fail_memory(error);
}

// Appends the frame of a DW_TAG_inlined_subroutine, and subtracts its size from that of its caller's frame. The call's
// line is stored as a profile has it: as a 16-bit offset from the caller's first line.
static bool add_inlinee(SubprogramReader *reader, const Die *die, uint32_t caller, InlineTree *tree, Error *error) {
  InlineFrame frame = {.parent = caller, .discriminator = (uint32_t)die_number(die, ATTR_DISCRIMINATOR)};
  uint32_t first_line = tree->frames.items[caller].origin->first_line;
  frame.line = ((uint32_t)die_number(die, ATTR_CALL_LINE) - first_line) & LINE_OFFSET_MASK;
  if (!find_origin(reader, die, &frame.origin, error) || !add_frame(reader, die, frame, tree, error))
    return false;
  InlineFrame *parent = &tree->frames.items[caller];
  parent->bytes = (uint32_t)count_subtract(parent->bytes, vec_last(&tree->frames).bytes);
  return true;
}

// Walks a subprogram's DIEs, with a stack of the frames that enclose the current one.
static bool decode_body(SubprogramReader *reader, const Subprogram *subprogram, InlineTree *tree, Error *error) {
  DieWalk walk;
  if (!die_walk_start(&walk, subprogram->die, error) ||
      !add_frame(reader, &walk.die, (InlineFrame){.origin = subprogram->origin}, tree, error))
    return false;
  OpenInlineFrame stack[MAX_INLINE_DEPTH];
  stack[0] = (OpenInlineFrame){0};
  size_t open = 1;
  for (size_t skip_below = SIZE_MAX; die_walk_next(&walk, error);) {
    if (walk.depth > skip_below)
      continue;
    while (open > 1 && stack[open - 1].depth >= walk.depth)
      tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
    // The subtree of a nested function is skipped, since that is a subprogram of its own.
    skip_below = walk.die.tag == DW_TAG_subprogram ? walk.depth : SIZE_MAX;
    if (walk.die.tag != DW_TAG_inlined_subroutine)
      continue;
    if (open == MAX_INLINE_DEPTH)
      return die_fail(walk.die.ref, "inlinees are nested too deeply", error);
    stack[open] = (OpenInlineFrame){(uint32_t)tree->frames.count, walk.depth};
    if (!add_inlinee(reader, &walk.die, stack[open - 1].frame, tree, error))
      return false;
    open++;
  }
  while (open)
    tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
  return !walk.failed;
}

// Finds an address within a call site's instruction. The DIE of a tail call may give the instruction's own address, in
// DW_AT_call_pc. Any other gives the return address, which is just past the call, so 1 is subtracted. abbrev.c
// files DW_AT_call_return_pc under ATTR_LOW_PC, and DW_AT_call_origin under ATTR_ABSTRACT_ORIGIN, as GNU call sites
// have them.
static bool find_call_address(const Die *die, uint64_t *out, Error *error) {
  if (die_has(die, ATTR_CALL_PC))
    return die_address(die, ATTR_CALL_PC, out, error);
  bool ok = die_address(die, ATTR_LOW_PC, out, error);
  *out = count_subtract(*out, 1);
  return ok;
}

bool subprogram_list_calls(SubprogramReader *reader, const Subprogram *subprogram, NamedCalls *out, Error *error) {
  DieWalk walk;
  out->count = 0;
  bool ok = die_walk_start(&walk, subprogram->die, error);
  while (ok && die_walk_next(&walk, error)) {
    const Die *die = &walk.die;
    bool is_call = die->tag == DW_TAG_call_site || die->tag == DW_TAG_GNU_call_site;
    if (!(is_call || die->tag == DW_TAG_inlined_subroutine) || !die_has(die, ATTR_ABSTRACT_ORIGIN))
      continue;
    NamedCall site = {0};
    ok = find_origin(reader, die, &site.callee, error) && (!is_call || find_call_address(die, &site.address, error)) &&
         (!site.callee->name || vec_push(out, site) || fail_memory(error));
  }
  return ok && !walk.failed;
}

static void tree_free(InlineTree *tree) {
  vec_free(&tree->frames);
  vec_free(&tree->ranges);
}

bool subprogram_decode_tree(SubprogramReader *reader, const Subprogram *subprogram, InlineTree *tree, Error *error) {
  bool ok = decode_body(reader, subprogram, tree, error);
  if (!ok)
    tree_free(tree);
  return ok;
}

void subprograms_free(Subprograms *subprograms) {
  for (size_t i = 0; i < subprograms->list.count; i++)
    tree_free(&subprograms->list.items[i].tree);
  vec_free(&subprograms->list);
  vec_free(&subprograms->ranges);
}

void subprogram_reader_free(SubprogramReader *reader) {
  pool_free(&reader->pool);
  map_free(&reader->origins);
}
