// Describes nodes for the loader's events and questions. Nodes move later, so a context is written down at once.
#include "loader/steps.h"
#include "profile/layout.h"

// A deeper context keeps only its innermost frames, or the log would grow with the square of the depth.
enum { MAX_SHOWN_FRAMES = 64 };

static bool append_text(Text *out, const char *text) { return vec_append(out, text, strlen(text)); }

static bool format_context(Loader *loader, NodeId id) {
  const Profile *profile = loader->profile;
  NodeId frames[MAX_SHOWN_FRAMES];
  size_t count = 0;
  for (; id != ROOT && count < MAX_SHOWN_FRAMES; id = node_at(profile, id)->parent)
    frames[count++] = id;

  Text *out = &loader->context;
  out->count = 0;
  bool ok = id == ROOT || append_text(out, "... @ ");
  while (ok && count--) {
    ok = append_text(out, node_name(profile, frames[count])->text);
    if (ok && count) {
      char site[SITE_TEXT_BYTES];
      site_format(node_at(profile, frames[count - 1])->site, site);
      ok = append_text(out, ":") && append_text(out, site) && append_text(out, " @ ");
    }
  }
  return ok && vec_push(out, '\0');
}

bool loader_describe(Loader *loader, Visit visit, Event *event) {
  const Node *node = node_at(loader->profile, visit.id);
  *event = (Event){
      .function = loader->function,
      .name = node->name,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
      .synthetic = visit.moved || node->state & STATE_SYNTHETIC,
  };
  return format_context(loader, visit.id);
}

bool loader_log(Loader *loader, Event event) {
  event.context = loader->contexts.count;
  return vec_append(&loader->contexts, loader->context.items, loader->context.count) &&
         vec_push(&loader->events, event);
}

bool loader_check_mark(Loader *loader, Event event) {
  if (!loader->use_marks || !event.marked || !event.synthetic)
    return true;
  event.kind = EVENT_IGNORED_MARK;
  event.cause = CAUSE_NONE;
  event.condition = NO_NAME;
  return loader_log(loader, event);
}

bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, Question *question) {
  const Node *node = node_at(loader->profile, id);
  *question = (Question){
      .kind = kind,
      .function = loader->function,
      .name = node->name,
      .context = loader->context.items,
      .total = node->total,
      .marked = node->attributes & ATTRIBUTE_SHOULD_INLINE,
  };
  return node_entry(loader->profile, id, &question->entry);
}
