#include "perf/script_deferred.h"

#include "perf/deferred_chains.h"
#include "perf/plain_lines.h"
#include "perf/script_lines.h"
#include "perf/script_words.h"

// A line, and the frames and branches below it.
typedef struct {
  Span text, body;
  Span cookie_line; // Empty if no frame is a cookie.
  uint64_t cookie;
  uint32_t thread;
  bool is_chain;
} Paragraph;

static Span line_with_end(const char *at, const char *end) {
  Span line = line_from(at, end);
  return (Span){at, line.end + (line.end < end)};
}

static Paragraph take_paragraph(const char *at, const char *end) {
  Span heading = line_from(at, end);
  const char *mark = span_find(heading, DEFERRED_MARK);
  Paragraph found = {.text = line_with_end(at, end), .is_chain = mark};
  PlainLine line;
  PlainKind first = plain_classify((Span){at, mark ? mark : heading.end}, &line);
  found.thread = first == PLAIN_HEADING ? line.heading.task.tid : 0;
  if (mark)
    take_hex(&(Span){mark + strlen(DEFERRED_MARK), heading.end}, &found.cookie);
  else if (first == PLAIN_BLANK)
    return found;
  found.body.at = first == PLAIN_FRAME && !mark ? at : found.text.end;
  for (at = found.body.at; at < end; at = line_with_end(at, end).end) {
    Span text = line_from(at, end);
    PlainKind kind = plain_classify(text, &line);
    if (kind == PLAIN_FRAME && span_starts_with(line.frame.symbol, COOKIE_MARK) && !mark) {
      found.cookie_line = line_with_end(at, end);
      found.cookie = line.frame.number;
    } else if (kind != PLAIN_FRAME && kind != PLAIN_SOURCE && script_classify(text, true).kind != LINE_BRANCHES) {
      break;
    }
  }
  found.text.end = found.body.end = at;
  return found;
}

static bool put(Bytes *out, const void *at, const void *end) {
  return vec_append(out, at, (size_t)((const char *)end - (const char *)at));
}

static bool set_aside(ChainMerger *merger, const Paragraph *sample) {
  uint64_t key = deferred_key(sample->thread, sample->cookie);
  WaitingSample waiting = {.split = (size_t)(sample->cookie_line.at - sample->text.at),
                           .others = map_get(&merger->by_cookie, key)};
  if (!vec_push(&merger->waiting, waiting))
    return false;
  Bytes *text = &vec_last(&merger->waiting).text;
  return put(text, sample->text.at, sample->cookie_line.at) && put(text, sample->cookie_line.end, sample->text.end) &&
         vec_push(text, '\n') && map_put(&merger->by_cookie, key, merger->waiting.count);
}

static bool merge(ChainMerger *merger, WaitingSample *sample, Span frames) {
  Bytes *out = &merger->spare, *text = &sample->text;
  if (!text->count)
    return true;
  bool ok = put(out, text->items, text->items + sample->split) && put(out, frames.at, frames.end) &&
            put(out, text->items + sample->split, text->items + text->count);
  vec_free(text);
  merger->merged_count++;
  return ok;
}

static void forget_if_all_merged(ChainMerger *merger) {
  if (merger->merged_count < merger->waiting.count)
    return;
  merger->waiting.count = merger->merged_count = 0;
  map_free(&merger->by_cookie);
}

static bool take_chain(ChainMerger *merger, const Paragraph *chain) {
  uint64_t key = deferred_key(chain->thread, chain->cookie), id = map_get(&merger->by_cookie, key);
  if (id && !map_put(&merger->by_cookie, key, 0))
    return false;
  for (; id; id = merger->waiting.items[id - 1].others)
    if (!merge(merger, &merger->waiting.items[id - 1], chain->body))
      return false;
  return true;
}

bool chain_merger_rewrite(ChainMerger *merger, Bytes *text, bool is_last) {
  Bytes *out = &merger->spare;
  out->count = 0;
  bool ok = vec_reserve(out, text->count + 1);
  for (const char *at = (const char *)text->items, *end = at + text->count; ok && at < end;) {
    Paragraph paragraph = take_paragraph(at, end);
    if (paragraph.is_chain)
      ok = take_chain(merger, &paragraph);
    else
      ok = span_length(paragraph.cookie_line) ? set_aside(merger, &paragraph) : put(out, at, paragraph.text.end);
    at = paragraph.text.end;
  }
  for (size_t i = 0; ok && is_last && i < merger->waiting.count; i++)
    ok = vec_push(out, '\n') && merge(merger, &merger->waiting.items[i], span_of(""));
  forget_if_all_merged(merger);
  Bytes original = *text;
  *text = *out;
  *out = original;
  return ok;
}

void chain_merger_free(ChainMerger *merger) {
  for (size_t i = 0; i < merger->waiting.count; i++)
    vec_free(&merger->waiting.items[i].text);
  vec_free(&merger->waiting);
  map_free(&merger->by_cookie);
  vec_free(&merger->spare);
}
