// Builds the catalog: the table of the binaries' functions by GUID, against which a profile's names are matched, so
// that the pre-inliner can learn a function's size and `verify` can see where it was inlined. Probe descriptors,
// symbols and DWARF subprograms each add what they know to the entry for their name. The inline trees of the DWARF and
// of the pseudo-probes are then copied into flat lists in preorder.
//
// The generator and the estimator have their own tables of functions (records/function_ranges.c and
// estimate/function_cfg.c), which find a function by address. This one merges all the copies, clones and split parts of
// a name, and includes the functions that exist only as inlinees.
#include "match/catalog.h"

#include "base/number.h"
#include "binary/fragments.h"
#include "profile/names.h"

CatalogId catalog_find(const Catalog *catalog, uint64_t guid) {
  for (IndexProbe probe = index_probe(&catalog->by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (catalog_function(catalog, probe.id)->guid == guid)
      return probe.id;
  return NO_FUNCTION;
}

bool catalog_function_is_local(const CatalogFunction *function) {
  return function->is_local ||
         (function->text && find_unique_suffix((Span){function->text, function->text + function->length}));
}

bool catalog_function_has_valid_name(const CatalogFunction *function) {
  if (!function->text || !function->length || guid_of(function->text, function->length) != function->guid)
    return false;
  for (uint32_t i = 0; i < function->length; i++)
    if ((unsigned char)function->text[i] < ' ')
      return false;
  return true;
}

// Finds or adds the function with this GUID. `text` may be NULL. Returns NO_FUNCTION when memory runs out.
static CatalogId add_function(Catalog *catalog, uint64_t guid, const char *text, size_t length) {
  CatalogId id = catalog_find(catalog, guid);
  if (!id) {
    id = (CatalogId)catalog->functions.count;
    if (!vec_push(&catalog->functions, (CatalogFunction){.guid = guid}) ||
        !index_add(&catalog->by_guid, hash_pair(guid, 0), id))
      return NO_FUNCTION;
  }
  if (text && length <= MAX_NAME_BYTES) {
    catalog_function(catalog, id)->text = text;
    catalog_function(catalog, id)->length = (uint32_t)length;
  }
  return id;
}

static bool add_descriptor(Catalog *catalog, const ProbeDescriptor *descriptor) {
  CatalogId id = add_function(catalog, descriptor->guid, descriptor->name, descriptor->length);
  if (!id)
    return false;
  CatalogFunction *function = catalog_function(catalog, id);
  if (!function->has_descriptor)
    function->checksum = descriptor->checksum;
  function->has_several_checksums |= descriptor->has_several_checksums || function->checksum != descriptor->checksum;
  function->has_descriptor = function->is_present = true;
  return true;
}

// The length of a symbol's name without its version, which follows an `@`, and without a compiler's suffixes.
static size_t source_name_length(const char *symbol) {
  return span_length(source_name_of_symbol((Span){symbol, strchrnul(symbol, '@')}));
}

uint64_t catalog_symbol_guid(const char *symbol) { return guid_of(symbol, source_name_length(symbol)); }

static bool add_symbol(Catalog *catalog, const ElfSymbol *symbol) {
  size_t plain = source_name_length(symbol->name);
  CatalogId id = add_function(catalog, guid_of(symbol->name, plain), symbol->name, plain);
  if (!id)
    return false;

  CatalogFunction *function = catalog_function(catalog, id);
  if (!symbol->is_defined) {
    function->is_imported = true;
    return true;
  }
  const char *suffix = symbol->name + plain;
  function->has_symbol = function->is_present = true;
  if (names_part_of_function(symbol->name)) {
    function->fragment_bytes = count_sum(function->fragment_bytes, symbol->size);
    return true;
  }
  function->symbol_bytes = count_max(function->symbol_bytes, symbol->size);
  function->is_weak |= symbol->is_weak;
  // A static symbol with a suffix proves nothing, since a compiler's clones of a global function are static too.
  // Conversely, ThinLTO makes static functions global under a `.llvm.` name.
  function->is_local |= (symbol->is_static && *suffix != '.') || strstr(suffix, PROMOTED_SUFFIX);
  return true;
}

bool catalog_open(Catalog *catalog, Binaries binaries) {
  *catalog = (Catalog){.binaries = binaries};
  bool ok = vec_push(&catalog->functions, (CatalogFunction){0}) &&
            vec_push(&catalog->dwarf_frames, (CatalogFrame){0}) && vec_push(&catalog->probe_frames, (CatalogFrame){0});
  for (size_t b = 0; b < binaries.count; b++) {
    const Binary *binary = binaries.items[b];
    for (size_t i = 0; ok && i < binary->probes.descriptors.count; i++)
      ok = add_descriptor(catalog, &binary->probes.descriptors.items[i]);
    for (size_t i = 0; ok && i < binary->symbols.list.count; i++)
      ok = !binary->symbols.list.items[i].is_function || add_symbol(catalog, &binary->symbols.list.items[i]);
  }
  return ok;
}

// Adds the function that a DWARF abstract origin describes. Sets `out` to NO_FUNCTION if the origin has no name.
static bool add_origin(Catalog *catalog, const AbstractOrigin *origin, CatalogId *out) {
  *out = origin->name ? add_function(catalog, origin->unsuffixed_guid, origin->name, origin->unsuffixed_length)
                      : NO_FUNCTION;
  if (*out)
    catalog_function(catalog, *out)->is_local |= origin->is_static;
  return *out || !origin->name;
}

// Links a new copy to any others that identical code folding put at its address. The first of them is their leader, and
// records their owner, the copy whose DWARF describes the address. The owner is chosen as in LLVM: an address belongs
// to the first unit that claims it, and within that unit to the last subprogram.
static bool claim_address(Catalog *catalog, uint32_t index) {
  OutOfLineCopy *added = &catalog->copies.items[index];
  uint64_t hash = hash_pair(added->subprogram->start, added->binary);
  for (IndexProbe probe = index_probe(&catalog->copies_by_start, hash); index_next(&probe);) {
    OutOfLineCopy *leader = &catalog->copies.items[probe.id - 1];
    if (leader->subprogram->start != added->subprogram->start || leader->binary != added->binary)
      continue;
    added->leader = probe.id - 1;
    added->is_folded = leader->is_folded = true;
    if (leader->unit == added->unit)
      leader->owner = index;
    return true;
  }
  added->leader = added->owner = index;
  return index_add(&catalog->copies_by_start, hash, index + 1);
}

// Adds the subprograms of one unit. A subprogram whose code the linker discarded has the address 0, and adds its
// function but no copy.
static bool add_unit(Catalog *catalog, uint32_t binary, uint32_t unit, Error *error) {
  const Subprograms *subprograms = debug_info_subprograms(&catalog->binaries.items[binary]->debug_info, unit, error);
  for (size_t i = 0; subprograms && i < subprograms->list.count; i++) {
    OutOfLineCopy copy = {.subprogram = &subprograms->list.items[i], .binary = binary, .unit = unit};
    if (!add_origin(catalog, copy.subprogram->origin, &copy.function))
      return fail_memory(error);
    CatalogFunction *function = catalog_function(catalog, copy.function);
    function->has_subprogram = function->is_present = true;
    if (copy.subprogram->start &&
        (!vec_push(&catalog->copies, copy) || !claim_address(catalog, (uint32_t)catalog->copies.count - 1)))
      return fail_memory(error);
  }
  return subprograms != NULL;
}

// Selects the DWARF units that hold the symbol of a wanted function, that is, one that the catalog's user asked for.
static void select_wanted_units(const Catalog *catalog, const Binary *binary, bool *selection) {
  for (size_t i = 0; i < binary->symbols.list.count; i++) {
    const ElfSymbol *symbol = &binary->symbols.list.items[i];
    if (catalog_function(catalog, catalog_find(catalog, catalog_symbol_guid(symbol->name)))->is_wanted)
      debug_info_select(&binary->debug_info, symbol->address, selection);
  }
}

bool catalog_add_copies(Catalog *catalog, bool all, Error *error) {
  bool ok = true;
  for (uint32_t b = 0; ok && b < catalog->binaries.count; b++) {
    const Binary *binary = catalog->binaries.items[b];
    bool *selection = debug_info_new_selection(&binary->debug_info);
    ok = selection || fail_memory(error);
    if (ok && !all && binary->has_dwarf && !binary->debug_info.is_small)
      select_wanted_units(catalog, binary, selection);
    for (uint32_t unit = 0; ok && unit < binary->debug_info.units.count; unit++) {
      if (all || selection[unit])
        ok = add_unit(catalog, b, unit, error);
      else
        catalog->lacks_units = true;
    }
    free(selection);
  }
  return ok;
}

// Updates a function's facts for one more of its frames in the DWARF trees.
static void count_frame(CatalogFunction *function, const CatalogFrame *frame) {
  function->has_several_modules |= function->module && function->module != frame->module;
  function->module = frame->module;
  function->inlined_copies += frame->parent != NO_FRAME;
  function->is_present = true;
}

static bool add_dwarf_tree(Catalog *catalog, OutOfLineCopy *copy, Error *error) {
  const InlineTree *tree = debug_info_tree(&catalog->binaries.items[copy->binary]->debug_info, copy->subprogram, error);
  if (!tree)
    return false;
  CatalogFrameId top = copy->tree = (CatalogFrameId)catalog->dwarf_frames.count;
  for (size_t i = 0; i < tree->frames.count; i++) {
    const InlineFrame *inlined = &tree->frames.items[i];
    CatalogFrame frame = {
        .parent = i ? top + inlined->parent : NO_FRAME, .end = top + inlined->end, .binary = copy->binary};
    frame.line = inlined->line;
    frame.discriminator = inlined->discriminator;
    frame.bytes = inlined->bytes;
    frame.module = inlined->origin->module;
    uint32_t parent_module = tree->frames.items[inlined->parent].origin->module;
    catalog->inlines_across_modules |= frame.module && parent_module && frame.module != parent_module;
    if (!add_origin(catalog, inlined->origin, &frame.function) || !vec_push(&catalog->dwarf_frames, frame))
      return fail_memory(error);
    if (frame.function)
      count_frame(catalog_function(catalog, frame.function), &frame);
  }
  return true;
}

// Copies the inline tree of one top-level probe record into `probe_frames`, and its call probes into `calls`.
static bool add_probe_tree(Catalog *catalog, uint32_t binary, const ProbeTrees *decoded) {
  CatalogFrameId top = (CatalogFrameId)catalog->probe_frames.count;
  for (uint32_t i = 0; i < decoded->frames.count; i++) {
    const ProbeFrame *record = &decoded->frames.items[i];
    CatalogFrame frame = {.parent = i ? top + record->parent : NO_FRAME, .end = top + record->end, .binary = binary};
    frame.function = add_function(catalog, record->guid, NULL, 0);
    frame.line = record->site;
    frame.probe_count = record->probe_count;
    if (!frame.function || !vec_push(&catalog->probe_frames, frame))
      return false;
    if (!i)
      catalog_function(catalog, frame.function)->probe_tree = top;
    for (uint32_t p = 0; p < record->probe_count; p++) {
      const Probe *probe = &decoded->probes.items[record->first_probe + p];
      if (probe_type_is_call(probe->type) &&
          !vec_push(&catalog->calls, (CatalogCallProbe){top + i, probe->index, probe->type == PROBE_INDIRECT_CALL}))
        return false;
    }
  }
  return true;
}

static bool add_probe_trees(Catalog *catalog, bool all) {
  ProbeTrees decoded = {0};
  bool ok = true;
  for (uint32_t b = 0; b < catalog->binaries.count; b++) {
    const PseudoProbes *probes = &catalog->binaries.items[b]->probes;
    for (size_t i = 0; ok && i < probes->records.count; i++) {
      const ProbeRecord *record = &probes->records.items[i];
      decoded.frames.count = decoded.probes.count = 0;
      if (all || catalog_function(catalog, catalog_find(catalog, record->guid))->is_wanted)
        ok = probes_decode(probes, record, &decoded) && add_probe_tree(catalog, b, &decoded);
    }
  }
  probe_trees_free(&decoded);
  return ok;
}

bool catalog_add_trees(Catalog *catalog, bool all, Error *error) {
  OutOfLineCopy *copies = catalog->copies.items;
  for (size_t i = 0; i < catalog->copies.count; i++) {
    if (!all && !catalog_function(catalog, copies[i].function)->is_wanted)
      continue;
    OutOfLineCopy *owner = &copies[copies[copies[i].leader].owner];
    if (!owner->tree && !add_dwarf_tree(catalog, owner, error))
      return false;
    if (!vec_push(&catalog->trees, owner->tree))
      return fail_memory(error);
  }
  return add_probe_trees(catalog, all) || fail_memory(error);
}

void catalog_free(Catalog *catalog) {
  vec_free(&catalog->functions);
  vec_free(&catalog->copies);
  vec_free(&catalog->dwarf_frames);
  vec_free(&catalog->probe_frames);
  vec_free(&catalog->trees);
  vec_free(&catalog->calls);
  index_free(&catalog->by_guid);
  index_free(&catalog->copies_by_start);
}
