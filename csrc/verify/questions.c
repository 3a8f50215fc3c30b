// Follows a context's frames from the outermost inward, through the copies of each function in the rebuilt binaries.
//
// A real context has up to hundreds of frames. But a decision log lists a call after the call that it lies in, so the
// place of each question is remembered, and most questions need only their last two frames followed.
#include "verify/questions.h"

static CatalogId find_function(const RebuiltCode *rebuilt, Span name) {
  NameId id = names_find(&rebuilt->profile->names, name.at, span_length(name));
  return id ? rebuilt->function_of[id] : catalog_find(rebuilt->catalog, name_guid(name));
}

// Returns the text before the last frame, with its separator, or an empty text if there is only one frame.
static Span without_last_frame(Span context) {
  for (Span rest = context; (rest.end = memrchr(rest.at, '@', span_length(rest)));)
    if (rest.end + 1 < context.end && rest.end[1] == ' ' && span_ends_with(rest, " "))
      return (Span){context.at, rest.end + strlen("@ ")};
  return (Span){context.at, context.at};
}

static bool remember(CallQuestions *questions, Span callers, CallPlace place) {
  if (!map_reserve(&questions->by_callers, 1) || !vec_reserve(&questions->places, 1))
    return false;
  uint64_t *position = map_claim(&questions->by_callers, name_key(callers));
  if (!*position) {
    questions->places.items[questions->places.count++] = place;
    *position = questions->places.count;
  }
  return true;
}

bool questions_ask(CallQuestions *questions, Span context, CallOutcome *out, Error *error) {
  const CallOutcomes *outcomes = questions->outcomes;
  if (!context_open(&context, error))
    return false;
  Span callers = without_last_frame(context);
  Span known = without_last_frame((Span){callers.at, callers.end - (callers.at < callers.end ? strlen(" @ ") : 0)});
  uint64_t position = map_get(&questions->by_callers, name_key(known));
  CallPlace place = position ? questions->places.items[position - 1] : (CallPlace){0};
  Span rest = {position ? known.end : context.at, context.end};
  for (TextFrame frame; context_take_frame(&rest, place.depth + 1, &questions->name, &frame, error);) {
    CatalogId function = find_function(outcomes->rebuilt, frame.name);
    if (frame.is_last) {
      *out = outcomes_of_call(outcomes, place.caller, place.site, function);
      return place.depth || fail(error, "a call's context looks like 'main:3 @ leaf'");
    }
    place = (CallPlace){outcomes_enter(outcomes, place.caller, place.site, function), frame.site, place.depth + 1};
    if (rest.at == callers.end && !remember(questions, callers, place))
      return fail_memory(error);
  }
  return false;
}

void questions_free(CallQuestions *questions) {
  vec_free(&questions->places);
  map_free(&questions->by_callers);
  vec_free(&questions->name);
}
