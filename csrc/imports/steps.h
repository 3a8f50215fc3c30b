// What the parts of the loader's model share.
#ifndef PREINLINE_IMPORTS_STEPS_H
#define PREINLINE_IMPORTS_STEPS_H

#include "imports/loader.h"

static inline bool loader_has_role(const Loader *loader, NameId name, uint8_t roles) {
  return name < loader->roles.count && loader->roles.items[name] & roles;
}

static inline bool loader_has_contexts(const Loader *loader) { return loader->profile->layout == LAYOUT_CONTEXTS; }

static inline Visit loader_visit(const Loader *loader, NodeId id, bool parent_moved) {
  return (Visit){id, parent_moved || node_at(loader->profile, id)->state & STATE_PROMOTED};
}

// Fills in a node's name, mark and state, and leaves its context in loader->context.
bool loader_describe(Loader *loader, Visit visit, LoaderEvent *event);
// Logs the event with the context last described.
bool loader_log(Loader *loader, LoaderEvent event);
// Logs that the mark of the node last described is ignored, if it is.
bool loader_check_mark(Loader *loader, LoaderEvent event);
// A question about the node last described, lacking only its count and threshold.
bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, HotnessQuestion *question);

// Each is worked out once, unless loader_forget_entries is called before a context is added to its base.
bool loader_entry(Loader *loader, NodeId id, uint64_t *out);
bool loader_forget_entries(Loader *loader, NodeId promoted);

// Lists what ThinLTO is asked to import for a call that cannot be inlined yet.
bool loader_walk_imports(Loader *loader, Visit top, NameId condition);

// Every function in the profile, callers first.
bool loader_order_functions(Loader *loader, NameIds *out);

#endif
