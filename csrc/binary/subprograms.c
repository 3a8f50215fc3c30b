#include "binary/subprograms.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/number.h"
#include "binary/die_walk.h"
#include "binary/probes.h"
#include "binary/symbols.h"

// The system's headers may lack it.
enum { ATTRIBUTE_GNU_DISCRIMINATOR = 0x2136 };

// A frame whose entries are being read.
typedef struct {
  uint32_t frame;
  size_t depth;
} OpenFrame;

static bool fail_at(const SubprogramReader *reader, Dwarf_Die *die, const char *problem, Error *error) {
  return fail(error, "%s: DWARF entry at 0x%" PRIx64 ": %s", reader->path, dwarf_dieoffset(die), problem);
}

bool subprograms_read_ranges(const SubprogramReader *reader, Dwarf_Die *die, uint32_t owner, AddressRanges *out,
                             bool *any) {
  Dwarf_Addr base;
  AddressRange range = {.owner = owner};
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;) {
    if (any)
      *any = true;
    if (range.start < range.end && range.start >= reader->lowest_address && !vec_push(out, range))
      return false;
  }
  return true;
}

// 0 if the attribute is absent.
static uint32_t number_in(Dwarf_Attribute *attribute) {
  Dwarf_Word value;
  return attribute && dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

static const char *name_of(Dwarf_Die *die) {
  static const unsigned ATTRIBUTES[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
  Dwarf_Attribute attribute;
  for (size_t i = 0; i < sizeof ATTRIBUTES / sizeof *ATTRIBUTES; i++)
    if (dwarf_attr_integrate(die, ATTRIBUTES[i], &attribute))
      return dwarf_formstring(&attribute);
  return NULL;
}

// Goes by the source file, since ThinLTO repeats a unit in each module that imports from it.
SourceFile source_file_of(Dwarf_Die *die) {
  Dwarf_Die unit;
  const char *name = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
  if (!name)
    return (SourceFile){0};
  Dwarf_Attribute attribute;
  const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  uint64_t hash = hash_pair(hash_bytes(name, strlen(name)), folder ? hash_bytes(folder, strlen(folder)) : 0);
  return (SourceFile){name, (uint32_t)hash | 1};
}

// Line tables alone mark nothing as external, and have no types either.
static bool is_static(Dwarf_Die *die) {
  return !dwarf_hasattr_integrate(die, DW_AT_external) &&
         (dwarf_hasattr_integrate(die, DW_AT_prototyped) || dwarf_hasattr_integrate(die, DW_AT_type));
}

static const Origin *describe(SubprogramReader *reader, Dwarf_Die *die) {
  Origin *origin = (Origin *)pool_resize(&reader->pool, NULL, 0, sizeof *origin);
  if (!origin)
    return NULL;
  Dwarf_Attribute attribute;
  SourceFile source = source_file_of(die);
  *origin = (Origin){.entry = die->addr, .file = source.name, .module = source.module, .is_static = is_static(die)};
  origin->first_line = number_in(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
  const char *name = name_of(die);
  if (name && *name) {
    origin->name = name;
    origin->plain_length = plain_name_length(name, strlen(name));
    origin->plain_guid = guid_of(name, origin->plain_length);
  }
  return origin;
}

// NULL when memory runs out.
static const Origin *origin_of(SubprogramReader *reader, Dwarf_Die *die) {
  Dwarf_Attribute attribute;
  Dwarf_Die source;
  // A copy with a name of its own, such as a part of a coroutine, is a function by itself.
  if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &source) ||
      dwarf_hasattr(die, DW_AT_linkage_name))
    return describe(reader, die);

  uint64_t hash = hash_pair((uintptr_t)source.addr, 0);
  for (IndexProbe probe = index_probe(&reader->by_entry, hash); index_next(&probe);)
    if (reader->shared.items[probe.id - 1]->entry == source.addr)
      return reader->shared.items[probe.id - 1];
  const Origin *origin = describe(reader, &source);
  bool ok =
      origin && vec_push(&reader->shared, origin) && index_add(&reader->by_entry, hash, (uint32_t)reader->shared.count);
  return ok ? origin : NULL;
}

static bool add_subprogram(SubprogramReader *reader, Dwarf_Die *die, Subprograms *out) {
  size_t first = out->ranges.count;
  bool has_ranges = false;
  if (!subprograms_read_ranges(reader, die, (uint32_t)out->list.count, &out->ranges, &has_ranges))
    return false;
  if (!has_ranges)
    return true;
  Subprogram subprogram = {.die = *die, .origin = origin_of(reader, die)};
  if (!subprogram.origin || !subprogram.origin->name) {
    out->ranges.count = first;
    return subprogram.origin != NULL;
  }
  subprogram.start = out->ranges.count > first ? out->ranges.items[first].start : 0;
  return vec_push(&out->list, subprogram);
}

bool subprograms_list(SubprogramReader *reader, Dwarf_Die *unit, Subprograms *out, Error *error) {
  DieWalk walk = {.die = *unit};
  bool ok = true;
  while (ok && die_walk_next(&walk, true)) {
    bool has_code = dwarf_tag(&walk.die) == DW_TAG_subprogram &&
                    (dwarf_hasattr(&walk.die, DW_AT_low_pc) || dwarf_hasattr(&walk.die, DW_AT_ranges));
    ok = !has_code || add_subprogram(reader, &walk.die, out) || fail_memory(error);
  }
  ok = ok && (!walk.failed || fail_at(reader, &walk.die, dwarf_errmsg(-1), error));
  if (!ok)
    subprograms_free(out);
  ranges_sort(&out->ranges);
  return ok;
}

static bool add_frame(const SubprogramReader *reader, Dwarf_Die *die, InlineFrame frame, InlineTree *tree) {
  size_t first = tree->ranges.count;
  if (!subprograms_read_ranges(reader, die, (uint32_t)tree->frames.count, &tree->ranges, NULL))
    return false;
  for (const AddressRange *ranges = tree->ranges.items; first < tree->ranges.count; first++)
    frame.bytes = (uint32_t)count_min(count_sum(frame.bytes, ranges[first].end - ranges[first].start), UINT32_MAX);
  return vec_push(&tree->frames, frame);
}

static bool add_inlinee(SubprogramReader *reader, Dwarf_Die *die, uint32_t caller, InlineTree *tree) {
  Dwarf_Attribute attribute;
  InlineFrame frame = {.origin = origin_of(reader, die), .parent = caller};
  uint32_t first_line = tree->frames.items[caller].origin->first_line;
  frame.line = (number_in(dwarf_attr(die, DW_AT_call_line, &attribute)) - first_line) & LINE_OFFSET_MASK;
  frame.discriminator = number_in(dwarf_attr(die, ATTRIBUTE_GNU_DISCRIMINATOR, &attribute));
  if (!frame.origin || !add_frame(reader, die, frame, tree))
    return false;
  InlineFrame *parent = &tree->frames.items[caller];
  parent->bytes = (uint32_t)count_subtract(parent->bytes, vec_last(&tree->frames).bytes);
  return true;
}

static bool decode_body(SubprogramReader *reader, const Subprogram *subprogram, InlineTree *tree, Error *error) {
  DieWalk walk = {.die = subprogram->die};
  if (!add_frame(reader, &walk.die, (InlineFrame){.origin = subprogram->origin}, tree))
    return fail_memory(error);
  OpenFrame stack[MAX_INLINE_DEPTH];
  stack[0] = (OpenFrame){0};
  size_t open = 1;
  for (bool enter = true; die_walk_next(&walk, enter);) {
    while (open > 1 && stack[open - 1].depth >= walk.depth)
      tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
    int tag = dwarf_tag(&walk.die);
    enter = tag != DW_TAG_subprogram; // A nested function has its own place in the list.
    if (tag != DW_TAG_inlined_subroutine)
      continue;
    if (open == MAX_INLINE_DEPTH)
      return fail_at(reader, &walk.die, "inlinees are nested too deeply", error);
    stack[open] = (OpenFrame){(uint32_t)tree->frames.count, walk.depth};
    if (!add_inlinee(reader, &walk.die, stack[open - 1].frame, tree))
      return fail_memory(error);
    open++;
  }
  while (open)
    tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
  return !walk.failed || fail_at(reader, &walk.die, dwarf_errmsg(-1), error);
}

// Inner frames come later, and so take their instructions from the outer ones.
void inline_tree_place(const InlineTree *tree, const Instruction *first, size_t count, uint32_t *frames) {
  memset(frames, 0, count * sizeof *frames);
  for (size_t i = 0; i < tree->ranges.count; i++) {
    const AddressRange *range = &tree->ranges.items[i];
    size_t at = count_up_to(&first->address, count, sizeof *first, range->start - 1);
    for (; at < count && first[at].address < range->end; at++)
      frames[at] = range->owner;
  }
}

static void tree_free(InlineTree *tree) {
  if (!tree)
    return;
  vec_free(&tree->frames);
  vec_free(&tree->ranges);
  free(tree);
}

InlineTree *subprograms_decode(SubprogramReader *reader, const Subprogram *subprogram, Error *error) {
  InlineTree *tree = calloc(1, sizeof *tree);
  if (tree ? decode_body(reader, subprogram, tree, error) : fail_memory(error))
    return tree;
  tree_free(tree);
  return NULL;
}

void subprograms_free(Subprograms *subprograms) {
  for (size_t i = 0; i < subprograms->list.count; i++)
    tree_free(subprograms->list.items[i].tree);
  vec_free(&subprograms->list);
  vec_free(&subprograms->ranges);
}

void subprogram_reader_free(SubprogramReader *reader) {
  pool_free(&reader->pool);
  vec_free(&reader->shared);
  index_free(&reader->by_entry);
}
