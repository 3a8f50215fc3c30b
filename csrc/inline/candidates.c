// Computes the facts from which a policy, a Lua script, decides what to inline, like CSPreInliner::getInlineCandidates
// in llvm-profgen. One pass over the input sums counts by function and by call site. Later, each call that is offered
// gets its count, size and rank from the trie as it then stands.
//
// As in LLVM, a call's count is the larger of the callee's entry count and the call target's count in the caller. A
// gap, which is a context with no samples of its own, has no entry count, so without a call target its count is
// estimated from the contexts below it.
#include "inline/candidates.h"

#include "profile/entry_count.h"
#include "profile/order.h"
#include "profile/trie.h"

// The sum, the maximum and the number of a body's line counts.
typedef struct {
  uint64_t sum, max;
  uint32_t lines;
} BodyStats;

static void add_line(BodyStats *stats, uint64_t count) {
  stats->sum = count_sum(stats->sum, count);
  stats->max = count_max(stats->max, count);
  stats->lines++;
}

// With flow-sensitive discriminators, the copies that code generation made of a line count as one line.
static bool flow_sensitive_stats(CandidateTable *table, NodeId id, BodyStats *out) {
  Profile *profile = table->profile;
  Samples *samples = &table->copies;
  if (!node_load(profile, id, samples))
    return false;
  for (size_t i = 0; i < samples->count; i++)
    samples->items[i].site = site_for_compiler(profile, samples->items[i].site);
  if (!samples_normalise(samples, &profile->bodies))
    return false;
  *out = (BodyStats){0};
  for (size_t i = 0; i < samples->count; i++)
    if (samples->items[i].kind == SAMPLE_LINE)
      add_line(out, samples->items[i].count);
  return true;
}

static bool body_stats(CandidateTable *table, NodeId id, BodyStats *out) {
  Body *body = &node_at(table->profile, id)->body;
  if (!body_normalise(body, &table->profile->bodies))
    return false;
  if (table->profile->fs_discriminators)
    return flow_sensitive_stats(table, id, out);
  BodyStats stats = {0};
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE)
      add_line(&stats, sample.count);
  *out = stats;
  return true;
}

static ContextSize size_with_lines(const CandidateTable *table, NodeId id, uint32_t lines) {
  ContextSize size = {.source = SIZE_FROM_LINES};
  if (table->sizes)
    size = sizes_of_context(table->sizes, table->profile, id);
  if (size.source == SIZE_FROM_LINES)
    size.bytes = lines;
  return size;
}

bool candidates_measure(CandidateTable *table, NodeId id, ContextSize *out) {
  BodyStats stats;
  if (!body_stats(table, id, &stats))
    return false;
  *out = size_with_lines(table, id, stats.lines);
  return true;
}

// Estimates a gap's entry count as the largest among the nearest records below it.
static uint64_t hottest_entry_below(const Profile *profile, NodeId gap) {
  uint64_t entry = 0;
  for (NodeId id = gap; id;) {
    const Node *node = node_at(profile, id);
    entry = count_max(entry, entry_count_sampled(profile, node));
    id = node_has_record(node) ? trie_next_after_subtree(profile, id, gap) : trie_next(profile, id, gap);
  }
  return entry;
}

// The gap's only child if that is a gap too, and otherwise NO_NODE.
static NodeId next_in_chain(const Profile *profile, NodeId gap) {
  NodeId id = node_at(profile, gap)->first_child;
  return id && !node_at(profile, id)->next_sibling && !node_has_record(node_at(profile, id)) ? id : NO_NODE;
}

// The gaps of an unbranched chain share one entry count. It is cached for a long chain, since otherwise each gap would
// walk the rest. Without the cache, a run on 1,200 chains of 590 gaps takes four times as long: about 8 s.
static uint64_t entry_of_gap(CandidateTable *table, NodeId gap) {
  enum { LONG_CHAIN = 16 };
  const Profile *profile = table->profile;
  if (table->gap_entries && table->gap_entries[gap].generation == table->generation)
    return table->gap_entries[gap].entry;
  size_t length = 0;
  for (NodeId id = gap; id && length < LONG_CHAIN; id = next_in_chain(profile, id))
    length++;
  uint64_t entry = hottest_entry_below(profile, gap);
  if (length == LONG_CHAIN && !table->gap_entries)
    table->gap_entries = new_array(GapEntry, profile->nodes.count);
  for (NodeId id = gap; id && length == LONG_CHAIN && table->gap_entries; id = next_in_chain(profile, id))
    table->gap_entries[id] = (GapEntry){entry, table->generation};
  return entry;
}

// Loads the node's samples into `lines`. A flow-sensitive profile lists a call target at each copy that code generation
// made of the call, but has the callee's context at the one site that the inliner sees. So each target without a
// context at its own site is moved to the inliner's site, and summed there.
static bool load_calls(CandidateTable *table, NodeId id) {
  Profile *profile = table->profile;
  if (!node_load(profile, id, &table->lines))
    return false;
  for (size_t i = 0; profile->fs_discriminators && i < table->lines.count; i++) {
    Sample *sample = &table->lines.items[i];
    if (sample->kind == SAMPLE_TARGET && !trie_find_child(profile, id, sample->site, sample->name))
      sample->site = site_for_compiler(profile, sample->site);
  }
  return !profile->fs_discriminators || samples_normalise(&table->lines, &profile->bodies);
}

// The count of the call target for `node` among its parent's samples.
static uint64_t listed_count(const Samples *samples, const Node *node) {
  const Sample *target = samples_find(samples, node->site, SAMPLE_TARGET, node->name);
  return target ? target->count : 0;
}

// A call's count without LLVM's floor of 1. `listed` is the count of its call target in the caller.
static uint64_t sampled_count(CandidateTable *table, NodeId id, uint64_t listed) {
  const Node *node = node_at(table->profile, id);
  if (node_has_record(node))
    return count_max(entry_count_sampled(table->profile, node), listed);
  return listed ? listed : entry_of_gap(table, id);
}

// LLVM takes a context with any samples to have been entered at least once.
static uint64_t call_count(const Node *node, uint64_t sampled) { return sampled ? sampled : node->total > 0; }

static uint64_t hash_site(NameId caller, Site site, NameId callee) {
  return hash_pair((uint64_t)caller << 32 | callee, site);
}

CallGraphEdge *candidates_find_edge(const CandidateTable *table, NameId caller, Site site, NameId callee) {
  for (IndexProbe probe = index_probe(&table->edge_index, hash_site(caller, site, callee)); index_next(&probe);) {
    CallGraphEdge *found = &table->sites.items[probe.id - 1];
    if (found->caller == caller && found->callee == callee && found->site == site)
      return found;
  }
  return NULL;
}

// Adds a node's calls to the call graph's edges and to its callees' counts.
static bool add_edges_of(CandidateTable *table, NodeId parent) {
  Profile *profile = table->profile;
  const Node *caller = node_at(profile, parent);
  if (caller->first_child && !load_calls(table, parent))
    return false;
  for (NodeId id = caller->first_child; id; id = node_at(profile, id)->next_sibling) {
    const Node *node = node_at(profile, id);
    InputFunction *callee = &table->functions[node->name];
    table->functions[caller->name].has_callees = true;
    CallGraphEdge *site = candidates_find_edge(table, caller->name, node->site, node->name);
    if (!site) {
      if (!vec_push(&table->sites, (CallGraphEdge){.caller = caller->name, .callee = node->name, .site = node->site}) ||
          !index_add(&table->edge_index, hash_site(caller->name, node->site, node->name), (uint32_t)table->sites.count))
        return false;
      site = &vec_last(&table->sites);
      callee->sites++;
    }
    uint64_t count = sampled_count(table, id, listed_count(&table->lines, node));
    site->count = count_sum(site->count, count);
    if (node_has_record(node))
      callee->count = count_sum(callee->count, count);
    if (node_has_record(node) && node_has_record(caller))
      site->weight = count_sum(site->weight, call_count(node, count));
  }
  return true;
}

// Adds a node's own samples to its function's sums and to the input's totals.
static bool add_record(CandidateTable *table, NodeId id) {
  BodyStats stats;
  if (!body_stats(table, id, &stats))
    return false;
  const Node *node = node_at(table->profile, id);
  InputFunction *function = &table->functions[node->name];
  ContextSize size = size_with_lines(table, id, stats.lines);
  if (size.source != SIZE_FROM_STAND_IN)
    function->size = count_max(function->size, size.bytes);
  if (node->parent == ROOT)
    function->count = count_sum(function->count, entry_count_sampled(table->profile, node));
  function->total = count_sum(function->total, stats.sum);
  function->checksum = count_max(function->checksum, node->checksum);
  function->contexts++;
  table->contexts++;
  table->samples = count_sum(table->samples, stats.sum);
  table->heads = count_sum(table->heads, node->head);
  if (table->hottest_inside)
    table->hottest_inside[id] = stats.max;
  return true;
}

bool candidates_open(CandidateTable *table, Profile *profile, BinarySizes *sizes) {
  *table = (CandidateTable){.profile = profile, .sizes = sizes, .generation = 1};
  table->functions = new_array(InputFunction, names_limit(&profile->names));
  if (profile->layout == LAYOUT_NESTED)
    table->hottest_inside = new_array(uint64_t, profile->nodes.count);
  if (!table->functions || (profile->layout == LAYOUT_NESTED && !table->hottest_inside))
    return false;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    node_prefetch_body(profile, id + 2 * PREFETCH_DISTANCE);
    if (node_is_alive(node) && ((node_has_record(node) && !add_record(table, id)) || !add_edges_of(table, id)))
      return false;
  }
  for (NameId name = 1; sizes && name < names_limit(&profile->names); name++) {
    InputFunction *function = &table->functions[name];
    function->facts = sizes_of_function(sizes, name);
    if (!function->checksum && profile->probe_based)
      function->checksum = function->facts.checksum;
  }
  if (!table->hottest_inside)
    return true;
  // Passes each inlinee's hottest line up to its ancestors. The list has parents first, and is read from its end.
  if (!trie_list(profile, ROOT, &table->children))
    return false;
  while (table->children.count) {
    NodeId id = vec_pop(&table->children);
    uint64_t *above = &table->hottest_inside[node_at(profile, id)->parent];
    *above = count_max(*above, table->hottest_inside[id]);
  }
  return true;
}

void candidates_free(CandidateTable *table) {
  sizes_free(table->sizes);
  free(table->functions);
  free(table->hottest_inside);
  free(table->gap_entries);
  vec_free(&table->sites);
  index_free(&table->edge_index);
  vec_free(&table->lines);
  vec_free(&table->site_counts);
  vec_free(&table->copies);
  vec_free(&table->children);
  vec_free(&table->shared_site_calls);
}

// Raises `hottest` to the hottest line of a subtree. The value from candidates_open still holds for a subtree, unless
// samples were merged into its top node (STATE_SYNTHETIC).
static bool find_hottest_inside(CandidateTable *table, NodeId top, uint64_t *hottest) {
  Profile *profile = table->profile;
  for (NodeId id = top; id;) {
    BodyStats stats = {.max = table->hottest_inside[id]};
    bool changed = node_at(profile, id)->state & STATE_SYNTHETIC;
    if (changed && !body_stats(table, id, &stats))
      return false;
    *hottest = count_max(*hottest, stats.max);
    id = changed ? trie_next(profile, id, top) : trie_next_after_subtree(profile, id, top);
  }
  return true;
}

// Whether the callee is also one of its own callers, up to the root: the function that is being inlined into. The
// callers are searched only if the callee is the root or was seen below it before.
static bool is_recursive(CandidateTable *table, CandidateParent caller, NameId callee) {
  InputFunction *function = &table->functions[callee];
  bool seen = function->has_callees && (callee == caller.root || function->last_root == caller.root);
  function->last_root = caller.root;
  for (NodeId id = caller.node; seen && id != ROOT; id = node_at(table->profile, id)->parent)
    if (node_at(table->profile, id)->name == callee)
      return true;
  return false;
}

// Fills in a candidate, apart from the fields that compare it with the other calls at its site. `table->lines` must
// hold the caller's samples.
static bool describe_call(CandidateTable *table, CandidateParent caller, NodeId id, InlineCandidate *call) {
  Profile *profile = table->profile;
  BodyStats stats;
  if (!body_stats(table, id, &stats) || (table->hottest_inside && !find_hottest_inside(table, id, &stats.max)))
    return false;
  const Node *node = node_at(profile, id);
  ContextSize size = size_with_lines(table, id, stats.lines);
  uint64_t listed = listed_count(&table->lines, node);
  uint64_t sampled = sampled_count(table, id, listed);
  *call = (InlineCandidate){
      .count = call_count(node, sampled),
      .sampled = sampled,
      .entry = entry_count_own(profile, node),
      .total = node->total,
      .max = stats.max,
      .measured_size = size.bytes,
      .site = node->site,
      .size = (double)size.bytes,
      .node = id,
      .callee = node->name,
      .caller = node_at(profile, caller.node)->name,
      .root = caller.root,
      .depth = caller.depth + 1,
      .lines = stats.lines,
      .site_rank = 1,
      .size_from = size.source,
      .was_inlined = table->all_were_inlined || (node->attributes & ATTRIBUTE_WAS_INLINED),
      .recursive = is_recursive(table, caller, node->name),
      .gap = !node_has_record(node),
  };
  // `site_counts` has the call target's count already, so only the rest of the call's count is added.
  return call->count == listed ||
         vec_push(&table->site_counts, (Sample){.site = node->site, .count = call->count - listed});
}

static int compare_at_sites(const void *left, const void *right) {
  const InlineCandidate *a = *(InlineCandidate *const *)left, *b = *(InlineCandidate *const *)right;
  if (a->site != b->site)
    return COMPARE(a->site, b->site);
  return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

// Ranks the calls that share a site by count. The other calls keep the rank 1 that they start with.
static bool rank_at_sites(CandidateTable *table, InlineCandidate *calls, size_t count) {
  table->shared_site_calls.count = 0;
  for (size_t i = 0; i < count; i++)
    if (calls[i].count_at_site > calls[i].count && !vec_push(&table->shared_site_calls, &calls[i]))
      return false;
  vec_sort(&table->shared_site_calls, compare_at_sites);
  InlineCandidate **shared_site_calls = table->shared_site_calls.items;
  for (size_t i = 1; i < table->shared_site_calls.count; i++)
    if (shared_site_calls[i]->site == shared_site_calls[i - 1]->site)
      shared_site_calls[i]->site_rank = shared_site_calls[i - 1]->site_rank + 1;
  return true;
}

bool candidates_list(CandidateTable *table, CandidateParent caller, InlineCandidates *out) {
  Profile *profile = table->profile;
  if (!node_at(profile, caller.node)->first_child)
    return true;
  Samples *lines = &table->lines, *site_counts = &table->site_counts;
  table->children.count = site_counts->count = 0;
  if (!order_children_by_key(profile, caller.node, &table->children) || !vec_reserve(out, table->children.count))
    return false;
  for (size_t i = 0; i < table->children.count; i++)
    node_prefetch_body(profile, table->children.items[i]);
  if (!load_calls(table, caller.node))
    return false;
  // `site_counts` sums the calls at each site. Each call target and child is added as a line sample, and
  // samples_normalise then adds up those at one site.
  for (size_t i = 0; i < lines->count; i++)
    if (lines->items[i].kind == SAMPLE_TARGET &&
        !vec_push(site_counts, (Sample){.site = lines->items[i].site, .count = lines->items[i].count}))
      return false;
  InlineCandidate *calls = out->items + out->count;
  for (size_t i = 0; i < table->children.count; i++)
    if (!describe_call(table, caller, table->children.items[i], &calls[i]))
      return false;
  if (!samples_normalise(site_counts, &profile->bodies))
    return false;
  for (size_t i = 0; i < table->children.count; i++) {
    const Sample *sum = samples_find(site_counts, calls[i].site, SAMPLE_LINE, NO_NAME);
    calls[i].count_at_site = sum ? sum->count : 0;
    calls[i].shares_probe = profile->probe_based && calls[i].count_at_site > calls[i].count;
  }
  out->count += table->children.count;
  return rank_at_sites(table, calls, table->children.count);
}
