// Computes the code size of a callee in a calling context, which the pre-inliner weighs as the cost of inlining it. The
// method is that of llvm-profgen's BinarySizeContextTracker, but the bytes come from DWARF's address ranges, with no
// disassembly.
//
// Sizes are kept in a reversed trie: the root's children are the functions that have bytes of their own, apart from
// their inlinees', and below each are the callers that it was inlined into. A lookup follows a context from its callee
// outward, and returns the size at the deepest node that has one. If no node on the way has a size, the lookup descends
// through first children, in LLVM's order, until it finds one. For a function that is not in the trie, that descent
// starts at the root and yields an unrelated function's size, the stand-in.
#include "match/sizes.h"

#include "dwarf/discriminator.h"
#include "match/mismatch.h"
#include "profile/order.h"

typedef uint32_t SizeNodeId;

// No edge leads to the root, so its id also stands for no node.
enum { TRIE_ROOT = 0, NO_SIZE_NODE = 0 };

// A node of the reversed trie. Its parent is its callee.
typedef struct {
  Site site; // Where `function` calls the parent's function, or 0 in a child of the root.
  CatalogId function;
  SizeNodeId parent;
  SizeNodeId lowest_child; // The child with the lowest order_child_key, which LLVM visits first.
  uint32_t bytes_plus_one; // The value is 0 if no size is known at this node.
  uint32_t binary;         // The binary that first gave a size. Copies in other binaries are not added to it.
} SizeNode;

typedef struct {
  FunctionFacts facts;
  CatalogId function;
  bool has_only_symbol; // The function has a symbol, but no DWARF describes its out-of-line copy.
} NameSizes;

struct BinarySizes {
  VEC(SizeNode) nodes;
  Index by_caller;  // Finds a node by its parent, site and function.
  NameSizes *names; // By NameId, up to `name_limit`.
  size_t name_limit;
  size_t sized_by_symbol; // How many of the profile's functions only the symbol table sizes.
  ContextSize stand_in;   // The answer for a function that is not in the trie.
};

typedef struct {
  BinarySizes *sizes;
  const Catalog *catalog;
  CatalogId stand_in; // The sized function with the lowest GUID, which LLVM's fallback from the root reaches.
} SizeBuilder;

typedef bool FrameVisitor(SizeBuilder *builder, const CatalogFrame *frames, CatalogFrameId id);

static uint64_t hash_edge(SizeNodeId parent, Site site, CatalogId function) {
  return hash_pair((uint64_t)parent << 32 | function, site);
}

static SizeNodeId find_node(const BinarySizes *sizes, SizeNodeId parent, Site site, CatalogId function) {
  for (IndexProbe probe = index_probe(&sizes->by_caller, hash_edge(parent, site, function)); index_next(&probe);) {
    const SizeNode *node = &sizes->nodes.items[probe.id];
    if (node->parent == parent && node->function == function && node->site == site)
      return probe.id;
  }
  return NO_SIZE_NODE;
}

static uint64_t guid_at(const SizeBuilder *builder, CatalogId function) {
  return catalog_function(builder->catalog, function)->guid;
}

// Finds or adds a child. Returns NO_SIZE_NODE when memory runs out.
static SizeNodeId add_node(SizeBuilder *builder, SizeNodeId parent, Site site, CatalogId function) {
  BinarySizes *sizes = builder->sizes;
  SizeNodeId id = find_node(sizes, parent, site, function);
  if (id)
    return id;
  id = (SizeNodeId)sizes->nodes.count;
  if (id == UINT32_MAX || !vec_push(&sizes->nodes, (SizeNode){.site = site, .function = function, .parent = parent}) ||
      !index_add(&sizes->by_caller, hash_edge(parent, site, function), id))
    return NO_SIZE_NODE;

  SizeNodeId *lowest = &sizes->nodes.items[parent].lowest_child;
  const SizeNode *rival = &sizes->nodes.items[*lowest];
  if (!*lowest || order_child_key(guid_at(builder, function), site) <
                      order_child_key(guid_at(builder, rival->function), rival->site))
    *lowest = id;
  return id;
}

// Adds a frame's bytes to the node for its inline stack.
static bool add_size(SizeBuilder *builder, const CatalogFrame *frames, CatalogFrameId id) {
  // A lookup can reach only the profile's functions and the stand-in.
  if (!catalog_function(builder->catalog, frames[id].function)->is_wanted && frames[id].function != builder->stand_in)
    return true;
  uint32_t binary = frames[id].binary, bytes = frames[id].bytes;
  // In a build with probes, a DWARF frame's site is the probe index in its discriminator. A probe frame has that index
  // in `line`.
  bool decode_probe =
      builder->catalog->binaries.items[binary]->has_probes && frames == builder->catalog->dwarf_frames.items;
  SizeNodeId node = TRIE_ROOT;
  for (Site site = 0; id; id = frames[id].parent) {
    const CatalogFrame *frame = &frames[id];
    node = add_node(builder, node, site, frame->function);
    if (!node)
      return false;
    site = decode_probe ? site_make(discriminator_probe_index(frame->discriminator), 0)
                        : site_make(frame->line, frame->discriminator);
  }
  SizeNode *sized = &builder->sizes->nodes.items[node];
  if (!sized->bytes_plus_one)
    sized->binary = binary;
  if (sized->binary == binary)
    sized->bytes_plus_one = (uint32_t)count_min(count_max(sized->bytes_plus_one, 1) + bytes, UINT32_MAX);
  return true;
}

// Keeps the sized function with the lowest GUID as the stand-in.
static bool consider_stand_in(SizeBuilder *builder, const CatalogFrame *frames, CatalogFrameId id) {
  CatalogId function = frames[id].function;
  if (function && (!builder->stand_in || guid_at(builder, function) < guid_at(builder, builder->stand_in)))
    builder->stand_in = function;
  return true;
}

// Visits the DWARF frames that have bytes of their own, and then the probe frames that have probes. A probe frame adds
// no bytes, but gives the size 0 to an inlinee whose code was optimised away.
static bool visit_sized_frames(SizeBuilder *builder, FrameVisitor *visit) {
  const Catalog *catalog = builder->catalog;
  const CatalogFrame *frames = catalog->dwarf_frames.items;
  for (size_t i = 0; i < catalog->trees.count; i++)
    for (CatalogFrameId top = catalog->trees.items[i], id = top; id < frames[top].end; id++)
      if (frames[id].bytes && !visit(builder, frames, id))
        return false;

  frames = catalog->probe_frames.items;
  for (CatalogId function = 1; function < catalog->functions.count; function++) {
    // Without DWARF for the function, a probe does not prove that its frame has no bytes.
    const CatalogFunction *entry = catalog_function(catalog, function);
    if (!entry->is_wanted || !entry->has_subprogram || !entry->probe_tree)
      continue;
    for (CatalogFrameId id = entry->probe_tree; id < frames[entry->probe_tree].end; id++)
      if (frames[id].probe_count && !visit(builder, frames, id))
        return false;
  }
  return true;
}

// The node's own size, or else the first one along its lowest children. Every path in the trie ends in a size.
static uint64_t first_size_below(const BinarySizes *sizes, SizeNodeId id) {
  while (!sizes->nodes.items[id].bytes_plus_one)
    id = sizes->nodes.items[id].lowest_child;
  return sizes->nodes.items[id].bytes_plus_one - 1;
}

static NameSizes facts_for(const BinaryMatch *match, CatalogId id) {
  const CatalogFunction *function = catalog_function(&match->catalog, id);
  FunctionFacts facts = {
      .symbol_bytes = count_sum(function->symbol_bytes, function->fragment_bytes),
      .checksum = function->checksum,
      .module = function->has_several_modules ? 0 : function->module,
      .inlined_copies = function->inlined_copies,
      .is_local = catalog_function_is_local(function),
  };
  return (NameSizes){facts, id, facts.symbol_bytes && !function->has_subprogram};
}

static bool fill(BinarySizes *sizes, const BinaryMatch *match) {
  sizes->name_limit = match->name_limit;
  sizes->names = new_array(NameSizes, sizes->name_limit);
  SizeBuilder builder = {.sizes = sizes, .catalog = &match->catalog};
  if (!sizes->names || !vec_push(&sizes->nodes, (SizeNode){0}) || !visit_sized_frames(&builder, consider_stand_in) ||
      !visit_sized_frames(&builder, add_size))
    return false;
  for (NameId name = 1; name < sizes->name_limit; name++) {
    CatalogId function = match->function_of[name];
    if (!function)
      continue;
    sizes->names[name] = facts_for(match, function);
    sizes->sized_by_symbol += sizes->names[name].has_only_symbol &&
                              catalog_function(&match->catalog, function)->is_wanted &&
                              !find_node(sizes, TRIE_ROOT, 0, function);
  }
  // Where DWARF is missing, a function that is not in the trie may still be large, while the stand-in may be 0. So such
  // functions are then sized by their lines.
  sizes->stand_in = builder.stand_in && !sizes->sized_by_symbol
                        ? (ContextSize){first_size_below(sizes, TRIE_ROOT), SIZE_FROM_STAND_IN}
                        : (ContextSize){.source = SIZE_FROM_LINES};
  return true;
}

// Adds a note if the binary cannot give sizes by context: it lacks DWARF, or only one of it and the profile uses
// probes.
static bool note_build(const Binary *binary, Profile *profile) {
  const char *path = binary->file.path;
  if (!binary->has_dwarf)
    return notes_add(&profile->account.notes,
                     "%s has no DWARF, so sizes come from the symbol table and are the same in every context", path);
  return profile->probe_based == binary->has_probes || !profile_record_count(profile) ||
         notes_add(&profile->account.notes,
                   "warning: %s was built %s, so call sites do not match and sizes ignore the context", path,
                   binary->has_probes ? "with probes, but the profile is line-based"
                                      : "without probes, but the profile has them");
}

static bool note_limits(const BinarySizes *sizes, const BinaryMatch *match, Profile *profile) {
  bool has_dwarf = false;
  for (size_t i = 0; i < match->catalog.binaries.count; i++) {
    has_dwarf |= match->catalog.binaries.items[i]->has_dwarf;
    if (!note_build(match->catalog.binaries.items[i], profile))
      return false;
  }
  size_t count = sizes->sized_by_symbol;
  return !count || !has_dwarf ||
         notes_add(&profile->account.notes,
                   "%s has no DWARF for %zu of the profile's functions, so the symbol table sizes %s",
                   match->label.items, count, count == 1 ? "it" : "them");
}

BinarySizes *sizes_build(Binaries binaries, Profile *profile, Error *error) {
  BinarySizes *sizes = calloc(1, sizeof *sizes);
  BinaryMatch match = {0};
  bool ok = (sizes || fail_memory(error)) && match_build(&match, binaries, profile, false, error) &&
            mismatch_check(&match, profile, error) &&
            ((fill(sizes, &match) && note_limits(sizes, &match, profile)) || fail_memory(error));
  match_free(&match);
  if (ok)
    return sizes;
  sizes_free(sizes);
  return NULL;
}

// Names that were added to the profile after the sizes were built get the empty entry 0.
static const NameSizes *facts_of(const BinarySizes *sizes, NameId name) {
  return &sizes->names[name < sizes->name_limit ? name : NO_NAME];
}

ContextSize sizes_of_context(const BinarySizes *sizes, const Profile *profile, NodeId id) {
  const NameSizes *callee = facts_of(sizes, node_at(profile, id)->name);
  SizeNodeId reached = TRIE_ROOT;
  SizeNodeId sized = NO_SIZE_NODE;
  for (Site site = 0; id > ROOT;) {
    const Node *node = node_at(profile, id);
    CatalogId function = facts_of(sizes, node->name)->function;
    SizeNodeId next = function ? find_node(sizes, reached, site, function) : NO_SIZE_NODE;
    if (!next)
      break;
    reached = next;
    sized = sizes->nodes.items[next].bytes_plus_one ? next : sized;
    site = node->site;
    id = node->parent;
  }
  if (sized)
    return (ContextSize){first_size_below(sizes, sized),
                         sizes->nodes.items[sized].parent == TRIE_ROOT ? SIZE_FROM_FUNCTION : SIZE_FROM_CONTEXT};
  if (reached != TRIE_ROOT)
    return (ContextSize){first_size_below(sizes, reached), SIZE_FROM_FUNCTION};
  return callee->has_only_symbol ? (ContextSize){callee->facts.symbol_bytes, SIZE_FROM_SYMBOL} : sizes->stand_in;
}

FunctionFacts sizes_of_function(const BinarySizes *sizes, NameId name) { return facts_of(sizes, name)->facts; }

void sizes_free(BinarySizes *sizes) {
  if (!sizes)
    return;
  vec_free(&sizes->nodes);
  index_free(&sizes->by_caller);
  free(sizes->names);
  free(sizes);
}
