// Describes nodes for the loader's events and questions. Nodes move later, so a context is written down at once.
#include "imports/steps.h"
#include "profile/context.h"

bool loader_describe(Loader *loader, Visit visit, LoaderEvent *event) {
  const Node *node = node_at(loader->profile, visit.id);
  *event = (LoaderEvent){
      .function = loader->function,
      .name = node->name,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
      .synthetic = visit.moved || node->state & STATE_SYNTHETIC,
  };
  return context_format(loader->profile, visit.id, ELIDED, &loader->context);
}

bool loader_log(Loader *loader, LoaderEvent event) {
  event.context = loader->contexts.count;
  return vec_append(&loader->contexts, loader->context.items, loader->context.count + 1) &&
         vec_push(&loader->events, event);
}

bool loader_check_mark(Loader *loader, LoaderEvent event) {
  if (!loader->use_marks || !event.marked || !event.synthetic)
    return true;
  event.kind = EVENT_IGNORED_MARK;
  event.cause = CAUSE_NONE;
  event.condition = NO_NAME;
  return loader_log(loader, event);
}

bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, HotnessQuestion *question) {
  const Node *node = node_at(loader->profile, id);
  *question = (HotnessQuestion){
      .kind = kind,
      .function = loader->function,
      .name = node->name,
      .context = loader->context.items,
      .total = node->total,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
  };
  return loader_entry(loader, id, &question->entry);
}
