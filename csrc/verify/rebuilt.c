#include "verify/rebuilt.h"

#include "dwarf/discriminator.h"

// DWARF packs other numbers above the base discriminator, which is all that a profile's sites hold.
Site rebuilt_site(const Rebuilt *rebuilt, uint32_t binary, uint32_t line, uint32_t discriminator) {
  bool is_probe = rebuilt->match->catalog.binaries.items[binary]->has_probes && discriminator_is_probe(discriminator);
  if (rebuilt->profile->probe_based)
    return is_probe ? site_make(discriminator_probe_index(discriminator), 0) : LOST_SITE;
  if (is_probe)
    return site_make(line, discriminator_base(discriminator));
  return site_make(line, rebuilt->is_flow_sensitive ? discriminator & FS_BASE_MASK
                                                    : discriminator_first_component(discriminator));
}

FunctionId rebuilt_function_named(const Rebuilt *rebuilt, const char *symbol) {
  return rebuilt_function_with(rebuilt, guid_of_symbol(symbol));
}

static void note_binary(FunctionUse *use, uint32_t binary) {
  use->binary = !use->binary || use->binary == binary + 1 ? binary + 1 : SEVERAL_BINARIES;
}

// Inlined copies count only where there is no symbol, since a header can lend a library's function to its users.
static void locate_functions(Rebuilt *rebuilt) {
  const Catalog *catalog = &rebuilt->match->catalog;
  for (uint32_t binary = 0; binary < catalog->binaries.count; binary++) {
    const SymbolTable *symbols = &catalog->binaries.items[binary]->symbols;
    for (size_t i = 0; i < symbols->list.count; i++)
      if (symbol_is_sized_function(&symbols->list.items[i]))
        note_binary(&rebuilt->uses[rebuilt_function_named(rebuilt, symbols->list.items[i].name)], binary);
  }
  const Frames *trees[] = {&catalog->dwarf_frames, &catalog->probe_frames};
  for (size_t t = 0; t < sizeof trees / sizeof *trees; t++)
    for (FrameId id = 1; id < trees[t]->count; id++) {
      const Frame *frame = &trees[t]->items[id];
      if (!function_at(catalog, frame->function)->has_symbol)
        note_binary(&rebuilt->uses[rebuilt_namesake(rebuilt, frame->function)], frame->binary);
    }
  rebuilt->uses[NO_FUNCTION].binary = 0;
}

// Probes give static functions a suffix. The compiler looks them up without it in a profile that has no such names.
static void pair_unique_names(Rebuilt *rebuilt) {
  BinaryMatch *match = rebuilt->match;
  for (FunctionId id = 1; id < match->catalog.functions.count; id++) {
    const Function *function = function_at(&match->catalog, id);
    const char *suffix =
        function->text ? find_unique_suffix((Span){function->text, function->text + function->length}) : NULL;
    const Names *names = &rebuilt->profile->names;
    if (!suffix || names_find_guid(names, function->guid))
      continue;
    NameId name = names_find_guid(names, guid_of(function->text, (size_t)(suffix - function->text)));
    if (!name)
      continue;
    if (!match->function_of[name])
      match->function_of[name] = id;
    rebuilt->uses[id].namesake = match->function_of[name];
  }
}

// Returns whether the binary lacks one of the profile's functions.
static bool survey_functions(Rebuilt *rebuilt) {
  const Catalog *catalog = &rebuilt->match->catalog;
  bool lacks_some = false;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++) {
    const Node *node = node_at(rebuilt->profile, id);
    FunctionId function = rebuilt_function_of(rebuilt, id);
    if (node_is_alive(node) && function)
      rebuilt->uses[function].name = node->name;
    lacks_some |= node_is_alive(node) && !function;
  }
  for (size_t i = 0; i < catalog->copies.count; i++)
    rebuilt->uses[rebuilt_namesake(rebuilt, catalog->copies.items[i].function)].has_own_tree = true;
  // A top-level record alone is no proof: inlined probes that lost their debug location form one too.
  for (FunctionId id = 1; rebuilt->profile->probe_based && id < catalog->functions.count; id++)
    rebuilt->uses[rebuilt_namesake(rebuilt, id)].has_own_tree |=
        function_at(catalog, id)->probe_tree && function_at(catalog, id)->has_symbol;
  return lacks_some;
}

bool rebuilt_add_function(Rebuilt *rebuilt, NameId name) {
  Catalog *catalog = &rebuilt->match->catalog;
  FunctionId id = (FunctionId)catalog->functions.count;
  if (!vec_push(&catalog->functions, (Function){.guid = names_get(&rebuilt->profile->names, name)->guid}))
    return false;
  rebuilt->match->function_of[name] = id;
  rebuilt->uses[id].name = name;
  return true;
}

StackId rebuilt_add_stack(Rebuilt *rebuilt, InlineStack stack) {
  StackId id = (StackId)rebuilt->stacks.count;
  stack.next_sibling = rebuilt->stacks.items[stack.parent].first_child;
  if (!vec_push(&rebuilt->stacks, stack))
    return NO_STACK;
  rebuilt->stacks.items[stack.parent].first_child = id;
  rebuilt->uses[stack.function].is_inlined |= stack.parent != NO_STACK;
  return id;
}

// NO_STACK when memory runs out.
static StackId intern_stack(Rebuilt *rebuilt, Index *index, InlineStack wanted) {
  uint64_t hash = hash_pair(wanted.site, (uint64_t)wanted.parent << 32 | wanted.function);
  for (IndexProbe probe = index_probe(index, hash); index_next(&probe);) {
    const InlineStack *known = &rebuilt->stacks.items[probe.id];
    if (known->parent == wanted.parent && known->site == wanted.site && known->function == wanted.function)
      return probe.id;
  }
  StackId id = rebuilt_add_stack(rebuilt, wanted);
  return id && index_add(index, hash, id) ? id : NO_STACK;
}

// Returns the stack of each frame. The caller frees it.
static StackId *add_frames(Rebuilt *rebuilt, Index *index, const Frames *frames, bool are_probes) {
  StackId *stacks = new_array(StackId, frames->count);
  for (FrameId id = 1; stacks && id < frames->count; id++) {
    const Frame *frame = &frames->items[id];
    InlineStack stack = {.function = rebuilt_namesake(rebuilt, frame->function), .parent = stacks[frame->parent]};
    if (frame->parent)
      stack.site = are_probes ? site_make(frame->line, 0)
                              : rebuilt_site(rebuilt, frame->binary, frame->line, frame->discriminator);
    stacks[id] = intern_stack(rebuilt, index, stack);
    if (!stacks[id]) {
      free(stacks);
      return NULL;
    }
  }
  return stacks;
}

static bool add_probes(Rebuilt *rebuilt, Index *index) {
  const Catalog *catalog = &rebuilt->match->catalog;
  StackId *stacks = add_frames(rebuilt, index, &catalog->probe_frames, true);
  bool ok = stacks != NULL;
  for (size_t i = 0; ok && i < catalog->calls.count; i++) {
    const CallProbe *probe = &catalog->calls.items[i];
    ok = vec_push(&rebuilt->calls,
                  (RemainingCall){site_make(probe->index, 0), stacks[probe->frame], NO_FUNCTION, probe->is_indirect});
  }
  free(stacks);
  return ok;
}

static bool holds_profiled_code(const Rebuilt *rebuilt, FrameId top) {
  const Frame *frames = rebuilt->match->catalog.dwarf_frames.items;
  for (FrameId id = top; id < frames[top].end; id++)
    if (rebuilt->uses[rebuilt_namesake(rebuilt, frames[id].function)].name)
      return true;
  return false;
}

static bool add_call_instructions(Rebuilt *rebuilt, const StackId *stacks, bool everywhere, Error *error) {
  const Catalog *catalog = &rebuilt->match->catalog;
  bool ok = true;
  rebuilt->shows_calls = rebuilt_has_call_probes(rebuilt);
  for (size_t i = 0; ok && i < catalog->copies.count; i++) {
    const Copy *copy = &catalog->copies.items[i];
    const MachineCode *code = &catalog->binaries.items[copy->binary]->code;
    rebuilt->shows_calls |= code->decode != NULL;
    if (code->decode && copy->tree && (everywhere || holds_profiled_code(rebuilt, copy->tree)))
      ok = rebuilt_scan_code(rebuilt, copy, stacks + copy->tree, error) && (!code->out_of_memory || fail_memory(error));
  }
  return ok;
}

static int compare_call_places(const void *left, const void *right) {
  const RemainingCall *a = left, *b = right;
  return a->caller != b->caller ? COMPARE(a->caller, b->caller) : COMPARE(a->site, b->site);
}

static int compare_calls(const void *left, const void *right) {
  int order = compare_call_places(left, right);
  return order ? order : COMPARE(((const RemainingCall *)right)->callee, ((const RemainingCall *)left)->callee);
}

void rebuilt_settle_calls(Rebuilt *rebuilt) {
  vec_sort(&rebuilt->calls, compare_calls);
  RemainingCall *calls = rebuilt->calls.items;
  size_t kept = 0;
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    if (kept && calls[i].site != LOST_SITE && compare_call_places(&calls[kept - 1], &calls[i]) == 0)
      calls[kept - 1].is_indirect |= calls[i].is_indirect;
    else
      calls[kept++] = calls[i];
  }
  rebuilt->calls.count = kept;
}

bool rebuilt_open(Rebuilt *rebuilt, BinaryMatch *match, Profile *profile, Error *error) {
  Binaries binaries = match->catalog.binaries;
  *rebuilt = (Rebuilt){.match = match,
                       .profile = profile,
                       .stubs = new_array(Plt, binaries.count),
                       .uses = new_array(FunctionUse, match->catalog.functions.count + names_limit(&profile->names)),
                       .matched_count = match->catalog.functions.count,
                       .is_stale = new_array(bool, names_limit(&profile->names))};
  for (size_t i = 0; rebuilt->stubs && i < binaries.count; i++) {
    const SymbolTable *symbols = &binaries.items[i]->symbols;
    rebuilt->stubs[i] = plt_find(&binaries.items[i]->file);
    rebuilt->is_flow_sensitive |=
        symbols->marks_fs_discriminators || (symbols->is_stripped && profile->fs_discriminators);
  }
  if (!rebuilt->stubs || !rebuilt->uses || !rebuilt->is_stale || !vec_push(&rebuilt->stacks, (InlineStack){0}) ||
      !paths_open(&rebuilt->paths, profile, rebuilt->is_flow_sensitive || profile->fs_discriminators))
    return fail_memory(error);
  pair_unique_names(rebuilt);
  locate_functions(rebuilt);
  return true;
}

bool rebuilt_read(Rebuilt *rebuilt, Error *error) {
  const Catalog *catalog = &rebuilt->match->catalog;
  const Profile *profile = rebuilt->profile;
  // A function that was renamed could be any of those that the profile does not name.
  bool scans_all = survey_functions(rebuilt) && profile->probe_based;
  // Optimisation can take an inlinee's probes and leave its code, or the reverse, so either is proof.
  Index index = {0};
  StackId *of_dwarf = add_frames(rebuilt, &index, &catalog->dwarf_frames, false);
  bool ok = of_dwarf && (!profile->probe_based || add_probes(rebuilt, &index))
                ? add_call_instructions(rebuilt, of_dwarf, scans_all, error)
                : fail_memory(error);
  rebuilt_settle_calls(rebuilt);
  free(of_dwarf);
  index_free(&index);
  return ok;
}

void rebuilt_free(Rebuilt *rebuilt) {
  vec_free(&rebuilt->stacks);
  vec_free(&rebuilt->calls);
  vec_free(&rebuilt->strays);
  paths_free(&rebuilt->paths);
  free(rebuilt->stubs);
  free(rebuilt->uses);
  free(rebuilt->is_stale);
}

static int compare_sightings(const void *left, const void *right) {
  const Sighting *a = left, *b = right;
  if (a->group != b->group)
    return COMPARE(a->group, b->group);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

static bool is_guarded(const Rebuilt *rebuilt, const InlineStack *stack) {
  RemainingCall place = {.site = stack->site, .caller = stack->parent};
  const RemainingCall *call = vec_search(&rebuilt->calls, &place, compare_call_places);
  return call && call->callee != stack->function;
}

static void unite_sightings(Sightings *sightings) {
  vec_sort(sightings, compare_sightings);
  size_t kept = 0;
  for (size_t i = 0; i < sightings->count; i++) {
    const Sighting *next = &sightings->items[i];
    if (!kept || compare_sightings(&sightings->items[kept - 1], next) != 0) {
      sightings->items[kept++] = *next;
      continue;
    }
    Sighting *sum = &sightings->items[kept - 1];
    sum->inlined += next->inlined;
    sum->called += next->called;
    sum->guarded += next->guarded;
    sum->is_indirect |= next->is_indirect;
  }
  sightings->count = kept;
}

bool sightings_gather(const Rebuilt *rebuilt, const uint32_t *groups, Sightings *out) {
  const InlineStack *stacks = rebuilt->stacks.items;
  if (!vec_reserve(out, rebuilt->stacks.count + rebuilt->calls.count))
    return false;
  for (StackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &stacks[id];
    if (stack->parent)
      out->items[out->count++] =
          (Sighting){stack->site, groups ? groups[stack->parent] : stacks[stack->parent].function, stack->function,
                     .inlined = 1, .guarded = is_guarded(rebuilt, stack)};
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    out->items[out->count++] = (Sighting){call->site, groups ? groups[call->caller] : stacks[call->caller].function,
                                          call->callee, .called = 1, .is_indirect = call->is_indirect};
  }
  unite_sightings(out);
  return true;
}

size_t sightings_seek(const Sightings *sightings, uint32_t group, Site site) {
  Sighting wanted = {.site = site, .group = group};
  return vec_lower_bound(sightings, &wanted, compare_sightings);
}

const Sighting *sightings_find(const Sightings *sightings, uint32_t group, Site site, FunctionId callee) {
  Sighting wanted = {.site = site, .group = group, .callee = callee};
  return vec_search(sightings, &wanted, compare_sightings);
}
