#include "generate/unfolding.h"

#include <math.h>

#include "generate/record_edits.h"
#include "generate/twins.h"
#include "profile/summary.h"
#include "profile/trie.h"

// The code of one twin, which stood in for another's. Both are NULL for code that was not folded, and `to` is
// NULL if no call site tells which twin ran.
typedef struct {
  const Twin *from, *to;
} Reading;

// What becomes of a node.
typedef struct {
  Reading reading; // Of the out-of-line function that it is, or is inlined into.
  NameId name;
  bool becomes_base;
} Plan;

// Of each twin.
typedef struct {
  uint64_t total;              // Of the out-of-line records that came under its name.
  uint64_t calls, other_calls; // Those whose sites name it, and those to its name whose sites name no twin.
} Tally;

typedef struct {
  const ContextCounters *counters;
  Profile *profile;
  Twins twins;
  Plan *plans; // By node.
  Tally *tallies;
  Samples samples, rewritten;
} Unfolder;

static Tally *tally_of(const Unfolder *u, const Twin *twin) { return &u->tallies[twin - u->twins.list.items]; }

static NameId read_name(Reading reading, NameId name) {
  NameId counterpart = twins_counterpart(reading.from, reading.to, name);
  return counterpart ? counterpart : name;
}

// The call site is that of the code which the linker kept, and its twin may call another of the callee's twins.
static const Twin *find_called(const Unfolder *u, Reading reading, NameId caller, Site site, const Twin *any) {
  const Twin *named = twins_called(&u->twins, caller, site, any);
  const Twin *called = named ? twins_named(&u->twins, twins_counterpart(reading.from, reading.to, named->name)) : NULL;
  return called && called->first == any->first ? called : NULL;
}

static const ProbeDescriptor *descriptor_of(const Unfolder *u, NameId name) {
  return probes_descriptor(&u->counters->profiled->binary->probes, names_get(&u->profile->names, name)->guid);
}

// Equal machine code can come from different control flow graphs, whose probes do not correspond.
static bool probes_differ(const Unfolder *u, NameId from, NameId to) {
  const ProbeDescriptor *ours = from != to ? descriptor_of(u, from) : NULL,
                        *theirs = ours ? descriptor_of(u, to) : NULL;
  return theirs && ours->checksum != theirs->checksum;
}

static Plan make_plan(const Unfolder *u, NodeId id) {
  const Node *node = node_at(u->profile, id), *parent = node_at(u->profile, node->parent);
  const Plan *outer = &u->plans[node->parent];
  Plan plan = {.name = node->name, .becomes_base = node->parent != ROOT && probes_differ(u, parent->name, outer->name)};
  const Twin *twin = twins_named(&u->twins, node->name);
  // An inlinee that has no code of its own is not marked as one. Equal code cannot call functions that are not twins.
  if (!record_is_out_of_line(u->counters, id) || (!twin && read_name(outer->reading, node->name) != node->name)) {
    plan.reading = outer->reading;
    plan.name = read_name(plan.reading, node->name);
    return plan;
  }
  const Twin *called = twin ? find_called(u, outer->reading, parent->name, node->site, twin) : NULL;
  if (twin)
    tally_of(u, twin)->total = count_sum(tally_of(u, twin)->total, record_total_with_inlinees(u->counters, id));
  if (called)
    return (Plan){{twin, called}, called->name, plan.becomes_base};
  plan.reading.from = twin;
  plan.becomes_base |= twin != NULL;
  return plan;
}

// Rounds up, since a count of 0 would tell clang that the code never ran.
static uint64_t share_of(uint64_t count, double share) {
  double part = ceil((double)count * share);
  return part < (double)count ? (uint64_t)part : count;
}

static bool is_inlined_at(const Unfolder *u, NodeId caller, Sample target) {
  NodeId callee = trie_find_child(u->profile, caller, target.site, target.name);
  return callee && !record_is_out_of_line(u->counters, callee);
}

// Any twin may have been the target. If they are many, naming them would only make clang promote the wrong ones.
static bool share_target(Unfolder *u, Sample target, const Twin *any) {
  uint32_t count = any->end - any->first;
  target.count = share_of(target.count, 1.0 / count);
  for (uint32_t i = any->first; count <= MAX_PROMOTED_TARGETS && i < any->end; i++) {
    target.name = u->twins.list.items[i].name;
    if (!vec_push(&u->rewritten, target))
      return false;
  }
  return true;
}

static bool rewrite_sample(Unfolder *u, NodeId id, Sample sample) {
  Reading reading = u->plans[id].reading;
  const Twin *twin = twins_named(&u->twins, sample.name);
  if (!twin || is_inlined_at(u, id, sample)) {
    sample.name = read_name(reading, sample.name);
    return vec_push(&u->rewritten, sample);
  }
  const Twin *called = find_called(u, reading, node_at(u->profile, id)->name, sample.site, twin);
  uint64_t *calls = called ? &tally_of(u, called)->calls : &tally_of(u, twin)->other_calls;
  *calls = count_sum(*calls, sample.count);
  if (!called)
    return share_target(u, sample, twin);
  sample.name = called->name;
  return vec_push(&u->rewritten, sample);
}

static bool rewrite_targets(Unfolder *u, NodeId id) {
  bool ok = node_load(u->profile, id, &u->samples), is_affected = u->plans[id].reading.from != NULL;
  for (size_t i = 0; i < u->samples.count; i++)
    is_affected |= twins_named(&u->twins, u->samples.items[i].name) != NULL;
  u->rewritten.count = 0;
  for (size_t i = 0; ok && is_affected && i < u->samples.count; i++)
    ok = rewrite_sample(u, id, u->samples.items[i]);
  return ok && (!is_affected || body_replace(&node_at(u->profile, id)->body, &u->rewritten, &u->profile->bodies));
}

// Makes the record of one function's code fit to stand under the other's name.
static bool fit_probes(const Unfolder *u, NodeId id, NameId from, NameId to) {
  if (!node_has_record(node_at(u->profile, id)) || !probes_differ(u, from, to))
    return true;
  node_at(u->profile, id)->checksum = descriptor_of(u, to)->checksum;
  return record_reduce_to_entry(u->profile, id);
}

// A node's id is above its parent's, so plans are made from the callers down, and carried out from the callees up.
static bool follow_call_sites(Unfolder *u) {
  Profile *profile = u->profile;
  bool ok = true;
  NodeId planned = (NodeId)profile->nodes.count;
  for (NodeId id = ROOT + 1; ok && id < planned; id++) {
    u->plans[id] = make_plan(u, id);
    ok = rewrite_targets(u, id) && fit_probes(u, id, node_at(profile, id)->name, u->plans[id].name);
  }
  while (ok && planned > ROOT + 1) {
    NodeId id = --planned;
    ok = (u->plans[id].becomes_base ? record_make_base : record_rename)(profile, id, u->plans[id].name);
  }
  return ok;
}

// Gives `into`, which is blank or is `from` itself, a share of the record.
static bool copy_share(Unfolder *u, NodeId from, NodeId into, Reading reading, double share) {
  Profile *profile = u->profile;
  const Node source = *node_at(profile, from);
  if (!node_has_record(&source))
    return true;
  if (!node_load(profile, from, &u->samples))
    return false;
  for (size_t i = 0; i < u->samples.count; i++) {
    Sample *sample = &u->samples.items[i];
    sample->count = share_of(sample->count, share);
    sample->name = read_name(reading, sample->name);
  }
  Node *node = node_at(profile, into);
  node->total = share_of(source.total, share);
  node->head = share_of(source.head, share);
  node->checksum = source.checksum;
  node->attributes = source.attributes;
  node->state |= STATE_RAW;
  return body_replace(&node->body, &u->samples, &profile->bodies) && fit_probes(u, into, source.name, node->name);
}

// Shares a base record and its inlinees. The contexts of its callees are not copied, or each level of calls would
// multiply them.
static bool share_base(Unfolder *u, NodeId base, Reading reading, double share) {
  Profile *profile = u->profile;
  NodeId top = reading.from == reading.to ? base : trie_new_node(profile, reading.to->name);
  NodeIds pending = {0}; // Pairs of a node and its copy.
  bool ok = top && vec_push(&pending, base) && vec_push(&pending, top);
  while (ok && pending.count) {
    NodeId into = vec_pop(&pending), from = vec_pop(&pending);
    ok = copy_share(u, from, into, reading, share);
    if (probes_differ(u, node_at(profile, from)->name, node_at(profile, into)->name))
      continue;
    for (NodeId id = node_at(profile, from)->first_child; ok && id; id = node_at(profile, id)->next_sibling) {
      if (record_is_out_of_line(u->counters, id))
        continue;
      NodeId copy =
          trie_child(profile, into, node_at(profile, id)->site, read_name(reading, node_at(profile, id)->name));
      ok = copy && vec_push(&pending, id) && vec_push(&pending, copy);
    }
  }
  vec_free(&pending);
  return ok && (top == base || record_make_base(profile, top, reading.to->name));
}

// Without contexts the base has the counts of all calls, and the call sites tell the twins' proportions.
static double weight_of(const Unfolder *u, const Twin *holder, const Twin *twin) {
  double unnamed = (double)tally_of(u, holder)->other_calls / (holder->end - holder->first);
  return 1 + (u->counters->settings->with_contexts ? 0 : (double)tally_of(u, twin)->calls + unnamed);
}

static bool share_among_twins(Unfolder *u, const Twin *holder) {
  NodeId base = tally_of(u, holder)->total ? trie_find_child(u->profile, ROOT, 0, holder->name) : NO_NODE;
  if (!base)
    return true;
  const Twin *first = &u->twins.list.items[holder->first], *end = &u->twins.list.items[holder->end];
  double sum = 0;
  for (const Twin *twin = first; twin < end; twin++)
    sum += weight_of(u, holder, twin);
  for (const Twin *twin = first; twin < end; twin++)
    if (twin != holder && !share_base(u, base, (Reading){holder, twin}, weight_of(u, holder, twin) / sum))
      return false;
  return share_base(u, base, (Reading){holder, holder}, weight_of(u, holder, holder) / sum);
}

static bool warn(const Unfolder *u) {
  const Twin *twins = u->twins.list.items, *hottest = twins;
  uint64_t total = 0;
  for (const Twin *twin = twins; twin < twins + u->twins.list.count; twin++) {
    total = count_sum(total, tally_of(u, twin)->total);
    if (tally_of(u, twin)->total > tally_of(u, hottest)->total)
      hottest = twin;
  }
  double percentage = record_notable_percentage(u->profile, total);
  const Names *names = &u->profile->names;
  return !percentage ||
         notes_add(
             &u->profile->account.notes,
             "warning: %s: %.0f%% of the counts are in identical functions that the linker folded, which share the "
             "counts that no call site tells apart; link the build that you record without --icf. The hottest code is "
             "that of %s and %s",
             u->counters->profiled->binary->file.path, percentage, names_get(names, twins[hottest->first].name)->text,
             names_get(names, twins[hottest->first + 1].name)->text);
}

static bool unfold(Unfolder *u) {
  u->plans = new_array(Plan, u->profile->nodes.count);
  u->tallies = new_array(Tally, u->twins.list.count);
  bool ok = u->plans && u->tallies && follow_call_sites(u);
  for (size_t i = 0; ok && i < u->twins.list.count; i++)
    ok = share_among_twins(u, &u->twins.list.items[i]);
  return ok && warn(u);
}

bool unfolding_mend(ContextCounters *counters, const Functions *functions, Error *error) {
  Unfolder u = {.counters = counters, .profile = counters->profile};
  bool ok =
      twins_find(&u.twins, counters, functions, error) && (!u.twins.list.count || unfold(&u) || fail_memory(error));
  twins_free(&u.twins);
  free(u.plans);
  free(u.tallies);
  vec_free(&u.samples);
  vec_free(&u.rewritten);
  return ok;
}
