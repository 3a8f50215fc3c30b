#include "binary/subprograms.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <inttypes.h>

#include "base/number.h"
#include "binary/die_walk.h"

// The system's headers may lack the last two.
enum { LINE_OFFSET_MASK = 0xffff, ATTRIBUTE_GNU_DISCRIMINATOR = 0x2136, COMPRESSED_WITH_ZSTD = 2 };

typedef struct {
  uint64_t start, bytes;
  bool has_ranges; // Perhaps only dead ones.
} Extent;

// A frame whose entries are being read.
typedef struct {
  FrameId frame;
  uint32_t first_line;
  size_t depth;
} OpenFrame;

static bool fail_at(const Subprograms *s, Dwarf_Die *die, const char *problem, Error *error) {
  return fail(error, "%s: DWARF entry at 0x%" PRIx64 ": %s", s->path, dwarf_dieoffset(die), problem);
}

static Extent extent_of(const Subprograms *s, Dwarf_Die *die) {
  Extent extent = {0};
  Dwarf_Addr base;
  Dwarf_Addr start;
  Dwarf_Addr end;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
    extent.has_ranges = true;
    if (end <= start || start < s->lowest_address)
      continue;
    extent.start = extent.bytes ? extent.start : start;
    extent.bytes = count_min(count_sum(extent.bytes, end - start), UINT32_MAX);
  }
  return extent;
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
static uint32_t module_of(Dwarf_Die *die) {
  Dwarf_Die unit;
  const char *name = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
  if (!name)
    return 0;
  Dwarf_Attribute attribute;
  const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return (uint32_t)hash_pair(hash_bytes(name, strlen(name)), folder ? hash_bytes(folder, strlen(folder)) : 0) | 1;
}

// Line tables alone mark nothing as external, and have no types either.
static bool is_static(Dwarf_Die *die) {
  return !dwarf_hasattr_integrate(die, DW_AT_external) &&
         (dwarf_hasattr_integrate(die, DW_AT_prototyped) || dwarf_hasattr_integrate(die, DW_AT_type));
}

static bool describe(Dwarf_Die *die, Functions *functions, Origin *out) {
  Dwarf_Attribute attribute;
  *out = (Origin){.entry = die->addr, .module = module_of(die)};
  out->first_line = number_in(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
  const char *name = name_of(die);
  if (!name || !*name)
    return true;
  out->function = functions_add_name(functions, name, plain_name_length(name, strlen(name)));
  if (out->function)
    function_at(functions, out->function)->is_local |= is_static(die);
  return out->function != NO_FUNCTION;
}

// Fails only when memory runs out.
static bool origin_of(Subprograms *s, Dwarf_Die *die, Functions *functions, Origin *out) {
  Dwarf_Attribute attribute;
  Dwarf_Die source;
  // A copy with a name of its own, such as a part of a coroutine, is a function by itself.
  if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &source) ||
      dwarf_hasattr(die, DW_AT_linkage_name))
    return describe(die, functions, out);

  uint64_t hash = hash_pair((uintptr_t)source.addr, 0);
  for (IndexProbe probe = index_probe(&s->origins_by_entry, hash); index_next(&probe);) {
    *out = s->origins.items[probe.id - 1];
    if (out->entry == source.addr)
      return true;
  }
  return describe(&source, functions, out) && vec_push(&s->origins, *out) &&
         index_add(&s->origins_by_entry, hash, (uint32_t)s->origins.count);
}

// LLVM gives an address to the first unit that claims it, and there to the last subprogram.
static bool claim_address(Subprograms *s, uint32_t index) {
  Subprogram *added = &s->list.items[index];
  uint64_t hash = hash_pair(added->start, 0);
  for (IndexProbe probe = index_probe(&s->by_start, hash); index_next(&probe);) {
    Subprogram *leader = &s->list.items[probe.id - 1];
    if (leader->start != added->start)
      continue;
    added->leader = probe.id - 1;
    if (leader->die.cu == added->die.cu)
      leader->owner = index;
    return true;
  }
  added->leader = added->owner = index;
  return index_add(&s->by_start, hash, index + 1);
}

static bool add_subprogram(Subprograms *s, Dwarf_Die *die, Functions *functions) {
  Extent extent = extent_of(s, die);
  if (!extent.has_ranges)
    return true;
  Subprogram subprogram = {.die = *die, .start = extent.start};
  if (!origin_of(s, die, functions, &subprogram.origin))
    return false;
  if (!subprogram.origin.function)
    return true;
  function_at(functions, subprogram.origin.function)->has_subprogram = true;
  return !extent.bytes || (vec_push(&s->list, subprogram) && claim_address(s, (uint32_t)s->list.count - 1));
}

static bool list_unit(Subprograms *s, Dwarf_Die *unit, Functions *functions, Error *error) {
  DieWalk walk = {.die = *unit};
  while (die_walk_next(&walk, true)) {
    bool has_code = dwarf_tag(&walk.die) == DW_TAG_subprogram &&
                    (dwarf_hasattr(&walk.die, DW_AT_low_pc) || dwarf_hasattr(&walk.die, DW_AT_ranges));
    if (has_code && !add_subprogram(s, &walk.die, functions))
      return fail_memory(error);
  }
  return !walk.failed || fail_at(s, &walk.die, dwarf_errmsg(-1), error);
}

static bool note_missing_units(const Subprograms *s, Dwarf_Die *first, size_t count, Notes *notes) {
  Dwarf_Attribute attribute;
  const char *name = dwarf_formstring(dwarf_attr(first, DW_AT_dwo_name, &attribute));
  name = name ? name : dwarf_formstring(dwarf_attr(first, DW_AT_GNU_dwo_name, &attribute));
  return notes_add(
      notes,
      "warning: %s: the split DWARF of %zu unit%s is missing, starting with %s; keep the .dwo files where they "
      "were built (a .dwp package is read only by elfutils 0.191 or later)",
      s->path, count, count == 1 ? "" : "s", name ? name : "one with no name");
}

static bool list_units(Subprograms *s, Functions *functions, Notes *notes, Progress *progress, Error *error) {
  Dwarf_CU *unit = NULL;
  Dwarf_Die top;
  Dwarf_Die split;
  Dwarf_Die first_missing;
  size_t missing = 0;
  uint8_t type;
  int status;
  while ((status = dwarf_get_units(s->dwarf, unit, &unit, NULL, &type, &top, &split)) == 0) {
    progress_report(progress, dwarf_dieoffset(&top), s->info_bytes);
    if (type == DW_UT_skeleton && !split.addr) {
      first_missing = missing++ ? first_missing : top;
    } else if (type == DW_UT_skeleton || type == DW_UT_compile || type == DW_UT_partial) {
      if (!list_unit(s, type == DW_UT_skeleton ? &split : &top, functions, error))
        return false;
    }
  }
  if (status < 0)
    return fail(error, "%s: cannot read the DWARF: %s", s->path, dwarf_errmsg(-1));
  return !missing || note_missing_units(s, &first_missing, missing, notes) || fail_memory(error);
}

// libdw passes over a section that it cannot inflate, and would then see no functions.
static bool check_inflated(const ElfFile *file, Error *error) {
  static const char *const NEEDED[] = {".debug_info", ".debug_abbrev",   ".debug_str",   ".debug_str_offsets",
                                       ".debug_addr", ".debug_rnglists", ".debug_ranges"};
  for (size_t i = 0; i < sizeof NEEDED / sizeof *NEEDED; i++) {
    Elf_Scn *section = elf_file_section(file, NEEDED[i], NULL);
    GElf_Chdr header;
    if (section && gelf_getchdr(section, &header))
      return fail(error, "%s: cannot inflate section %s: %s", file->path, NEEDED[i],
                  header.ch_type == COMPRESSED_WITH_ZSTD
                      ? "this libelf lacks zstd; run `objcopy --decompress-debug-sections` on the file"
                      : "it is damaged");
  }
  return true;
}

bool subprograms_list(Subprograms *out, const ElfFile *file, Functions *functions, Notes *notes, Progress *progress,
                      Error *error) {
  out->path = file->path;
  out->lowest_address = elf_file_lowest_code_address(file);
  out->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
  if (!check_inflated(file, error))
    return false;
  if (!out->dwarf)
    return fail(error, "%s: cannot read the DWARF: %s", file->path, dwarf_errmsg(-1));

  const Elf_Data *info = elf_getdata(elf_file_section(file, ".debug_info", NULL), NULL);
  out->info_bytes = info ? info->d_size : 0;

  const char *shared;
  const void *id;
  if (dwelf_dwarf_gnu_debugaltlink(out->dwarf, &shared, &id) > 0 && !dwarf_getalt(out->dwarf) &&
      !notes_add(notes, "warning: %s: part of its DWARF is in %s, which is missing", file->path, shared))
    return fail_memory(error);
  return list_units(out, functions, notes, progress, error);
}

static bool add_inlinee(Subprograms *s, DieWalk *walk, const Origin *origin, OpenFrame caller, OpenFrame *out) {
  Dwarf_Attribute attribute;
  Frame frame = {.function = origin->function, .parent = caller.frame, .module = origin->module};
  frame.line = (number_in(dwarf_attr(&walk->die, DW_AT_call_line, &attribute)) - caller.first_line) & LINE_OFFSET_MASK;
  frame.discriminator = number_in(dwarf_attr(&walk->die, ATTRIBUTE_GNU_DISCRIMINATOR, &attribute));
  frame.bytes = (uint32_t)extent_of(s, &walk->die).bytes;

  Frame *parent = &s->frames.items[caller.frame];
  parent->bytes = (uint32_t)count_subtract(parent->bytes, frame.bytes);
  s->inlines_across_modules |= frame.module && parent->module && frame.module != parent->module;
  *out = (OpenFrame){frames_add(&s->frames, frame), origin->first_line, walk->depth};
  return out->frame != NO_FRAME;
}

static bool decode_body(Subprograms *s, const Subprogram *subprogram, FrameId top, Functions *functions, Error *error) {
  OpenFrame stack[MAX_INLINE_DEPTH];
  stack[0] = (OpenFrame){top, subprogram->origin.first_line, 0};
  size_t open = 1;
  DieWalk walk = {.die = subprogram->die};
  for (bool enter = true; die_walk_next(&walk, enter);) {
    while (open > 1 && stack[open - 1].depth >= walk.depth)
      s->frames.items[stack[--open].frame].end = (FrameId)s->frames.count;
    int tag = dwarf_tag(&walk.die);
    enter = tag != DW_TAG_subprogram; // A nested function has its own place in the list.
    if (tag != DW_TAG_inlined_subroutine)
      continue;
    if (open == MAX_INLINE_DEPTH)
      return fail_at(s, &walk.die, "inlinees are nested too deeply", error);
    Origin origin;
    if (!origin_of(s, &walk.die, functions, &origin) || !add_inlinee(s, &walk, &origin, stack[open - 1], &stack[open]))
      return fail_memory(error);
    open++;
  }
  while (open)
    s->frames.items[stack[--open].frame].end = (FrameId)s->frames.count;
  return !walk.failed || fail_at(s, &walk.die, dwarf_errmsg(-1), error);
}

FrameId subprograms_tree(Subprograms *subprograms, size_t index, Functions *functions, Error *error) {
  Subprogram *list = subprograms->list.items;
  Subprogram *owner = &list[list[list[index].leader].owner];
  if (owner->tree)
    return owner->tree;

  Frame frame = {.function = owner->origin.function, .module = owner->origin.module};
  frame.bytes = (uint32_t)extent_of(subprograms, &owner->die).bytes;
  FrameId top = frames_add(&subprograms->frames, frame);
  if (!top)
    (void)fail_memory(error);
  else if (decode_body(subprograms, owner, top, functions, error))
    owner->tree = top;
  else
    subprograms->frames.count = top;
  return owner->tree;
}

void subprograms_free(Subprograms *subprograms) {
  dwarf_end(subprograms->dwarf);
  vec_free(&subprograms->list);
  vec_free(&subprograms->origins);
  vec_free(&subprograms->frames);
  index_free(&subprograms->by_start);
  index_free(&subprograms->origins_by_entry);
}
