// Builds the ThinLTO import list of a function, as LLVM's SampleProfileLoader::findExternalInlineCandidate does. The
// list names the functions of other modules whose bodies must be imported if they are to be inlined. Below a call that
// the loader cannot inline yet, this file walks the profile breadth first. The walk descends through each context that
// is hot, and in a profile with a record for each context also through those marked for inlining. It lists the
// functions of those contexts and their hot call targets, unless the module defines them. The `imports` command prints
// the result.
#include "imports/import_list.h"

#include "profile/order.h"

// The threshold is 0 for a nested, pre-inlined profile: the pre-inliner has removed the contexts that it declined, so
// all that are left are wanted.
static uint64_t import_threshold(const Loader *loader) {
  return loader->use_marks && !loader_has_contexts(loader) ? 0 : loader->hot;
}

// The event that lists a name for the current function, or NULL.
static LoaderEvent *find_import(const Loader *loader, NameId name) {
  LoaderEvent *event = loader->listed[name] ? &loader->events.items[loader->listed[name] - 1] : NULL;
  return event && event->function == loader->function ? event : NULL;
}

// A name is listed once for each importing function. But an unconditional import replaces one with a `condition`, which
// holds only if the call to that callee is indirect.
static bool needs_listing(const Loader *loader, NameId name, NameId condition) {
  const LoaderEvent *known = find_import(loader, name);
  return !loader_has_role(loader, name, ROLE_DEFINED) && (!known || (known->condition && !condition));
}

// Logs an import, in place of the earlier one for the same name if there is one.
static bool list_import(Loader *loader, LoaderEvent event) {
  event.kind = EVENT_IMPORT;
  if (!loader_log(loader, event))
    return false;
  LoaderEvent *known = find_import(loader, event.name);
  if (known)
    *known = vec_pop(&loader->events);
  else
    loader->listed[event.name] = loader->events.count;
  return true;
}

// Lists a node's hot call targets. loader_describe must have been called for the node, since the events quote its
// context.
static bool list_targets(Loader *loader, NodeId id, NameId condition) {
  if (!node_load(loader->profile, id, &loader->samples))
    return false;
  for (size_t i = 0; i < loader->samples.count; i++) {
    Sample target = loader->samples.items[i];
    if (target.kind != SAMPLE_TARGET || !needs_listing(loader, target.name, condition))
      continue;
    HotnessQuestion question = {
        .kind = QUESTION_TARGET,
        .function = loader->function,
        .name = target.name,
        .context = loader->context.items,
        .count = target.count,
        .entry = target.count,
        .total = target.count,
        .threshold = import_threshold(loader),
    };
    LoaderEvent event = {.cause = CAUSE_TARGET,
                         .function = loader->function,
                         .name = target.name,
                         .condition = condition,
                         .count = target.count};
    bool hot;
    if (!loader->ask(loader, &question, &hot))
      return false;
    if (hot && !list_import(loader, event))
      return false;
  }
  return true;
}

// Lists a context's function if the context is hot or marked, and then sets `passes`, so that the walk goes on below
// it.
static bool test_node(Loader *loader, LoaderVisit visit, NameId condition, bool *passes) {
  bool has_contexts = loader_has_contexts(loader);
  LoaderEvent event;
  HotnessQuestion question;
  if (!loader_describe(loader, visit, &event) || !loader_prepare_question(loader, QUESTION_IMPORT, visit.id, &question))
    return false;
  event.count = question.count = has_contexts ? question.entry : question.total;
  question.threshold = import_threshold(loader);
  question.inclusive = has_contexts;

  // A marked context is imported even if it is synthetic (moved or merged into), although the loader will then ignore
  // the mark when it inlines.
  bool by_mark = has_contexts && loader->use_marks && event.marked;
  *passes = by_mark;
  if (!loader_check_mark(loader, event))
    return false;
  if (!by_mark && !loader->ask(loader, &question, passes))
    return false;
  event.cause = by_mark ? CAUSE_MARK : CAUSE_HOT;
  event.condition = condition;
  return !*passes || !needs_listing(loader, event.name, condition) || list_import(loader, event);
}

// Contexts are listed before call targets, so that the reason given for a name is its own context wherever it has one.
bool import_list_add(Loader *loader, LoaderVisit top, NameId condition) {
  LoaderVisits queue = {0}, passed = {0};
  NodeIds children = {0};
  bool ok = vec_push(&queue, top);
  for (size_t next = 0; ok && next < queue.count; next++) {
    LoaderVisit visit = queue.items[next];
    bool passes = false;
    if (node_has_record(node_at(loader->profile, visit.id)))
      ok = test_node(loader, visit, condition, &passes);
    if (!ok || !passes)
      continue;
    children.count = 0;
    ok = vec_push(&passed, visit) && order_children_by_key(loader->profile, visit.id, &children);
    for (size_t i = 0; ok && i < children.count; i++)
      ok = vec_push(&queue, loader_visit(loader, children.items[i], visit.moved));
  }
  for (size_t i = 0; ok && i < passed.count; i++) {
    LoaderEvent caller;
    ok = loader_describe(loader, passed.items[i], &caller) && list_targets(loader, passed.items[i].id, condition);
  }
  vec_free(&queue);
  vec_free(&passed);
  vec_free(&children);
  return ok;
}
