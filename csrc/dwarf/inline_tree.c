#include "dwarf/inline_tree.h"

#include <dwarf.h>

#include "dwarf/die_ranges.h"
#include "elf/pseudo_probe.h"
#include "elf/symbols.h"

// From a copy to its abstract entry and on to a declaration takes two.
enum { MOST_LINKS = 16 };

// A frame whose entries are being read.
typedef struct {
  uint32_t frame;
  size_t depth;
} OpenFrame;

// Goes by the source file, since ThinLTO repeats a unit in each module that imports from it.
SourceFile source_file_of(const DwarfUnit *unit) {
  const char *name = unit->source.name, *folder = unit->source.folder;
  if (!name)
    return (SourceFile){0};
  uint64_t hash = hash_pair(hash_bytes(name, strlen(name)), folder ? hash_bytes(folder, strlen(folder)) : 0);
  return (SourceFile){name, (uint32_t)hash | 1};
}

// Takes each fact from the first entry that has it, along the links to abstract entries and declarations.
static bool gather_facts(DwarfEntry entry, AbstractOrigin *origin, Error *error) {
  const char *plain_name = NULL;
  DwarfEntry seen = {0};
  for (int links = 0; links <= MOST_LINKS; links++) {
    if ((!origin->name && !entry_string(&entry, ATTR_LINKAGE_NAME, &origin->name, error)) ||
        (!origin->name && !plain_name && !entry_string(&entry, ATTR_NAME, &plain_name, error)))
      return false;
    if (!entry_has(&seen, ATTR_DECL_LINE))
      origin->first_line = (uint32_t)entry_number(&entry, ATTR_DECL_LINE);
    if (!origin->declaring_unit && entry_has(&entry, ATTR_DECL_FILE)) {
      origin->declaring_unit = entry.place.unit;
      origin->declared_file = (uint32_t)entry_number(&entry, ATTR_DECL_FILE);
    }
    seen.fields |= entry.fields;

    DwarfField link = entry_has(&entry, ATTR_ABSTRACT_ORIGIN) ? ATTR_ABSTRACT_ORIGIN : ATTR_SPECIFICATION;
    EntryPlace next = {0};
    if (entry_has(&entry, link) && !entry_reference(&entry, link, &next, error))
      return false;
    if (!next.unit)
      break;
    if (!entry_read(next, &entry, error))
      return false;
  }
  origin->name = origin->name ? origin->name : plain_name;
  // Line tables alone mark nothing as external, and have no types either.
  origin->is_static =
      !entry_has(&seen, ATTR_EXTERNAL) && (entry_has(&seen, ATTR_PROTOTYPED) || entry_has(&seen, ATTR_TYPE));
  return true;
}

static bool describe(SubprogramReader *reader, const DwarfEntry *entry, const AbstractOrigin **out, Error *error) {
  AbstractOrigin *origin = (AbstractOrigin *)pool_resize(&reader->pool, NULL, 0, sizeof *origin);
  if (!origin)
    return fail_memory(error);
  SourceFile source = source_file_of(entry->place.unit);
  *origin = (AbstractOrigin){.entry = entry->place, .file = source.name, .module = source.module};
  *out = origin;
  if (!gather_facts(*entry, origin, error))
    return false;
  origin->name = origin->name && *origin->name ? origin->name : NULL;
  if (origin->name) {
    origin->plain_length = span_length(source_name_of_symbol(span_of(origin->name)));
    origin->plain_guid = guid_of(origin->name, origin->plain_length);
  }
  return true;
}

static bool find_origin(SubprogramReader *reader, const DwarfEntry *entry, const AbstractOrigin **out, Error *error) {
  EntryPlace place = {0};
  // A copy with a name of its own, such as a part of a coroutine, is a function by itself.
  if (entry_has(entry, ATTR_ABSTRACT_ORIGIN) && !entry_has(entry, ATTR_LINKAGE_NAME) &&
      !entry_reference(entry, ATTR_ABSTRACT_ORIGIN, &place, error))
    return false;
  if (!place.unit)
    return describe(reader, entry, out, error);

  uint64_t hash = hash_pair((uintptr_t)place.unit, place.offset);
  for (IndexProbe probe = index_probe(&reader->by_entry, hash); index_next(&probe);) {
    *out = reader->shared.items[probe.id - 1];
    if ((*out)->entry.unit == place.unit && (*out)->entry.offset == place.offset)
      return true;
  }
  DwarfEntry source;
  return entry_read(place, &source, error) && describe(reader, &source, out, error) &&
         ((vec_push(&reader->shared, *out) && index_add(&reader->by_entry, hash, (uint32_t)reader->shared.count)) ||
          fail_memory(error));
}

static bool add_subprogram(SubprogramReader *reader, const DwarfEntry *entry, Subprograms *out, Error *error) {
  size_t first = out->ranges.count;
  RangeSink sink = {&out->ranges, (uint32_t)out->list.count, .lowest_address = reader->lowest_address};
  Subprogram subprogram = {.entry = entry->place};
  if (!entry_ranges(entry, &sink, error) || (sink.has_any && !find_origin(reader, entry, &subprogram.origin, error)))
    return false;
  if (!sink.has_any || !subprogram.origin->name) {
    out->ranges.count = first;
    return true;
  }
  subprogram.start = out->ranges.count > first ? out->ranges.items[first].start : 0;
  return vec_push(&out->list, subprogram) || fail_memory(error);
}

bool subprograms_list(SubprogramReader *reader, DwarfUnit *unit, Subprograms *out, Error *error) {
  EntryWalk walk;
  bool ok = entry_walk_start(&walk, (EntryPlace){unit, unit->top}, error);
  while (ok && entry_walk_next(&walk, error))
    ok = walk.entry.tag != DW_TAG_subprogram || add_subprogram(reader, &walk.entry, out, error);
  ok = ok && !walk.failed;
  if (!ok)
    subprograms_free(out);
  ranges_sort(&out->ranges);
  return ok;
}

static bool add_frame(const SubprogramReader *reader, const DwarfEntry *entry, InlineFrame frame, InlineTree *tree,
                      Error *error) {
  size_t first = tree->ranges.count;
  RangeSink sink = {&tree->ranges, (uint32_t)tree->frames.count, .lowest_address = reader->lowest_address};
  if (!entry_ranges(entry, &sink, error))
    return false;
  for (const AddressRange *ranges = tree->ranges.items; first < tree->ranges.count; first++)
    frame.bytes = (uint32_t)count_min(count_sum(frame.bytes, ranges[first].end - ranges[first].start), UINT32_MAX);
  return vec_push(&tree->frames, frame) || fail_memory(error);
}

static bool add_inlinee(SubprogramReader *reader, const DwarfEntry *entry, uint32_t caller, InlineTree *tree,
                        Error *error) {
  InlineFrame frame = {.parent = caller, .discriminator = (uint32_t)entry_number(entry, ATTR_DISCRIMINATOR)};
  uint32_t first_line = tree->frames.items[caller].origin->first_line;
  frame.line = ((uint32_t)entry_number(entry, ATTR_CALL_LINE) - first_line) & LINE_OFFSET_MASK;
  if (!find_origin(reader, entry, &frame.origin, error) || !add_frame(reader, entry, frame, tree, error))
    return false;
  InlineFrame *parent = &tree->frames.items[caller];
  parent->bytes = (uint32_t)count_subtract(parent->bytes, vec_last(&tree->frames).bytes);
  return true;
}

static bool decode_body(SubprogramReader *reader, const Subprogram *subprogram, InlineTree *tree, Error *error) {
  EntryWalk walk;
  if (!entry_walk_start(&walk, subprogram->entry, error) ||
      !add_frame(reader, &walk.entry, (InlineFrame){.origin = subprogram->origin}, tree, error))
    return false;
  OpenFrame stack[MAX_INLINE_DEPTH];
  stack[0] = (OpenFrame){0};
  size_t open = 1;
  for (size_t deepest = SIZE_MAX; entry_walk_next(&walk, error);) {
    if (walk.depth > deepest)
      continue;
    while (open > 1 && stack[open - 1].depth >= walk.depth)
      tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
    // A nested function has its own place in the list.
    deepest = walk.entry.tag == DW_TAG_subprogram ? walk.depth : SIZE_MAX;
    if (walk.entry.tag != DW_TAG_inlined_subroutine)
      continue;
    if (open == MAX_INLINE_DEPTH)
      return entry_fail(walk.entry.place, "inlinees are nested too deeply", error);
    stack[open] = (OpenFrame){(uint32_t)tree->frames.count, walk.depth};
    if (!add_inlinee(reader, &walk.entry, stack[open - 1].frame, tree, error))
      return false;
    open++;
  }
  while (open)
    tree->frames.items[stack[--open].frame].end = (uint32_t)tree->frames.count;
  return !walk.failed;
}

// A call's entry gives the address that it returns to, and a tail call's may give its own instead.
static bool find_call_address(const DwarfEntry *entry, uint64_t *out, Error *error) {
  if (entry_has(entry, ATTR_CALL_PC))
    return entry_address(entry, ATTR_CALL_PC, out, error);
  bool ok = entry_address(entry, ATTR_LOW_PC, out, error);
  *out = count_subtract(*out, 1);
  return ok;
}

bool subprograms_list_calls(SubprogramReader *reader, const Subprogram *subprogram, NamedCalls *out, Error *error) {
  EntryWalk walk;
  out->count = 0;
  bool ok = entry_walk_start(&walk, subprogram->entry, error);
  while (ok && entry_walk_next(&walk, error)) {
    const DwarfEntry *entry = &walk.entry;
    bool is_call = entry->tag == DW_TAG_call_site || entry->tag == DW_TAG_GNU_call_site;
    if (!(is_call || entry->tag == DW_TAG_inlined_subroutine) || !entry_has(entry, ATTR_ABSTRACT_ORIGIN))
      continue;
    NamedCall site = {0};
    ok = find_origin(reader, entry, &site.callee, error) &&
         (!is_call || find_call_address(entry, &site.address, error)) &&
         (!site.callee->name || vec_push(out, site) || fail_memory(error));
  }
  return ok && !walk.failed;
}

// Inner frames come later, and so take their instructions from the outer ones.
void binary_inline_frames(const InlineTree *tree, const Instruction *first, size_t count, uint32_t *frames) {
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
