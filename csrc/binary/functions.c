#include "binary/functions.h"

#include "profile/names.h"

FunctionId functions_find(const Functions *functions, uint64_t guid) {
  for (IndexProbe probe = index_probe(&functions->by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (function_at(functions, probe.id)->guid == guid)
      return probe.id;
  return NO_FUNCTION;
}

FunctionId functions_add_guid(Functions *functions, uint64_t guid) {
  FunctionId id = functions_find(functions, guid);
  if (id)
    return id;
  if (!functions->entries.count && !vec_push(&functions->entries, (Function){0}))
    return NO_FUNCTION;
  id = (FunctionId)functions->entries.count;
  bool added =
      vec_push(&functions->entries, (Function){.guid = guid}) && index_add(&functions->by_guid, hash_pair(guid, 0), id);
  return added ? id : NO_FUNCTION;
}

FunctionId functions_add_name(Functions *functions, const char *text, size_t length) {
  FunctionId id = functions_add_guid(functions, guid_of(text, length));
  if (id && length <= MAX_NAME_BYTES) {
    function_at(functions, id)->text = text;
    function_at(functions, id)->length = (uint32_t)length;
  }
  return id;
}

void functions_free(Functions *functions) {
  vec_free(&functions->entries);
  index_free(&functions->by_guid);
}

static bool is_copy_suffix(const char *word, size_t length) {
  static const char *const WORDS[] = {"llvm", "part", "__part", "cold", "isra", "constprop", "lto_priv", "specialized"};
  for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
    if (strlen(WORDS[i]) == length && memcmp(WORDS[i], word, length) == 0)
      return true;
  return false;
}

// Suffixes are a known word, perhaps with a number, and may follow one another.
size_t plain_name_length(const char *text, size_t length) {
  for (;;) {
    size_t end = length;
    while (end && text[end - 1] >= '0' && text[end - 1] <= '9')
      end--;
    end = end && end < length && text[end - 1] == '.' ? end - 1 : length;
    const char *dot = memrchr(text, '.', end);
    if (!dot || dot == text || !is_copy_suffix(dot + 1, (size_t)(text + end - dot - 1)))
      return length;
    length = (size_t)(dot - text);
  }
}

FrameId frames_add(Frames *frames, Frame frame) {
  if ((!frames->count && !vec_push(frames, (Frame){0})) || frames->count >= UINT32_MAX)
    return NO_FRAME;
  frame.end = (FrameId)frames->count + 1;
  return vec_push(frames, frame) ? frame.end - 1 : NO_FRAME;
}
