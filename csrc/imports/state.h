// The `imports` command predicts inlining and ThinLTO imports with a model of clang's sample loader. This is the
// model's state: its inputs, the questions that it asks about hotness, and the log of events that is its result.
// imports/loader.h runs the model.
//
// A mark is the attribute ContextShouldBeInlined, which asks the loader to inline a context. A base is a function's
// record with no caller. When the loader promotes a context and merges it into a base, the nodes involved become
// synthetic, and the loader does not inline them for their marks.
#ifndef PREINLINE_IMPORTS_STATE_H
#define PREINLINE_IMPORTS_STATE_H

#include "base/map.h"
#include "profile/profile.h"

// The roles of a name, as bits. In order, they say that the module declares the function, that it defines it, that the
// user passed --inline or --noinline for it, and that it is a C++ constructor or destructor.
enum { ROLE_DECLARED = 1, ROLE_DEFINED = 2, ROLE_INLINE = 4, ROLE_NOINLINE = 8, ROLE_STRUCTOR = 16 };

// How the module's code names a callee of the profile. The loader looks a callee up by the name in the call, and C++
// gives each constructor and destructor two names.
typedef enum {
  ROUTE_DIRECT, // By the profile's name.
  ROUTE_ALIAS,  // By an alias, which the loader does not inline through.
  ROUTE_TWIN,   // By its other C++ name, a separate function, so the loader never finds the context.
} CalleeRoute;

typedef enum {
  EVENT_INLINED,      // A call to a function of the module is inlined.
  EVENT_KEPT,         // Such a call stays a call.
  EVENT_PROMOTED,     // A context is promoted and merged into its function's base.
  EVENT_IGNORED_MARK, // A marked context is reached, but is synthetic by then.
  EVENT_IMPORT,       // The module asks ThinLTO to import a function.
} LoaderEventKind;

// Why a call is inlined or kept, or why a function is imported.
typedef enum {
  CAUSE_NONE,
  CAUSE_MARK,
  CAUSE_HOT,
  CAUSE_COLD,
  CAUSE_TARGET, // The function is a hot call target, which needs no context of its own.
  CAUSE_TOLD,   // The callee has ROLE_INLINE or ROLE_NOINLINE.
  CAUSE_INDIRECT,
  CAUSE_RECURSIVE,
  CAUSE_ALIAS,
} LoaderCause;

// One thing that the model expects the loader to do.
typedef struct {
  LoaderEventKind kind;
  LoaderCause cause;
  NameId function;  // The function being compiled.
  NameId name;      // The callee, or the function to import.
  NameId condition; // In an import: a callee that the module does not know. The import holds if that call is indirect.
  uint64_t count;
  size_t context; // The offset of the context's text in Loader.contexts.
  bool marked, synthetic;
} LoaderEvent;

// A question is about a call within the module, a context to import, or a call target to import.
typedef enum { QUESTION_INLINE, QUESTION_IMPORT, QUESTION_TARGET } QuestionKind;

// The model asks its user whether something is hot, so that no threshold rule is fixed in C. A call target has no entry
// count or total of its own, so its count is given for both.
typedef struct {
  QuestionKind kind;
  NameId function, name;
  const char *context;
  uint64_t count, entry, total; // `count` is the figure that LLVM compares with `threshold`.
  uint64_t threshold;
  bool inclusive; // LLVM takes a count equal to the threshold as hot.
  bool marked;
} HotnessQuestion;

// A node that a walk has yet to visit.
typedef struct {
  NodeId id;
  bool moved; // The node lies in a subtree that was promoted, which makes it synthetic.
} LoaderVisit;
typedef VEC(LoaderVisit) LoaderVisits;

// To use a loader, zero it, call loader_open, add roles and routes, set `ask`, and call loader_run once.
typedef struct Loader {
  Profile *profile;   // A private copy, which the run rearranges as clang would.
  bool use_marks;     // The loader follows marks, as it does by default for a pre-inlined profile.
  uint64_t hot, cold; // The thresholds, as counts.
  // Answers a question in `*hot`. Returning false stops the run. `asker` is for the callback's own use.
  bool (*ask)(struct Loader *self, const HotnessQuestion *question, bool *hot);
  void *asker;

  VEC(LoaderEvent) events;
  Text contexts;   // The events' contexts, as NUL-terminated strings.
  size_t profiled; // How many of the module's functions have samples.

  VEC(uint8_t) roles; // By NameId.
  Map routes;         // By caller and callee: the CalleeRoute plus 1. The caller NO_NAME gives the default.
  uint64_t *entries;  // By NodeId: the entry counts before anything was promoted.
  bool unique_names;  // The profile keeps `.__uniq.` suffixes.
  NameId function;    // The function being compiled.
  size_t *listed;     // By NameId: the index in `events` of the function's latest import, plus 1.
  Samples samples;    // Scratch space.
  Text context;       // The context of the node that was last described.
} Loader;

// The functions of this file return false when memory runs out.

// Copies the profile, and derives the default thresholds and `use_marks` from it. Call loader_free even after a
// failure.
bool loader_open(Loader *loader, const Profile *profile);
// Gives a name one more role. If the profile has only the name's MD5 hash, this also fills in the name.
bool loader_add_role(Loader *loader, const char *name, size_t length, uint8_t role);
// Sets how `caller` names `callee`. With NO_NAME as the caller, it sets the default for that callee.
bool loader_add_route(Loader *loader, NameId caller, NameId callee, CalleeRoute route);
void loader_free(Loader *loader);

// Whether the loader considers calls in order of falling entry count (-sample-profile-prioritized-inline). Otherwise it
// follows plain AutoFDO's rules, which judge a callee by its total samples.
static inline bool loader_is_prioritized(const Loader *loader) {
  const Profile *profile = loader->profile;
  return profile->layout == LAYOUT_CONTEXTS || profile->probe_based || profile->preinlined;
}

// Whether the name has any of the roles.
static inline bool loader_has_role(const Loader *loader, NameId name, uint8_t roles) {
  return name < loader->roles.count && loader->roles.items[name] & roles;
}

// Whether the profile has one record for each context, as opposed to nested inlinees.
static inline bool loader_has_contexts(const Loader *loader) { return loader->profile->layout == LAYOUT_CONTEXTS; }

// Makes the visit for a node, which has moved if it or one of its ancestors was promoted.
static inline LoaderVisit loader_visit(const Loader *loader, NodeId id, bool parent_moved) {
  return (LoaderVisit){id, parent_moved || node_at(loader->profile, id)->state & STATE_PROMOTED};
}

// Describes a node: fills `event` with its name and whether it is marked or synthetic, and writes its context as text
// to `loader->context`.
bool loader_describe(Loader *loader, LoaderVisit visit, LoaderEvent *event);
// Logs the event, with the context of the node that was last described.
bool loader_log(Loader *loader, LoaderEvent event);
// Logs EVENT_IGNORED_MARK if the event's node is marked but synthetic.
bool loader_check_mark(Loader *loader, LoaderEvent event);
// Fills in a question about the node that was last described, except for its count and threshold.
bool loader_prepare_question(Loader *loader, QuestionKind kind, NodeId id, HotnessQuestion *question);

#endif
