// Joins the two parts of each call stack in a text that the user printed with `perf script --no-merge-callchains`,
// since a sample without its user frames has no calling context. Under `perf record --call-graph fp,defer`, the kernel
// puts only a cookie, an identifying number, in the place of those frames. The frames come later, under a heading of
// their own that repeats the cookie.
//
// A sample that has a cookie among its frames is set aside. When the callchain with the same thread and cookie comes,
// the sample is written out with that chain's lines in the cookie's place. All other text is copied. A sample and its
// chain can lie in different batches, so the reader runs this pass under its lock.
#include "perf/script/deferred.h"

#include "perf/script/lexer.h"

// A line, with the frames and branches below it.
typedef struct {
  Span text, body;  // The body lacks the heading.
  Span cookie_line; // The span is empty if no frame is a cookie.
  uint64_t key;     // The deferred_callchain_key, if the paragraph has a cookie.
  bool is_chain;    // The paragraph is a deferred callchain, and no sample.
} Paragraph;

// Moves past the next paragraph, and returns it. If perf's `-F` left out the fields of the heading line, a sample's
// first line is already a frame, and belongs to the body.
static Paragraph take_paragraph(Span *text) {
  Span rest = *text, heading = take_line(&rest);
  const char *deferred = span_find(heading, DEFERRED_HEADING);
  Paragraph found = {.text = *text, .is_chain = deferred};
  ScriptLine line;
  ScriptLineKind first = script_lex((Span){heading.at, deferred ? deferred : heading.end}, LEX_WITHOUT_BRANCHES, &line);
  uint32_t thread = first == LINE_HEADING ? line.heading.task.tid : 0;
  uint64_t cookie = 0;
  if (deferred)
    take_hex(&(Span){deferred + strlen(DEFERRED_HEADING), heading.end}, &cookie);
  if (deferred || first != LINE_FRAME)
    *text = rest;
  // `rest` reads one line ahead, and `*text` follows it only if that line belongs to the paragraph. A blank line is a
  // paragraph by itself. A chain's heading can lex as blank too, when no field stands before DEFERRED_HEADING.
  found.body = rest = *text;
  for (; rest.at < rest.end && (deferred || first != LINE_BLANK); *text = rest) {
    Span next = take_line(&rest);
    ScriptLineKind kind = script_lex(next, LEX_WITHOUT_BRANCHES, &line);
    if (kind == LINE_FRAME && span_starts_with(line.frame.symbol, COOKIE_SYMBOL) && !deferred) {
      found.cookie_line = (Span){next.at, rest.at};
      cookie = line.frame.number;
    } else if (kind != LINE_FRAME && kind != LINE_SOURCE &&
               script_lex(next, LEX_WITH_BRANCHES, &line) != LINE_BRANCHES) {
      break;
    }
  }
  found.text.end = found.body.end = text->at;
  found.key = deferred_callchain_key(thread, cookie);
  return found;
}

static bool put(Bytes *out, const void *at, const void *end) {
  return vec_append(out, at, (size_t)((const char *)end - (const char *)at));
}

// Keeps a sample, without its cookie's line, until its chain comes. The blank line that ended the sample stays behind
// in the text, so the copy gets one of its own.
static bool set_aside(ChainMerger *merger, const Paragraph *sample) {
  WaitingSample waiting = {.split = (size_t)(sample->cookie_line.at - sample->text.at),
                           .others = map_get(&merger->by_cookie, sample->key)};
  if (!vec_push(&merger->waiting, waiting))
    return false;
  Bytes *text = &vec_last(&merger->waiting).text;
  return put(text, sample->text.at, sample->cookie_line.at) && put(text, sample->cookie_line.end, sample->text.end) &&
         vec_push(text, '\n') && map_put(&merger->by_cookie, sample->key, merger->waiting.count);
}

// Writes a sample out with these frames in the place of its cookie, unless it has been written already.
static bool merge(ChainMerger *merger, WaitingSample *sample, Span frames) {
  Bytes *out = &merger->output, *text = &sample->text;
  if (!text->count)
    return true;
  bool ok = put(out, text->items, text->items + sample->split) && put(out, frames.at, frames.end) &&
            put(out, text->items + sample->split, text->items + text->count);
  vec_free(text);
  merger->merged_count++;
  return ok;
}

static bool merge_with_chain(ChainMerger *merger, const Paragraph *chain) {
  uint64_t id = map_get(&merger->by_cookie, chain->key);
  bool ok = !id || map_put(&merger->by_cookie, chain->key, 0);
  for (; ok && id; id = merger->waiting.items[id - 1].others)
    ok = merge(merger, &merger->waiting.items[id - 1], chain->body);
  return ok;
}

bool chain_merger_rewrite(ChainMerger *merger, Bytes *text, bool is_last) {
  Bytes *out = &merger->output;
  out->count = 0;
  bool ok = vec_reserve(out, text->count + 1);
  for (Span rest = span_of_bytes(text); ok && rest.at < rest.end;) {
    Paragraph paragraph = take_paragraph(&rest);
    if (paragraph.is_chain)
      ok = merge_with_chain(merger, &paragraph);
    else
      ok = span_length(paragraph.cookie_line) ? set_aside(merger, &paragraph) : put(out, paragraph.text.at, rest.at);
  }
  // At the end of the text, the samples whose chain never came are written without it. A line feed goes before each,
  // since the text may have stopped in the middle of a line or a sample.
  for (size_t i = 0; ok && is_last && i < merger->waiting.count; i++)
    ok = vec_push(out, '\n') && merge(merger, &merger->waiting.items[i], span_of(""));
  if (merger->merged_count == merger->waiting.count) {
    merger->waiting.count = merger->merged_count = 0;
    map_free(&merger->by_cookie);
  }
  // The two buffers change places, so that the next call writes into the caller's old one.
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
  vec_free(&merger->output);
}
