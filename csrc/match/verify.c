#include "match/verify.h"

#include "binary/discriminator.h"
#include "match/match.h"
#include "profile/layout.h"
#include "profile/order.h"
#include "profile/trie.h"

enum { FS_BASE_DISCRIMINATOR_MASK = 0xff };

// A call probe in the code of a node.
typedef struct {
  NodeId caller;
  uint32_t index;
  bool is_indirect;
} RemainingCall;

typedef struct {
  NameId name;
  bool has_own_tree, is_inlined;
  bool base_was_merged;
  uint32_t module; // Of its out-of-line copy.
} FunctionUse;

typedef struct {
  const Catalog *catalog;
  const Profile *profile;
  const Match *match;
  const Frames *frames;  // The trees being walked: DWARF's, then those of the probes.
  FunctionUse *uses;     // By FunctionId.
  NodeId *node_of_frame; // During one walk.
  bool *reached;         // By NodeId: the binary has this path.
  NodeId *base_of;       // By NodeId.
  VEC(RemainingCall) calls;
} Verifier;

// DWARF packs other numbers above the base discriminator, which is all that a profile's sites hold.
static uint32_t base_discriminator(const Profile *profile, uint32_t packed) {
  return profile->fs_discriminators ? packed & FS_BASE_DISCRIMINATOR_MASK : discriminator_first_part(packed);
}

static FunctionId function_of(const Verifier *v, NodeId id) {
  return v->match->function_of[node_at(v->profile, id)->name];
}

static void note_inlinees(Verifier *v, const Frames *frames) {
  for (FrameId id = 1; id < frames->count; id++)
    v->uses[frames->items[id].function].is_inlined |= frames->items[id].parent != NO_FRAME;
}

static void survey_functions(Verifier *v) {
  for (NodeId id = ROOT + 1; id < v->profile->nodes.count; id++) {
    const Node *node = node_at(v->profile, id);
    if (node_is_alive(node) && function_of(v, id))
      v->uses[function_of(v, id)].name = node->name;
  }
  for (size_t i = 0; i < v->catalog->copies.count; i++) {
    const Copy *copy = &v->catalog->copies.items[i];
    v->uses[copy->function].module = copy->subprogram->origin->module;
    v->uses[copy->function].has_own_tree = true;
  }
  // A top-level record alone is no proof: inlined probes that lost their debug location form one too.
  for (FunctionId id = 1; id < v->catalog->functions.count; id++) {
    const Function *function = function_at(v->catalog, id);
    v->uses[id].has_own_tree |= function->probe_tree && function->has_symbol;
  }
  note_inlinees(v, &v->catalog->dwarf_frames);
  note_inlinees(v, &v->catalog->probe_frames);
}

static Site site_of(const Verifier *v, const Frame *frame) {
  if (v->profile->probe_based)
    return site_make(v->frames == &v->catalog->probe_frames ? frame->line : probe_index_in(frame->discriminator), 0);
  return site_make(frame->line, base_discriminator(v->profile, frame->discriminator));
}

static bool reach(Verifier *v, FrameId frame, NodeId node) {
  v->node_of_frame[frame] = node;
  v->reached[node] = true;
  if (v->frames != &v->catalog->probe_frames)
    return true;
  for (size_t i = v->frames->items[frame].first_call; i < v->catalog->calls.count; i++) {
    const CallProbe *call = &v->catalog->calls.items[i];
    if (call->frame != frame)
      break;
    if (!vec_push(&v->calls, (RemainingCall){node, call->index, call->is_indirect}))
      return false;
  }
  return true;
}

// Follows the binary's tree and the profile's together, for as long as they agree.
static bool walk_together(Verifier *v, FrameId top, NodeId base) {
  const Frame *frames = v->frames->items;
  if (!reach(v, top, base))
    return false;
  for (FrameId id = top + 1; id < frames[top].end;) {
    const Frame *frame = &frames[id];
    NodeId node =
        trie_find_child(v->profile, v->node_of_frame[frame->parent], site_of(v, frame), v->uses[frame->function].name);
    if (node && !reach(v, id, node))
      return false;
    id = node ? id + 1 : frame->end;
  }
  return true;
}

static int compare_calls(const void *left, const void *right) {
  const RemainingCall *a = left;
  const RemainingCall *b = right;
  if (a->caller != b->caller)
    return COMPARE(a->caller, b->caller);
  return a->index != b->index ? COMPARE(a->index, b->index) : COMPARE(a->is_indirect, b->is_indirect);
}

// A function that was inlined everywhere has no tree of its own, so its paths are looked for inside its callers.
static bool walk_trees(Verifier *v, const Frames *frames) {
  v->frames = frames;
  free(v->node_of_frame);
  v->node_of_frame = new_array(NodeId, frames->count);
  if (!v->node_of_frame)
    return false;
  for (FrameId id = 1; id < v->frames->count; id++) {
    const Frame *frame = &v->frames->items[id];
    const FunctionUse *use = &v->uses[frame->function];
    if (!use->name || (frame->parent && use->has_own_tree))
      continue;
    NodeId base = trie_find_child(v->profile, ROOT, 0, use->name);
    if (base && !walk_together(v, id, base))
      return false;
  }
  vec_sort(&v->calls, compare_calls);
  return true;
}

static bool has_call(const Verifier *v, const Node *node, bool is_indirect) {
  RemainingCall wanted = {node->parent, site_line(node->site), is_indirect};
  return v->calls.count && bsearch(&wanted, v->calls.items, v->calls.count, sizeof wanted, compare_calls);
}

// What the binary shows at the call itself, for a node whose caller's context is there.
static RefusalCause cause_at_site(const Verifier *v, NodeId id) {
  const Node *node = node_at(v->profile, id);
  const Function *callee = function_at(v->catalog, function_of(v, id));
  if (node_is_stale(node_at(v->profile, node->parent), function_at(v->catalog, function_of(v, node->parent))))
    return REFUSED_STALE;
  bool is_defined = callee->has_symbol || v->uses[function_of(v, id)].has_own_tree;
  bool is_direct = v->profile->probe_based ? has_call(v, node, false) : is_defined || callee->is_imported;
  bool is_indirect = has_call(v, node, true);
  if (!is_direct && !is_indirect)
    return REFUSED_CALL_GONE;
  if (node->name == node_at(v->profile, v->base_of[id])->name)
    return REFUSED_RECURSIVE;
  if (is_indirect)
    return REFUSED_INDIRECT;
  return is_defined ? REFUSED_UNKNOWN : REFUSED_EXTERNAL;
}

static RefusalCause cause_of(const Verifier *v, NodeId id) {
  if (!v->reached[v->base_of[id]])
    return REFUSED_NO_CALLER;
  if (!v->reached[node_at(v->profile, id)->parent])
    return REFUSED_WITH_CALLER;
  RefusalCause cause = cause_at_site(v, id);
  if (cause != REFUSED_UNKNOWN)
    return cause;
  const FunctionUse *callee = &v->uses[function_of(v, id)];
  const FunctionUse *outermost = &v->uses[function_of(v, v->base_of[id])];
  // Each module that uses a C++ inline function has its own copy, under a weak symbol.
  if (callee->module && outermost->module && callee->module != outermost->module &&
      !v->catalog->inlines_across_modules && !function_at(v->catalog, function_of(v, id))->is_weak)
    return REFUSED_OTHER_MODULE;
  if (!callee->is_inlined)
    return REFUSED_NEVER_INLINED;
  return outermost->base_was_merged ? REFUSED_BASE_MERGED : REFUSED_UNKNOWN;
}

// The compiler adds an inlinee of a nested profile that stays a direct call to its function's base.
static void find_bases(Verifier *v, const NodeIds *order) {
  for (size_t i = 0; i < order->count; i++) {
    NodeId id = order->items[i];
    const Node *node = node_at(v->profile, id);
    v->base_of[id] = node->parent == ROOT ? id : v->base_of[node->parent];
    if (v->profile->layout == LAYOUT_NESTED && v->reached[node->parent] && !v->reached[id] &&
        !(node->attributes & ATTRIBUTE_DUPLICATED) && cause_at_site(v, id) == REFUSED_UNKNOWN)
      v->uses[function_of(v, id)].base_was_merged = true;
  }
}

static void add_mark(MarkSums *sums, const Refusal *mark) {
  sums->marks++;
  sums->count = count_sum(sums->count, mark->count);
  sums->samples = count_sum(sums->samples, mark->samples);
}

static int compare_refusals(const void *left, const void *right) {
  const Refusal *a = left;
  const Refusal *b = right;
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->order, b->order);
}

static bool judge_marks(const Verifier *v, const NodeIds *order, const uint64_t *entries, Verdict *out) {
  for (size_t i = 0; i < order->count; i++) {
    NodeId id = order->items[i];
    const Node *node = node_at(v->profile, id);
    // A base can carry a mark that it gained in a sum, where it asks for nothing.
    if (node->parent == ROOT || !node_has_record(node) || !(node->attributes & ATTRIBUTE_SHOULD_INLINE))
      continue;
    Refusal mark = {.node = id, .count = entries[id], .samples = body_sum(&node->body), .order = i};
    add_mark(&out->marked, &mark);
    if (v->reached[id]) {
      add_mark(&out->honoured, &mark);
      continue;
    }
    mark.cause = cause_of(v, id);
    if (!vec_push(&out->refused, mark))
      return false;
  }
  vec_sort(&out->refused, compare_refusals);
  return true;
}

static bool compare_trees(Profile *profile, const Match *match, Verdict *out) {
  Verifier v = {.catalog = &match->catalog, .profile = profile, .match = match};
  v.uses = new_array(FunctionUse, v.catalog->functions.count);
  v.reached = new_array(bool, profile->nodes.count);
  v.base_of = new_array(NodeId, profile->nodes.count);
  uint64_t *entries = profile_entries(profile);
  uint32_t *ranks = order_rank_functions(profile);
  NodeIds order = {0};
  bool ok = v.uses && v.reached && v.base_of && entries && ranks && order_contexts(profile, ROOT, ranks, &order);
  if (ok)
    survey_functions(&v);
  // Optimisation can take an inlinee's probes and leave its code, or the reverse, so either is proof.
  ok = ok && walk_trees(&v, &v.catalog->dwarf_frames) && walk_trees(&v, &v.catalog->probe_frames);
  if (ok)
    find_bases(&v, &order);
  ok = ok && judge_marks(&v, &order, entries, out);

  vec_free(&order);
  free(ranks);
  free(entries);
  vec_free(&v.calls);
  free(v.base_of);
  free(v.reached);
  free(v.node_of_frame);
  free(v.uses);
  return ok;
}

static bool has_first_lines(const Catalog *catalog) {
  for (size_t i = 0; i < catalog->copies.count; i++)
    if (catalog->copies.items[i].subprogram->origin->first_line)
      return true;
  return false;
}

// Without these checks, every mark would look refused.
static bool check_evidence(const Catalog *catalog, const Profile *profile, Error *error) {
  const Binary *binary = catalog->binaries.items[0];
  const char *path = binary->file.path;
  if (profile->probe_based)
    return binary->has_probes ||
           fail(error, "%s: the profile has probes and the binary has none; build it with -fpseudo-probe-for-profiling",
                path);
  if (binary->has_probes)
    return fail(error, "%s: the binary has probes, but the profile is line-based", path);
  return has_first_lines(catalog) ||
         fail(error,
              "%s: the binary lacks the DWARF that shows what was inlined; build it with -g, or with "
              "-gline-tables-only -fdebug-info-for-profiling, and keep its debug files",
              path);
}

bool verify_marks(Binary *binary, Profile *profile, Verdict *out, Error *error) {
  *out = (Verdict){0};
  Match match;
  bool ok = match_build(&match, (Binaries){&binary, 1}, profile, true, error) &&
            check_evidence(&match.catalog, profile, error) && match_check(&match, profile, error) &&
            (compare_trees(profile, &match, out) || fail_memory(error));
  match_free(&match);
  return ok;
}
