#include "mend/icf.h"

#include <math.h>

#include "mend/icf_groups.h"
#include "mend/record_edits.h"
#include "profile/summary.h"
#include "profile/trie.h"

// The code of one twin, which stood in for another's. Both are NULL for code that was not folded, and `to` is
// NULL if no call site tells which twin ran.
typedef struct {
  const IcfMember *from, *to;
} Substitution;

// What becomes of a node.
typedef struct {
  Substitution substitution; // Of the out-of-line function that it is, or is inlined into.
  NameId name;
  bool becomes_base;
} NodePlan;

// Of each twin.
typedef struct {
  uint64_t total;              // Of the out-of-line records that came under its name.
  uint64_t calls, other_calls; // Those whose sites name it, and those to its name whose sites name no twin.
} MemberCounts;

typedef struct {
  const ContextCounters *counters;
  Profile *profile;
  IcfGroups groups;
  NodePlan *plans; // By node.
  MemberCounts *counts;
  Samples samples, rewritten;
} IcfMender;

static MemberCounts *counts_of(const IcfMender *m, const IcfMember *member) {
  return &m->counts[member - m->groups.list.items];
}

static NameId substitute_name(Substitution substitution, NameId name) {
  NameId counterpart = icf_counterpart(substitution.from, substitution.to, name);
  return counterpart ? counterpart : name;
}

// The call site is that of the code which the linker kept, and its twin may call another of the callee's twins.
static const IcfMember *find_called(const IcfMender *m, Substitution substitution, NameId caller, Site site,
                                    const IcfMember *any) {
  const IcfMember *named = icf_member_called(&m->groups, caller, site, any);
  const IcfMember *called =
      named ? icf_member_named(&m->groups, icf_counterpart(substitution.from, substitution.to, named->name)) : NULL;
  return called && called->first == any->first ? called : NULL;
}

static const ProbeDescriptor *descriptor_of(const IcfMender *m, NameId name) {
  return probes_descriptor(&m->counters->profiled->binary->probes, names_get(&m->profile->names, name)->guid);
}

// Equal machine code can come from different control flow graphs, whose probes do not correspond.
static bool probes_differ(const IcfMender *m, NameId from, NameId to) {
  const ProbeDescriptor *ours = from != to ? descriptor_of(m, from) : NULL,
                        *theirs = ours ? descriptor_of(m, to) : NULL;
  return theirs && ours->checksum != theirs->checksum;
}

static NodePlan make_plan(const IcfMender *m, NodeId id) {
  const Node *node = node_at(m->profile, id), *parent = node_at(m->profile, node->parent);
  const NodePlan *outer = &m->plans[node->parent];
  NodePlan plan = {.name = node->name,
                   .becomes_base = node->parent != ROOT && probes_differ(m, parent->name, outer->name)};
  const IcfMember *member = icf_member_named(&m->groups, node->name);
  // An inlinee that has no code of its own is not marked as one. Equal code cannot call functions that are not twins.
  if (!record_is_out_of_line(m->counters, id) ||
      (!member && substitute_name(outer->substitution, node->name) != node->name)) {
    plan.substitution = outer->substitution;
    plan.name = substitute_name(plan.substitution, node->name);
    return plan;
  }
  const IcfMember *called = member ? find_called(m, outer->substitution, parent->name, node->site, member) : NULL;
  if (member)
    counts_of(m, member)->total = count_sum(counts_of(m, member)->total, record_total_with_inlinees(m->counters, id));
  if (called)
    return (NodePlan){{member, called}, called->name, plan.becomes_base};
  plan.substitution.from = member;
  plan.becomes_base |= member != NULL;
  return plan;
}

// Rounds up, since a count of 0 would tell clang that the code never ran.
static uint64_t share_of(uint64_t count, double share) {
  double part = ceil((double)count * share);
  return part < (double)count ? (uint64_t)part : count;
}

static bool is_inlined_at(const IcfMender *m, NodeId caller, Sample target) {
  NodeId callee = trie_find_child(m->profile, caller, target.site, target.name);
  return callee && !record_is_out_of_line(m->counters, callee);
}

// Any twin may have been the target. If they are many, naming them would only make clang promote the wrong ones.
static bool share_target(IcfMender *m, Sample target, const IcfMember *any) {
  uint32_t count = any->end - any->first;
  target.count = share_of(target.count, 1.0 / count);
  for (uint32_t i = any->first; count <= MAX_PROMOTED_TARGETS && i < any->end; i++) {
    target.name = m->groups.list.items[i].name;
    if (!vec_push(&m->rewritten, target))
      return false;
  }
  return true;
}

static bool rewrite_sample(IcfMender *m, NodeId id, Sample sample) {
  Substitution substitution = m->plans[id].substitution;
  const IcfMember *member = icf_member_named(&m->groups, sample.name);
  if (!member || is_inlined_at(m, id, sample)) {
    sample.name = substitute_name(substitution, sample.name);
    return vec_push(&m->rewritten, sample);
  }
  const IcfMember *called = find_called(m, substitution, node_at(m->profile, id)->name, sample.site, member);
  uint64_t *calls = called ? &counts_of(m, called)->calls : &counts_of(m, member)->other_calls;
  *calls = count_sum(*calls, sample.count);
  if (!called)
    return share_target(m, sample, member);
  sample.name = called->name;
  return vec_push(&m->rewritten, sample);
}

static bool rewrite_targets(IcfMender *m, NodeId id) {
  bool ok = node_load(m->profile, id, &m->samples), is_affected = m->plans[id].substitution.from != NULL;
  for (size_t i = 0; i < m->samples.count; i++)
    is_affected |= icf_member_named(&m->groups, m->samples.items[i].name) != NULL;
  m->rewritten.count = 0;
  for (size_t i = 0; ok && is_affected && i < m->samples.count; i++)
    ok = rewrite_sample(m, id, m->samples.items[i]);
  return ok && (!is_affected || body_replace(&node_at(m->profile, id)->body, &m->rewritten, &m->profile->bodies));
}

// Makes the record of one function's code fit to stand under the other's name.
static bool fit_probes(const IcfMender *m, NodeId id, NameId from, NameId to) {
  if (!node_has_record(node_at(m->profile, id)) || !probes_differ(m, from, to))
    return true;
  node_at(m->profile, id)->checksum = descriptor_of(m, to)->checksum;
  return record_reduce_to_entry(m->profile, id);
}

// A node's id is above its parent's, so plans are made from the callers down, and carried out from the callees up.
static bool follow_call_sites(IcfMender *m) {
  Profile *profile = m->profile;
  bool ok = true;
  NodeId planned = (NodeId)profile->nodes.count;
  for (NodeId id = ROOT + 1; ok && id < planned; id++) {
    m->plans[id] = make_plan(m, id);
    ok = rewrite_targets(m, id) && fit_probes(m, id, node_at(profile, id)->name, m->plans[id].name);
  }
  while (ok && planned > ROOT + 1) {
    NodeId id = --planned;
    ok = (m->plans[id].becomes_base ? record_make_base : record_rename)(profile, id, m->plans[id].name);
  }
  return ok;
}

// Gives `into`, which is blank or is `from` itself, a share of the record.
static bool copy_share(IcfMender *m, NodeId from, NodeId into, Substitution substitution, double share) {
  Profile *profile = m->profile;
  const Node source = *node_at(profile, from);
  if (!node_has_record(&source))
    return true;
  if (!node_load(profile, from, &m->samples))
    return false;
  for (size_t i = 0; i < m->samples.count; i++) {
    Sample *sample = &m->samples.items[i];
    sample->count = share_of(sample->count, share);
    sample->name = substitute_name(substitution, sample->name);
  }
  Node *node = node_at(profile, into);
  node->total = share_of(source.total, share);
  node->head = share_of(source.head, share);
  node->checksum = source.checksum;
  node->attributes = source.attributes;
  node->state |= STATE_RAW;
  return body_replace(&node->body, &m->samples, &profile->bodies) && fit_probes(m, into, source.name, node->name);
}

// Shares a base record and its inlinees. The contexts of its callees are not copied, or each level of calls would
// multiply them.
static bool share_base(IcfMender *m, NodeId base, Substitution substitution, double share) {
  Profile *profile = m->profile;
  NodeId top = substitution.from == substitution.to ? base : trie_new_node(profile, substitution.to->name);
  NodeIds pending = {0}; // Pairs of a node and its copy.
  bool ok = top && vec_push(&pending, base) && vec_push(&pending, top);
  while (ok && pending.count) {
    NodeId into = vec_pop(&pending), from = vec_pop(&pending);
    ok = copy_share(m, from, into, substitution, share);
    if (probes_differ(m, node_at(profile, from)->name, node_at(profile, into)->name))
      continue;
    for (NodeId id = node_at(profile, from)->first_child; ok && id; id = node_at(profile, id)->next_sibling) {
      if (record_is_out_of_line(m->counters, id))
        continue;
      NodeId copy = trie_child(profile, into, node_at(profile, id)->site,
                               substitute_name(substitution, node_at(profile, id)->name));
      ok = copy && vec_push(&pending, id) && vec_push(&pending, copy);
    }
  }
  vec_free(&pending);
  return ok && (top == base || record_make_base(profile, top, substitution.to->name));
}

// Without contexts the base has the counts of all calls, and the call sites tell the twins' proportions.
static double weight_of(const IcfMender *m, const IcfMember *holder, const IcfMember *member) {
  double unnamed = (double)counts_of(m, holder)->other_calls / (holder->end - holder->first);
  return 1 + (m->counters->settings->with_contexts ? 0 : (double)counts_of(m, member)->calls + unnamed);
}

static bool share_among_members(IcfMender *m, const IcfMember *holder) {
  NodeId base = counts_of(m, holder)->total ? trie_find_child(m->profile, ROOT, 0, holder->name) : NO_NODE;
  if (!base)
    return true;
  const IcfMember *first = &m->groups.list.items[holder->first], *end = &m->groups.list.items[holder->end];
  double sum = 0;
  for (const IcfMember *member = first; member < end; member++)
    sum += weight_of(m, holder, member);
  for (const IcfMember *member = first; member < end; member++)
    if (member != holder && !share_base(m, base, (Substitution){holder, member}, weight_of(m, holder, member) / sum))
      return false;
  return share_base(m, base, (Substitution){holder, holder}, weight_of(m, holder, holder) / sum);
}

static bool warn(const IcfMender *m) {
  const IcfMember *members = m->groups.list.items, *hottest = members;
  uint64_t total = 0;
  for (const IcfMember *member = members; member < members + m->groups.list.count; member++) {
    total = count_sum(total, counts_of(m, member)->total);
    if (counts_of(m, member)->total > counts_of(m, hottest)->total)
      hottest = member;
  }
  double percentage = record_notable_percentage(m->profile, total);
  const Names *names = &m->profile->names;
  return !percentage ||
         notes_add(
             &m->profile->account.notes,
             "warning: %s: %.0f%% of the counts are in identical functions that the linker folded, which share the "
             "counts that no call site tells apart; link the build that you record without --icf. The hottest code is "
             "that of %s and %s",
             m->counters->profiled->binary->file.path, percentage, names_get(names, members[hottest->first].name)->text,
             names_get(names, members[hottest->first + 1].name)->text);
}

static bool mend_groups(IcfMender *m) {
  m->plans = new_array(NodePlan, m->profile->nodes.count);
  m->counts = new_array(MemberCounts, m->groups.list.count);
  bool ok = m->plans && m->counts && follow_call_sites(m);
  for (size_t i = 0; ok && i < m->groups.list.count; i++)
    ok = share_among_members(m, &m->groups.list.items[i]);
  return ok && warn(m);
}

bool icf_mend(ContextCounters *counters, const FunctionTable *functions, Error *error) {
  IcfMender m = {.counters = counters, .profile = counters->profile};
  bool ok = icf_groups_find(&m.groups, counters, functions, error) &&
            (!m.groups.list.count || mend_groups(&m) || fail_memory(error));
  icf_groups_free(&m.groups);
  free(m.plans);
  free(m.counts);
  vec_free(&m.samples);
  vec_free(&m.rewritten);
  return ok;
}
