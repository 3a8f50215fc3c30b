#include "inline/candidates.h"

#include "profile/entry_count.h"
#include "profile/order.h"
#include "profile/trie.h"

typedef struct {
  uint64_t sum, max;
  uint32_t lines;
} BodyFigures;

static void add_line(BodyFigures *figures, uint64_t count) {
  figures->sum = count_sum(figures->sum, count);
  figures->max = count_max(figures->max, count);
  figures->lines++;
}

static BodyFigures figures_of_settled(const Body *body) {
  BodyFigures figures = {0};
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE)
      add_line(&figures, sample.count);
  return figures;
}

// The copies of a line count as one.
static bool figures_of_flow_sensitive(CandidateTable *candidates, NodeId id, BodyFigures *out) {
  Profile *profile = candidates->profile;
  Samples *samples = &candidates->copies;
  if (!node_load(profile, id, samples))
    return false;
  for (size_t i = 0; i < samples->count; i++)
    samples->items[i].site = site_for_compiler(profile, samples->items[i].site);
  if (!samples_normalise(samples, &profile->bodies))
    return false;
  *out = (BodyFigures){0};
  for (size_t i = 0; i < samples->count; i++)
    if (samples->items[i].kind == SAMPLE_LINE)
      add_line(out, samples->items[i].count);
  return true;
}

static bool figures_of(CandidateTable *candidates, NodeId id, BodyFigures *out) {
  Body *body = &node_at(candidates->profile, id)->body;
  if (!body_normalise(body, &candidates->profile->bodies))
    return false;
  if (candidates->profile->fs_discriminators)
    return figures_of_flow_sensitive(candidates, id, out);
  *out = figures_of_settled(body);
  return true;
}

static ContextSize size_with_lines(const CandidateTable *candidates, NodeId id, uint32_t lines) {
  ContextSize size = {.source = SIZE_FROM_LINES};
  if (candidates->sizes)
    size = sizes_of_context(candidates->sizes, candidates->profile, id);
  if (size.source == SIZE_FROM_LINES)
    size.bytes = lines;
  return size;
}

bool survey_size(CandidateTable *candidates, NodeId id, ContextSize *out) {
  BodyFigures figures;
  if (!figures_of(candidates, id, &figures))
    return false;
  *out = size_with_lines(candidates, id, figures.lines);
  return true;
}

// A gap is taken to be entered as often as the hottest record just below it.
static uint64_t hottest_entry_below(const Profile *profile, NodeId gap) {
  uint64_t entry = 0;
  for (NodeId id = gap; id;) {
    const Node *node = node_at(profile, id);
    entry = count_max(entry, entry_count_sampled(profile, node));
    id = node_has_record(node) ? trie_skip(profile, id, gap) : trie_next(profile, id, gap);
  }
  return entry;
}

// NO_NODE unless the node has one child, and that is a gap.
static NodeId next_in_run(const Profile *profile, NodeId gap) {
  NodeId id = node_at(profile, gap)->first_child;
  return id && !node_at(profile, id)->next_sibling && !node_has_record(node_at(profile, id)) ? id : NO_NODE;
}

// The gaps of an unbranched run share one entry. A long run keeps it, or each of its gaps would walk the rest.
static uint64_t entry_of_gap(CandidateTable *candidates, NodeId gap) {
  enum { LONG_RUN = 16 };
  const Profile *profile = candidates->profile;
  if (candidates->gap_entries && candidates->gap_entries[gap].era == candidates->era)
    return candidates->gap_entries[gap].entry;
  size_t length = 0;
  for (NodeId id = gap; id && length < LONG_RUN; id = next_in_run(profile, id))
    length++;
  uint64_t entry = hottest_entry_below(profile, gap);
  if (length == LONG_RUN && !candidates->gap_entries)
    candidates->gap_entries = new_array(GapEntry, profile->nodes.count);
  for (NodeId id = gap; id && length == LONG_RUN && candidates->gap_entries; id = next_in_run(profile, id))
    candidates->gap_entries[id] = (GapEntry){entry, candidates->era};
  return entry;
}

// Loads the node's samples into `lines`. A flow-sensitive profile lists a call at each copy that code generation made
// of it, but has its context at the one site that the inliner sees, so the targets are gathered there.
static bool load_calls(CandidateTable *candidates, NodeId id) {
  Profile *profile = candidates->profile;
  if (!node_load(profile, id, &candidates->lines))
    return false;
  for (size_t i = 0; profile->fs_discriminators && i < candidates->lines.count; i++) {
    Sample *sample = &candidates->lines.items[i];
    if (sample->kind == SAMPLE_TARGET && !trie_find_child(profile, id, sample->site, sample->name))
      sample->site = site_for_compiler(profile, sample->site);
  }
  return !profile->fs_discriminators || samples_normalise(&candidates->lines, &profile->bodies);
}

// The samples are those of the node's parent.
static uint64_t listed_count(const Samples *samples, const Node *node) {
  const Sample *target = samples_find(samples, node->site, SAMPLE_TARGET, node->name);
  return target ? target->count : 0;
}

static uint64_t sampled_count(CandidateTable *candidates, NodeId id, uint64_t listed) {
  const Node *node = node_at(candidates->profile, id);
  if (node_has_record(node))
    return count_max(entry_count_sampled(candidates->profile, node), listed);
  return listed ? listed : entry_of_gap(candidates, id);
}

// LLVM takes a context with any samples to have been entered once.
static uint64_t call_count(const Node *node, uint64_t sampled) { return sampled ? sampled : node->total > 0; }

static uint64_t hash_site(NameId caller, Site site, NameId callee) {
  return hash_pair((uint64_t)caller << 32 | callee, site);
}

CallGraphEdge *candidates_find_edge(const CandidateTable *candidates, NameId caller, Site site, NameId callee) {
  for (IndexProbe probe = index_probe(&candidates->site_index, hash_site(caller, site, callee)); index_next(&probe);) {
    CallGraphEdge *found = &candidates->sites.items[probe.id - 1];
    if (found->caller == caller && found->callee == callee && found->site == site)
      return found;
  }
  return NULL;
}

static bool survey_children(CandidateTable *candidates, NodeId parent) {
  Profile *profile = candidates->profile;
  const Node *caller = node_at(profile, parent);
  if (caller->first_child && !load_calls(candidates, parent))
    return false;
  for (NodeId id = caller->first_child; id; id = node_at(profile, id)->next_sibling) {
    const Node *node = node_at(profile, id);
    InputFunction *callee = &candidates->functions[node->name];
    candidates->functions[caller->name].has_callees = true;
    CallGraphEdge *site = candidates_find_edge(candidates, caller->name, node->site, node->name);
    if (!site) {
      if (!vec_push(&candidates->sites,
                    (CallGraphEdge){.caller = caller->name, .callee = node->name, .site = node->site}) ||
          !index_add(&candidates->site_index, hash_site(caller->name, node->site, node->name),
                     (uint32_t)candidates->sites.count))
        return false;
      site = &vec_last(&candidates->sites);
      callee->sites++;
    }
    uint64_t count = sampled_count(candidates, id, listed_count(&candidates->lines, node));
    site->count = count_sum(site->count, count);
    if (node_has_record(node))
      callee->count = count_sum(callee->count, count);
    if (node_has_record(node) && node_has_record(caller))
      site->weight = count_sum(site->weight, call_count(node, count));
  }
  return true;
}

static bool survey_record(CandidateTable *candidates, NodeId id) {
  BodyFigures figures;
  if (!figures_of(candidates, id, &figures))
    return false;
  const Node *node = node_at(candidates->profile, id);
  InputFunction *function = &candidates->functions[node->name];
  ContextSize size = size_with_lines(candidates, id, figures.lines);
  if (size.source != SIZE_FROM_STAND_IN)
    function->size = count_max(function->size, size.bytes);
  if (node->parent == ROOT)
    function->count = count_sum(function->count, entry_count_sampled(candidates->profile, node));
  function->total = count_sum(function->total, figures.sum);
  function->checksum = count_max(function->checksum, node->checksum);
  function->contexts++;
  candidates->contexts++;
  candidates->samples = count_sum(candidates->samples, figures.sum);
  candidates->heads = count_sum(candidates->heads, node->head);
  if (candidates->hottest_inside)
    candidates->hottest_inside[id] = figures.max;
  return true;
}

bool survey_take(CandidateTable *candidates, Profile *profile, BinarySizes *sizes) {
  *candidates = (CandidateTable){.profile = profile, .sizes = sizes, .era = 1};
  candidates->functions = new_array(InputFunction, names_limit(&profile->names));
  if (profile->layout == LAYOUT_NESTED)
    candidates->hottest_inside = new_array(uint64_t, profile->nodes.count);
  if (!candidates->functions || (profile->layout == LAYOUT_NESTED && !candidates->hottest_inside))
    return false;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    node_prefetch_body(profile, id + 2 * PREFETCH_DISTANCE);
    if (node_is_alive(node) &&
        ((node_has_record(node) && !survey_record(candidates, id)) || !survey_children(candidates, id)))
      return false;
  }
  for (NameId name = 1; sizes && name < names_limit(&profile->names); name++) {
    InputFunction *function = &candidates->functions[name];
    function->facts = sizes_of_function(sizes, name);
    if (!function->checksum && profile->probe_based)
      function->checksum = function->facts.checksum;
  }
  if (!candidates->hottest_inside)
    return true;
  if (!trie_list(profile, ROOT, &candidates->children))
    return false;
  while (candidates->children.count) {
    NodeId id = vec_pop(&candidates->children);
    uint64_t *above = &candidates->hottest_inside[node_at(profile, id)->parent];
    *above = count_max(*above, candidates->hottest_inside[id]);
  }
  return true;
}

void survey_free(CandidateTable *candidates) {
  if (candidates->sizes)
    sizes_free(candidates->sizes);
  free(candidates->functions);
  free(candidates->hottest_inside);
  free(candidates->gap_entries);
  vec_free(&candidates->sites);
  index_free(&candidates->site_index);
  vec_free(&candidates->lines);
  vec_free(&candidates->site_counts);
  vec_free(&candidates->copies);
  vec_free(&candidates->children);
  vec_free(&candidates->rivals);
}

// Only what has been added to since the survey needs a second look.
static bool find_hottest_inside(CandidateTable *candidates, NodeId top, uint64_t *hottest) {
  Profile *profile = candidates->profile;
  for (NodeId id = top; id;) {
    BodyFigures figures = {.max = candidates->hottest_inside[id]};
    bool changed = node_at(profile, id)->state & STATE_SYNTHETIC;
    if (changed && !figures_of(candidates, id, &figures))
      return false;
    *hottest = count_max(*hottest, figures.max);
    id = changed ? trie_next(profile, id, top) : trie_skip(profile, id, top);
  }
  return true;
}

static bool is_recursive(CandidateTable *candidates, Caller caller, NameId callee) {
  InputFunction *function = &candidates->functions[callee];
  bool seen = function->has_callees && (callee == caller.root || function->last_root == caller.root);
  function->last_root = caller.root;
  for (NodeId id = caller.node; seen && id != ROOT; id = node_at(candidates->profile, id)->parent)
    if (node_at(candidates->profile, id)->name == callee)
      return true;
  return false;
}

static bool describe_call(CandidateTable *candidates, Caller caller, NodeId id, InlineCandidate *call) {
  Profile *profile = candidates->profile;
  BodyFigures figures;
  if (!figures_of(candidates, id, &figures) ||
      (candidates->hottest_inside && !find_hottest_inside(candidates, id, &figures.max)))
    return false;
  const Node *node = node_at(profile, id);
  ContextSize size = size_with_lines(candidates, id, figures.lines);
  uint64_t listed = listed_count(&candidates->lines, node);
  uint64_t sampled = sampled_count(candidates, id, listed);
  *call = (InlineCandidate){
      .count = call_count(node, sampled),
      .sampled = sampled,
      .entry = entry_count_own(profile, node),
      .total = node->total,
      .max = figures.max,
      .measured_size = size.bytes,
      .site = node->site,
      .size = (double)size.bytes,
      .node = id,
      .callee = node->name,
      .caller = node_at(profile, caller.node)->name,
      .root = caller.root,
      .depth = caller.depth + 1,
      .lines = figures.lines,
      .site_rank = 1,
      .size_from = size.source,
      .was_inlined = candidates->all_were_inlined || (node->attributes & ATTRIBUTE_WAS_INLINED),
      .recursive = is_recursive(candidates, caller, node->name),
      .gap = !node_has_record(node),
  };
  // The caller's targets count towards their sites already.
  return call->count == listed ||
         vec_push(&candidates->site_counts, (Sample){.site = node->site, .count = call->count - listed});
}

static int compare_at_sites(const void *left, const void *right) {
  const InlineCandidate *a = *(InlineCandidate *const *)left, *b = *(InlineCandidate *const *)right;
  if (a->site != b->site)
    return COMPARE(a->site, b->site);
  return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

// Ranks the calls that share a site. The others are first already.
static bool rank_at_sites(CandidateTable *candidates, InlineCandidate *calls, size_t count) {
  candidates->rivals.count = 0;
  for (size_t i = 0; i < count; i++)
    if (calls[i].count_at_site > calls[i].count && !vec_push(&candidates->rivals, &calls[i]))
      return false;
  vec_sort(&candidates->rivals, compare_at_sites);
  InlineCandidate **rivals = candidates->rivals.items;
  for (size_t i = 1; i < candidates->rivals.count; i++)
    if (rivals[i]->site == rivals[i - 1]->site)
      rivals[i]->site_rank = rivals[i - 1]->site_rank + 1;
  return true;
}

bool survey_calls(CandidateTable *candidates, Caller caller, InlineCandidates *out) {
  Profile *profile = candidates->profile;
  if (!node_at(profile, caller.node)->first_child)
    return true;
  Samples *lines = &candidates->lines, *site_counts = &candidates->site_counts;
  candidates->children.count = site_counts->count = 0;
  if (!order_children_by_key(profile, caller.node, &candidates->children) ||
      !vec_reserve(out, candidates->children.count))
    return false;
  for (size_t i = 0; i < candidates->children.count; i++)
    node_prefetch_body(profile, candidates->children.items[i]);
  if (!load_calls(candidates, caller.node))
    return false;
  for (size_t i = 0; i < lines->count; i++)
    if (lines->items[i].kind == SAMPLE_TARGET &&
        !vec_push(site_counts, (Sample){.site = lines->items[i].site, .count = lines->items[i].count}))
      return false;
  InlineCandidate *calls = out->items + out->count;
  for (size_t i = 0; i < candidates->children.count; i++)
    if (!describe_call(candidates, caller, candidates->children.items[i], &calls[i]))
      return false;
  if (!samples_normalise(site_counts, &profile->bodies))
    return false;
  for (size_t i = 0; i < candidates->children.count; i++) {
    const Sample *sum = samples_find(site_counts, calls[i].site, SAMPLE_LINE, NO_NAME);
    calls[i].count_at_site = sum ? sum->count : 0;
    calls[i].shares_probe = profile->probe_based && calls[i].count_at_site > calls[i].count;
  }
  out->count += candidates->children.count;
  return rank_at_sites(candidates, calls, candidates->children.count);
}
