// Redistributes the counts of functions that the linker merged by identical code folding (ICF). The functions that
// share one copy of the code are the members of a group (icf_groups.h), and their counts all arrive under one member's
// name.
//
// The first pass renames each context, and each call target, to the member that the caller's source calls. If the DWARF
// does not say which member that is, the context is merged into the top-level record (the base) of the name that it
// arrived under. The second pass divides each such base among all members of its group.
#include "mend/icf.h"

#include <math.h>

#include "mend/icf_groups.h"
#include "mend/record_edits.h"
#include "profile/summary.h"
#include "profile/trie.h"

// A Substitution says that the counts which arrived under the name of `from` belong to `to`. Both are NULL for code
// that was not folded, and `to` alone is NULL if no call site tells which member ran.
typedef struct {
  const IcfMember *from, *to;
} Substitution;

// What the first pass will do to a node.
typedef struct {
  Substitution subst; // The substitution for the node's function or, for an inlinee, the function around it.
  NameId name;        // The node's new name.
  bool becomes_base;  // The node loses its callers.
} NodePlan;

// What the first pass counts for each member.
typedef struct {
  uint64_t total;       // The total of the out-of-line records that arrived under the member's name.
  uint64_t calls;       // The calls whose sites name the member.
  uint64_t other_calls; // The calls that arrived under its name, and whose sites name no member.
} MemberCounts;

typedef struct {
  const ContextCounters *counters;
  Profile *profile;
  IcfGroups groups;
  NodePlan *plans;      // One for each node.
  MemberCounts *counts; // One for each member.
  Samples samples, rewritten;
} IcfMender;

static MemberCounts *counts_of(const IcfMender *m, const IcfMember *member) {
  return &m->counts[member - m->groups.list.items];
}

// Given the name of a function that `from` calls or inlines, returns its counterpart: the one that `to` has in that
// place. A name with no known counterpart stays.
static NameId substitute_name(Substitution subst, NameId name) {
  NameId counterpart = icf_counterpart(subst.from, subst.to, name);
  return counterpart ? counterpart : name;
}

// Returns the member of `any`'s group that is called at this site, or NULL if that is unknown. The DWARF describes the
// call in the copy that the linker kept. If the caller is itself being renamed, its source may call another member.
static const IcfMember *find_called(const IcfMender *m, Substitution subst, NameId caller, Site site,
                                    const IcfMember *any) {
  const IcfMember *named = icf_member_called(&m->groups, caller, site, any);
  const IcfMember *called =
      named ? icf_member_named(&m->groups, icf_counterpart(subst.from, subst.to, named->name)) : NULL;
  return called && called->first == any->first ? called : NULL;
}

static const ProbeDescriptor *descriptor_of(const IcfMender *m, NameId name) {
  return probes_descriptor(&m->counters->profiled->binary->probes, names_get(&m->profile->names, name)->guid);
}

// Returns whether the two functions have different CFG checksums. Identical machine code can come from different
// control flow graphs, and then the probes of one do not correspond to those of the other.
static bool probes_differ(const IcfMender *m, NameId from, NameId to) {
  const ProbeDescriptor *ours = from != to ? descriptor_of(m, from) : NULL,
                        *theirs = ours ? descriptor_of(m, to) : NULL;
  return theirs && ours->checksum != theirs->checksum;
}

// Decides a node's new name and place, given its parent's plan. If the parent's probes do not fit its new name, its
// call sites mean nothing either, and the node becomes a base.
static NodePlan make_plan(const IcfMender *m, NodeId id) {
  const Node *node = node_at(m->profile, id), *parent = node_at(m->profile, node->parent);
  const NodePlan *outer = &m->plans[node->parent];
  NodePlan plan = {.name = node->name,
                   .becomes_base = node->parent != ROOT && probes_differ(m, parent->name, outer->name)};
  const IcfMember *member = icf_member_named(&m->groups, node->name);
  // An inlinee follows its parent's substitution. An inlinee with no code of its own lacks the WasInlined attribute, so
  // it needs another test. Identical code can call different functions only if those are folded too. So a node that is
  // in no group, but has a counterpart of another name, must be an inlinee.
  if (!record_is_out_of_line(m->counters, id) || (!member && substitute_name(outer->subst, node->name) != node->name)) {
    plan.subst = outer->subst;
    plan.name = substitute_name(plan.subst, node->name);
    return plan;
  }
  const IcfMember *called = member ? find_called(m, outer->subst, parent->name, node->site, member) : NULL;
  if (member)
    counts_of(m, member)->total = count_sum(counts_of(m, member)->total, record_total_with_inlinees(m->counters, id));
  if (called)
    return (NodePlan){{member, called}, called->name, plan.becomes_base};
  plan.subst.from = member;
  plan.becomes_base |= member != NULL;
  return plan;
}

// Scales a count down. It is rounded up, since a count of 0 would tell clang that the code never ran.
static uint64_t share_of(uint64_t count, double share) {
  double part = ceil((double)count * share);
  return part < (double)count ? (uint64_t)part : count;
}

static bool is_inlined_at(const IcfMender *m, NodeId caller, Sample target) {
  NodeId callee = trie_find_child(m->profile, caller, target.site, target.name);
  return callee && !record_is_out_of_line(m->counters, callee);
}

// Divides a call target's count evenly among the members of its group, since any of them may have been the target. If
// the group has more members than clang promotes at one call, the target is dropped, because naming them would only
// make clang promote the wrong ones.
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

// Appends a sample to `rewritten`, with its call target's name corrected. Also counts the calls to each member, from
// which the second pass takes its weights.
static bool rewrite_sample(IcfMender *m, NodeId id, Sample sample) {
  Substitution subst = m->plans[id].subst;
  const IcfMember *member = icf_member_named(&m->groups, sample.name);
  if (!member || is_inlined_at(m, id, sample)) {
    sample.name = substitute_name(subst, sample.name);
    return vec_push(&m->rewritten, sample);
  }
  const IcfMember *called = find_called(m, subst, node_at(m->profile, id)->name, sample.site, member);
  uint64_t *calls = called ? &counts_of(m, called)->calls : &counts_of(m, member)->other_calls;
  *calls = count_sum(*calls, sample.count);
  if (!called)
    return share_target(m, sample, member);
  sample.name = called->name;
  return vec_push(&m->rewritten, sample);
}

// Corrects the call targets in a node's body, if the node is folded code or calls some.
static bool rewrite_targets(IcfMender *m, NodeId id) {
  bool ok = node_load(m->profile, id, &m->samples), is_affected = m->plans[id].subst.from != NULL;
  for (size_t i = 0; i < m->samples.count; i++)
    is_affected |= icf_member_named(&m->groups, m->samples.items[i].name) != NULL;
  m->rewritten.count = 0;
  for (size_t i = 0; ok && is_affected && i < m->samples.count; i++)
    ok = rewrite_sample(m, id, m->samples.items[i]);
  return ok && (!is_affected || body_replace(&node_at(m->profile, id)->body, &m->rewritten, &m->profile->bodies));
}

// Adapts a record of `from` to stand under the name `to`. If their probes differ, only an entry count can be kept.
static bool fit_probes(const IcfMender *m, NodeId id, NameId from, NameId to) {
  if (!node_has_record(node_at(m->profile, id)) || !probes_differ(m, from, to))
    return true;
  node_at(m->profile, id)->checksum = descriptor_of(m, to)->checksum;
  return record_reduce_to_entry(m->profile, id);
}

// This is the first pass. A node's id is above its parent's, so the plans are made from the callers down, and carried
// out from the callees up.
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

// Gives the node `into`, which is either empty or `from` itself, this share of the counts of `from`.
static bool copy_share(IcfMender *m, NodeId from, NodeId into, Substitution subst, double share) {
  Profile *profile = m->profile;
  const Node source = *node_at(profile, from);
  if (!node_has_record(&source))
    return true;
  if (!node_load(profile, from, &m->samples))
    return false;
  for (size_t i = 0; i < m->samples.count; i++) {
    Sample *sample = &m->samples.items[i];
    sample->count = share_of(sample->count, share);
    sample->name = substitute_name(subst, sample->name);
  }
  Node *node = node_at(profile, into);
  node->total = share_of(source.total, share);
  node->head = share_of(source.head, share);
  node->checksum = source.checksum;
  node->attributes = source.attributes;
  node->state |= STATE_HAS_RECORD;
  return body_replace(&node->body, &m->samples, &profile->bodies) && fit_probes(m, into, source.name, node->name);
}

// Gives `subst.to` its share of a base record and of that record's inlinees. The contexts of out-of-line callees are
// not copied, or their number would multiply with each level of calls.
static bool share_base(IcfMender *m, NodeId base, Substitution subst, double share) {
  Profile *profile = m->profile;
  NodeId top = subst.from == subst.to ? base : trie_new_node(profile, subst.to->name);
  NodeIds pending = {0}; // This stack holds pairs of a node and its copy.
  bool ok = top && vec_push(&pending, base) && vec_push(&pending, top);
  while (ok && pending.count) {
    NodeId into = vec_pop(&pending), from = vec_pop(&pending);
    ok = copy_share(m, from, into, subst, share);
    if (probes_differ(m, node_at(profile, from)->name, node_at(profile, into)->name))
      continue;
    for (NodeId id = node_at(profile, from)->first_child; ok && id; id = node_at(profile, id)->next_sibling) {
      if (record_is_out_of_line(m->counters, id))
        continue;
      NodeId copy =
          trie_child(profile, into, node_at(profile, id)->site, substitute_name(subst, node_at(profile, id)->name));
      ok = copy && vec_push(&pending, id) && vec_push(&pending, copy);
    }
  }
  vec_free(&pending);
  return ok && (top == base || record_make_base(profile, top, subst.to->name));
}

// Returns a member's weight in the division of `holder`'s base. With contexts, the base has only the calls that no site
// explains, so the weights are equal. Without contexts it has all calls, and the call sites give the proportions. Every
// weight is at least 1, so each member gets some share.
static double weight_of(const IcfMender *m, const IcfMember *holder, const IcfMember *member) {
  double unnamed = (double)counts_of(m, holder)->other_calls / (holder->end - holder->first);
  return 1 + (m->counters->settings->with_contexts ? 0 : (double)counts_of(m, member)->calls + unnamed);
}

// This is the second pass, for the base that arrived under `holder`'s name. The holder's own share is taken last, since
// that scales the base in place.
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

bool icf_mend(ContextCounters *counters, const FunctionTable *functions, Error *error) {
  IcfMender m = {.counters = counters, .profile = counters->profile};
  bool ok = icf_groups_find(&m.groups, counters, functions, error);
  if (ok && m.groups.list.count) {
    m.plans = new_array(NodePlan, m.profile->nodes.count);
    m.counts = new_array(MemberCounts, m.groups.list.count);
    ok = m.plans && m.counts && follow_call_sites(&m);
    for (size_t i = 0; ok && i < m.groups.list.count; i++)
      ok = share_among_members(&m, &m.groups.list.items[i]);
    ok = (ok && warn(&m)) || fail_memory(error);
  }
  icf_groups_free(&m.groups);
  free(m.plans);
  free(m.counts);
  vec_free(&m.samples);
  vec_free(&m.rewritten);
  return ok;
}
