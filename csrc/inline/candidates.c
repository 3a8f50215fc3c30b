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
static bool figures_of_flow_sensitive(Survey *survey, NodeId id, BodyFigures *out) {
  Profile *profile = survey->profile;
  Samples *samples = &survey->copies;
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

static bool figures_of(Survey *survey, NodeId id, BodyFigures *out) {
  Body *body = &node_at(survey->profile, id)->body;
  if (!body_normalise(body, &survey->profile->bodies))
    return false;
  if (survey->profile->fs_discriminators)
    return figures_of_flow_sensitive(survey, id, out);
  *out = figures_of_settled(body);
  return true;
}

static ContextSize size_with_lines(const Survey *survey, NodeId id, uint32_t lines) {
  ContextSize size = {.source = SIZE_FROM_LINES};
  if (survey->sizes)
    size = sizes_of_context(survey->sizes, survey->profile, id);
  if (size.source == SIZE_FROM_LINES)
    size.bytes = lines;
  return size;
}

bool survey_size(Survey *survey, NodeId id, ContextSize *out) {
  BodyFigures figures;
  if (!figures_of(survey, id, &figures))
    return false;
  *out = size_with_lines(survey, id, figures.lines);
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
static uint64_t entry_of_gap(Survey *survey, NodeId gap) {
  enum { LONG_RUN = 16 };
  const Profile *profile = survey->profile;
  if (survey->gap_entries && survey->gap_entries[gap].era == survey->era)
    return survey->gap_entries[gap].entry;
  size_t length = 0;
  for (NodeId id = gap; id && length < LONG_RUN; id = next_in_run(profile, id))
    length++;
  uint64_t entry = hottest_entry_below(profile, gap);
  if (length == LONG_RUN && !survey->gap_entries)
    survey->gap_entries = new_array(GapEntry, profile->nodes.count);
  for (NodeId id = gap; id && length == LONG_RUN && survey->gap_entries; id = next_in_run(profile, id))
    survey->gap_entries[id] = (GapEntry){entry, survey->era};
  return entry;
}

// Loads the node's samples into `lines`. A flow-sensitive profile lists a call at each copy that code generation made
// of it, but has its context at the one site that the inliner sees, so the targets are gathered there.
static bool load_calls(Survey *survey, NodeId id) {
  Profile *profile = survey->profile;
  if (!node_load(profile, id, &survey->lines))
    return false;
  for (size_t i = 0; profile->fs_discriminators && i < survey->lines.count; i++) {
    Sample *sample = &survey->lines.items[i];
    if (sample->kind == SAMPLE_TARGET && !trie_find_child(profile, id, sample->site, sample->name))
      sample->site = site_for_compiler(profile, sample->site);
  }
  return !profile->fs_discriminators || samples_normalise(&survey->lines, &profile->bodies);
}

// The samples are those of the node's parent.
static uint64_t listed_count(const Samples *samples, const Node *node) {
  const Sample *target = samples_find(samples, node->site, SAMPLE_TARGET, node->name);
  return target ? target->count : 0;
}

static uint64_t sampled_count(Survey *survey, NodeId id, uint64_t listed) {
  const Node *node = node_at(survey->profile, id);
  if (node_has_record(node))
    return count_max(entry_count_sampled(survey->profile, node), listed);
  return listed ? listed : entry_of_gap(survey, id);
}

// LLVM takes a context with any samples to have been entered once.
static uint64_t call_count(const Node *node, uint64_t sampled) { return sampled ? sampled : node->total > 0; }

static uint64_t hash_site(NameId caller, Site site, NameId callee) {
  return hash_pair((uint64_t)caller << 32 | callee, site);
}

CallSite *survey_find_site(const Survey *survey, NameId caller, Site site, NameId callee) {
  for (IndexProbe probe = index_probe(&survey->site_index, hash_site(caller, site, callee)); index_next(&probe);) {
    CallSite *found = &survey->sites.items[probe.id - 1];
    if (found->caller == caller && found->callee == callee && found->site == site)
      return found;
  }
  return NULL;
}

static bool survey_children(Survey *survey, NodeId parent) {
  Profile *profile = survey->profile;
  const Node *caller = node_at(profile, parent);
  if (caller->first_child && !load_calls(survey, parent))
    return false;
  for (NodeId id = caller->first_child; id; id = node_at(profile, id)->next_sibling) {
    const Node *node = node_at(profile, id);
    FunctionSurvey *callee = &survey->functions[node->name];
    survey->functions[caller->name].has_callees = true;
    CallSite *site = survey_find_site(survey, caller->name, node->site, node->name);
    if (!site) {
      if (!vec_push(&survey->sites, (CallSite){.caller = caller->name, .callee = node->name, .site = node->site}) ||
          !index_add(&survey->site_index, hash_site(caller->name, node->site, node->name),
                     (uint32_t)survey->sites.count))
        return false;
      site = &vec_last(&survey->sites);
      callee->sites++;
    }
    uint64_t count = sampled_count(survey, id, listed_count(&survey->lines, node));
    site->count = count_sum(site->count, count);
    if (node_has_record(node))
      callee->count = count_sum(callee->count, count);
    if (node_has_record(node) && node_has_record(caller))
      site->weight = count_sum(site->weight, call_count(node, count));
  }
  return true;
}

static bool survey_record(Survey *survey, NodeId id) {
  BodyFigures figures;
  if (!figures_of(survey, id, &figures))
    return false;
  const Node *node = node_at(survey->profile, id);
  FunctionSurvey *function = &survey->functions[node->name];
  ContextSize size = size_with_lines(survey, id, figures.lines);
  if (size.source != SIZE_FROM_STAND_IN)
    function->size = count_max(function->size, size.bytes);
  if (node->parent == ROOT)
    function->count = count_sum(function->count, entry_count_sampled(survey->profile, node));
  function->total = count_sum(function->total, figures.sum);
  function->checksum = count_max(function->checksum, node->checksum);
  function->contexts++;
  survey->contexts++;
  survey->samples = count_sum(survey->samples, figures.sum);
  survey->heads = count_sum(survey->heads, node->head);
  if (survey->hottest_inside)
    survey->hottest_inside[id] = figures.max;
  return true;
}

bool survey_take(Survey *survey, Profile *profile, Sizes *sizes) {
  *survey = (Survey){.profile = profile, .sizes = sizes, .era = 1};
  survey->functions = new_array(FunctionSurvey, names_limit(&profile->names));
  if (profile->layout == LAYOUT_NESTED)
    survey->hottest_inside = new_array(uint64_t, profile->nodes.count);
  if (!survey->functions || (profile->layout == LAYOUT_NESTED && !survey->hottest_inside))
    return false;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    node_prefetch_body(profile, id + 2 * PREFETCH_DISTANCE);
    if (node_is_alive(node) && ((node_has_record(node) && !survey_record(survey, id)) || !survey_children(survey, id)))
      return false;
  }
  for (NameId name = 1; sizes && name < names_limit(&profile->names); name++) {
    FunctionSurvey *function = &survey->functions[name];
    function->facts = sizes_of_function(sizes, name);
    if (!function->checksum && profile->probe_based)
      function->checksum = function->facts.checksum;
  }
  if (!survey->hottest_inside)
    return true;
  if (!trie_list(profile, ROOT, &survey->children))
    return false;
  while (survey->children.count) {
    NodeId id = vec_pop(&survey->children);
    uint64_t *above = &survey->hottest_inside[node_at(profile, id)->parent];
    *above = count_max(*above, survey->hottest_inside[id]);
  }
  return true;
}

void survey_free(Survey *survey) {
  if (survey->sizes)
    sizes_free(survey->sizes);
  free(survey->functions);
  free(survey->hottest_inside);
  free(survey->gap_entries);
  vec_free(&survey->sites);
  index_free(&survey->site_index);
  vec_free(&survey->lines);
  vec_free(&survey->site_counts);
  vec_free(&survey->copies);
  vec_free(&survey->children);
  vec_free(&survey->rivals);
}

// Only what has been added to since the survey needs a second look.
static bool find_hottest_inside(Survey *survey, NodeId top, uint64_t *hottest) {
  Profile *profile = survey->profile;
  for (NodeId id = top; id;) {
    BodyFigures figures = {.max = survey->hottest_inside[id]};
    bool changed = node_at(profile, id)->state & STATE_SYNTHETIC;
    if (changed && !figures_of(survey, id, &figures))
      return false;
    *hottest = count_max(*hottest, figures.max);
    id = changed ? trie_next(profile, id, top) : trie_skip(profile, id, top);
  }
  return true;
}

static bool is_recursive(Survey *survey, Caller caller, NameId callee) {
  FunctionSurvey *function = &survey->functions[callee];
  bool seen = function->has_callees && (callee == caller.root || function->last_root == caller.root);
  function->last_root = caller.root;
  for (NodeId id = caller.node; seen && id != ROOT; id = node_at(survey->profile, id)->parent)
    if (node_at(survey->profile, id)->name == callee)
      return true;
  return false;
}

static bool describe_call(Survey *survey, Caller caller, NodeId id, Call *call) {
  Profile *profile = survey->profile;
  BodyFigures figures;
  if (!figures_of(survey, id, &figures) || (survey->hottest_inside && !find_hottest_inside(survey, id, &figures.max)))
    return false;
  const Node *node = node_at(profile, id);
  ContextSize size = size_with_lines(survey, id, figures.lines);
  uint64_t listed = listed_count(&survey->lines, node);
  uint64_t sampled = sampled_count(survey, id, listed);
  *call = (Call){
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
      .was_inlined = survey->all_were_inlined || (node->attributes & ATTRIBUTE_WAS_INLINED),
      .recursive = is_recursive(survey, caller, node->name),
      .gap = !node_has_record(node),
  };
  // The caller's targets count towards their sites already.
  return call->count == listed ||
         vec_push(&survey->site_counts, (Sample){.site = node->site, .count = call->count - listed});
}

static int compare_at_sites(const void *left, const void *right) {
  const Call *a = *(Call *const *)left, *b = *(Call *const *)right;
  if (a->site != b->site)
    return COMPARE(a->site, b->site);
  return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

// Ranks the calls that share a site. The others are first already.
static bool rank_at_sites(Survey *survey, Call *calls, size_t count) {
  survey->rivals.count = 0;
  for (size_t i = 0; i < count; i++)
    if (calls[i].count_at_site > calls[i].count && !vec_push(&survey->rivals, &calls[i]))
      return false;
  vec_sort(&survey->rivals, compare_at_sites);
  Call **rivals = survey->rivals.items;
  for (size_t i = 1; i < survey->rivals.count; i++)
    if (rivals[i]->site == rivals[i - 1]->site)
      rivals[i]->site_rank = rivals[i - 1]->site_rank + 1;
  return true;
}

bool survey_calls(Survey *survey, Caller caller, Calls *out) {
  Profile *profile = survey->profile;
  if (!node_at(profile, caller.node)->first_child)
    return true;
  Samples *lines = &survey->lines, *site_counts = &survey->site_counts;
  survey->children.count = site_counts->count = 0;
  if (!order_children_by_key(profile, caller.node, &survey->children) || !vec_reserve(out, survey->children.count))
    return false;
  for (size_t i = 0; i < survey->children.count; i++)
    node_prefetch_body(profile, survey->children.items[i]);
  if (!load_calls(survey, caller.node))
    return false;
  for (size_t i = 0; i < lines->count; i++)
    if (lines->items[i].kind == SAMPLE_TARGET &&
        !vec_push(site_counts, (Sample){.site = lines->items[i].site, .count = lines->items[i].count}))
      return false;
  Call *calls = out->items + out->count;
  for (size_t i = 0; i < survey->children.count; i++)
    if (!describe_call(survey, caller, survey->children.items[i], &calls[i]))
      return false;
  if (!samples_normalise(site_counts, &profile->bodies))
    return false;
  for (size_t i = 0; i < survey->children.count; i++) {
    const Sample *sum = samples_find(site_counts, calls[i].site, SAMPLE_LINE, NO_NAME);
    calls[i].count_at_site = sum ? sum->count : 0;
    calls[i].shares_probe = profile->probe_based && calls[i].count_at_site > calls[i].count;
  }
  out->count += survey->children.count;
  return rank_at_sites(survey, calls, survey->children.count);
}
