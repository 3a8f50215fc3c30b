// Holds the state and the event log of the model of clang's sample loader, with which the `imports` command predicts
// one module's inlining and ThinLTO imports. The model works on a copy of the profile, and takes its thresholds from
// the summary as clang does. It moves nodes as it runs, so the context of each event and question is written out as
// text at once.
#include "imports/state.h"

#include "profile/context.h"
#include "profile/entry_count.h"
#include "profile/summary.h"

bool loader_open(Loader *loader, const Profile *original) {
  Profile *profile = loader->profile = profile_clone(original);
  if (!profile)
    return false;
  // clang starts from a file, which does not remember what earlier runs in this process did to the nodes.
  for (size_t id = ROOT; id < profile->nodes.count; id++)
    profile->nodes.items[id].state &= ~(STATE_SYNTHETIC | STATE_INLINED | STATE_PROMOTED);
  loader->unique_names = profile->unique_names || names_have_unique_suffix(&profile->names, NULL);

  Summary summary = profile->stored_summary;
  if (!summary.cutoff_count && !summary_compute(profile, &summary))
    return false;
  loader->hot = summary_threshold(&summary, HOT_CUTOFF);
  loader->cold = summary_threshold(&summary, COLD_CUTOFF);
  loader->use_marks = profile->preinlined;
  return true;
}

bool loader_add_role(Loader *loader, const char *name, size_t length, uint8_t role) {
  NameId id = names_intern(&loader->profile->names, name, length);
  if (!id)
    return false;
  while (loader->roles.count <= id)
    if (!vec_push(&loader->roles, 0))
      return false;
  loader->roles.items[id] |= role;
  return true;
}

// The route is stored plus 1, since map_get returns 0 for a missing key.
bool loader_add_route(Loader *loader, NameId caller, NameId callee, CalleeRoute route) {
  return map_put(&loader->routes, map_key(caller, callee), route + 1);
}

void loader_free(Loader *loader) {
  profile_free(loader->profile);
  vec_free(&loader->events);
  vec_free(&loader->contexts);
  vec_free(&loader->roles);
  vec_free(&loader->samples);
  vec_free(&loader->context);
  map_free(&loader->routes);
  free(loader->listed);
  free(loader->entries);
  *loader = (Loader){0};
}

bool loader_describe(Loader *loader, LoaderVisit visit, LoaderEvent *event) {
  const Node *node = node_at(loader->profile, visit.id);
  *event = (LoaderEvent){
      .function = loader->function,
      .name = node->name,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
      .synthetic = visit.moved || node->state & STATE_SYNTHETIC,
  };
  return context_format(loader->profile, visit.id, ELIDED_IN_IMPORTS, &loader->context);
}

// Appends the event, and a copy of the text that loader_describe last wrote, with its NUL.
bool loader_log(Loader *loader, LoaderEvent event) {
  event.context = loader->contexts.count;
  return vec_append(&loader->contexts, loader->context.items, loader->context.count + 1) &&
         vec_push(&loader->events, event);
}

// clang ignores the request to inline (the mark) of a synthetic context, one that was moved or had samples merged into
// it.
bool loader_check_mark(Loader *loader, LoaderEvent event) {
  if (!loader->use_marks || !event.marked || !event.synthetic)
    return true;
  event.kind = EVENT_IGNORED_MARK;
  event.cause = CAUSE_NONE;
  return loader_log(loader, event);
}

bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, HotnessQuestion *question) {
  const Node *node = node_at(loader->profile, id);
  *question = (HotnessQuestion){
      .kind = kind,
      .function = loader->function,
      .name = node->name,
      .context = loader->context.items,
      .entry = loader->entries[id],
      .total = node->total,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
  };
  // An inlinee's entry count can come from any depth below it, so computing each anew is quadratic in the depth: a
  // chain of 8,000 frames takes 0.6 s in place of 0.1 s. So in a nested profile the count that was computed at the
  // start is reused, unless samples were merged into the node.
  bool is_current = !loader_has_contexts(loader) && !(node->state & STATE_SYNTHETIC);
  return is_current || entry_count_of(loader->profile, id, &question->entry);
}
