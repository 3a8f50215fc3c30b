// x
#ifndef PREINLINE_IMPORTS_STATE_H
#define PREINLINE_IMPORTS_STATE_H

#include "base/map.h"
#include "profile/profile.h"

// What the module says about a name.
enum { ROLE_DECLARED = 1, ROLE_DEFINED = 2, ROLE_INLINE = 4, ROLE_NOINLINE = 8, ROLE_STRUCTOR = 16 };

// How a function's code names a callee of the profile. The loader goes by that name, and C++ gives constructors two.
typedef enum {
  ROUTE_DIRECT,
  ROUTE_ALIAS, // By an alias, which the loader does not inline through.
  ROUTE_TWIN,  // By the name of another function, so that the loader never finds the context.
} CalleeRoute;

typedef enum {
  EVENT_INLINED,      // A call to a function of the module is inlined,
  EVENT_KEPT,         // or stays a call.
  EVENT_PROMOTED,     // A context moves to its function's base.
  EVENT_IGNORED_MARK, // A marked context is reached, but is synthetic by then.
  EVENT_IMPORT,
} LoaderEventKind;

typedef enum {
  CAUSE_NONE,
  CAUSE_MARK,
  CAUSE_HOT,
  CAUSE_COLD,
  CAUSE_TARGET, // A hot call target, which needs no context of its own.
  CAUSE_TOLD,   // ROLE_INLINE or ROLE_NOINLINE.
  CAUSE_INDIRECT,
  CAUSE_RECURSIVE,
  CAUSE_ALIAS,
} LoaderCause;

typedef struct {
  LoaderEventKind kind;
  LoaderCause cause;
  NameId function; // The function being compiled.
  NameId name;
  NameId condition; // In an import: the site's callee, if the module does not know it.
  uint64_t count;
  size_t context; // An offset in Loader.contexts.
  bool marked, synthetic;
} LoaderEvent;

typedef enum { QUESTION_INLINE, QUESTION_IMPORT, QUESTION_TARGET } QuestionKind;

// "Is this hot?" A call target has no entry or total of its own, so its count stands in for both.
typedef struct {
  QuestionKind kind;
  NameId function, name;
  const char *context;
  uint64_t count, entry, total; // `count` is the figure that LLVM compares with `threshold`.
  uint64_t threshold;
  bool inclusive; // LLVM takes a count equal to the threshold as hot.
  bool marked;
} HotnessQuestion;

// A node still to be looked at.
typedef struct {
  NodeId id;
  bool moved; // It lies in a subtree that was promoted.
} LoaderVisit;
typedef VEC(LoaderVisit) LoaderVisits;

// Zero it, call loader_open, add roles, adjust the settings, and call loader_run once.
typedef struct Loader {
  Profile *profile; // A private copy, which the run rearranges.
  bool use_marks;
  uint64_t hot, cold;
  // Returning false stops the run.
  bool (*ask)(struct Loader *self, const HotnessQuestion *question, bool *hot);
  void *asker;

  VEC(LoaderEvent) events;
  Text contexts;   // NUL-terminated strings.
  size_t profiled; // The module's functions that have samples.

  VEC(uint8_t) roles; // By NameId.
  Map routes;         // By caller and callee: 1 more than the Route. NO_NAME stands for any other caller.
  bool unique_names;  // The profile keeps `.__uniq.` suffixes.
  NameId function;    // The one being compiled.
  size_t *listed;     // By NameId: one more than the index of its latest import.
  Samples samples;
  Text context;
} Loader;

// Unless `ask` said otherwise, false means that memory ran out. Call loader_free in any case.
bool loader_open(Loader *loader, const Profile *profile);
bool loader_add_role(Loader *loader, const char *name, size_t length, uint8_t role);
bool loader_add_route(Loader *loader, NameId caller, NameId callee, CalleeRoute route);
void loader_free(Loader *loader);

// Whether LLVM takes calls by falling entry count, rather than by plain AutoFDO's rules.
static inline bool loader_is_prioritized(const Loader *loader) {
  const Profile *profile = loader->profile;
  return profile->layout == LAYOUT_CONTEXTS || profile->probe_based || profile->preinlined;
}

static inline bool loader_has_role(const Loader *loader, NameId name, uint8_t roles) {
  return name < loader->roles.count && loader->roles.items[name] & roles;
}

static inline bool loader_has_contexts(const Loader *loader) { return loader->profile->layout == LAYOUT_CONTEXTS; }

static inline LoaderVisit loader_visit(const Loader *loader, NodeId id, bool parent_moved) {
  return (LoaderVisit){id, parent_moved || node_at(loader->profile, id)->state & STATE_PROMOTED};
}

// Fills in a node's name, mark and state, and leaves its context in loader->context.
bool loader_describe(Loader *loader, LoaderVisit visit, LoaderEvent *event);
// Logs the event with the context last described.
bool loader_log(Loader *loader, LoaderEvent event);
// Logs that the mark of the node last described is ignored, if it is.
bool loader_check_mark(Loader *loader, LoaderEvent event);
// A question about the node last described, lacking only its count and threshold.
bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, HotnessQuestion *question);

#endif
