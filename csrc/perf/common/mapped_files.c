// Decides, for each mmap event of a recording, whether it maps a *wanted* file, one of the binaries being profiled. The
// build id comes from the event itself or from the recording's list, and the file's name is the fallback. This file
// also holds the rules that tell programs, libraries and anonymous memory apart by path, and undoes the kernel's KASLR
// offset.
#include "perf/common/mapped_files.h"

#include <stdio.h>

#include "base/number.h"

#define DELETED_SUFFIX " (deleted)"

// perf's name for the kernel. In an mmap event, the name of the symbol whose address the event gives follows it.
#define KERNEL_PATH "[kernel.kallsyms]"

typedef struct {
  char text[2 * BUILD_ID_BYTES + 1];
} BuildIdText;

static BuildId id_of(const WantedFile *wanted) {
  BuildId id = {.size = count_min(wanted->build_id_size, BUILD_ID_BYTES)};
  if (id.size)
    memcpy(id.bytes, wanted->build_id, id.size);
  return id;
}

static bool is_same_id(BuildId a, BuildId b) { return memcmp(a.bytes, b.bytes, BUILD_ID_BYTES) == 0; }

static BuildIdText id_text(BuildId id) {
  BuildIdText out = {""};
  for (size_t i = 0; i < id.size; i++)
    (void)snprintf(out.text + 2 * i, 3, "%02x", id.bytes[i]);
  return out;
}

Span mapped_path_trim(Span path) {
  return (Span){path.at, path.end - (span_ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0)};
}

// Returns the entry for the path, which it adds if need be, or NULL when memory runs out.
static MappedFile *intern(MappedFiles *files, Span path) {
  size_t length = span_length(mapped_path_trim((Span){path.at, path.at + strnlen(path.at, span_length(path))}));
  uint64_t hash = hash_bytes(path.at, length);
  for (IndexProbe probe = index_probe(&files->by_path, hash); index_next(&probe);) {
    MappedFile *file = &files->list.items[probe.id - 1];
    if (strncmp(file->path, path.at, length) == 0 && !file->path[length])
      return file;
  }
  MappedFile file = {.path = arena_copy(&files->arena, path.at, length)};
  bool ok = file.path && vec_push(&files->list, file) && index_add(&files->by_path, hash, (uint32_t)files->list.count);
  return ok ? &vec_last(&files->list) : NULL;
}

// An id of all zeros is treated as unknown.
bool mapped_files_add_build_id(MappedFiles *files, Span path, BuildId id) {
  MappedFile *file = intern(files, path);
  if (!file || is_same_id(id, (BuildId){0}))
    return file != NULL;
  file->is_ambiguous |= file->listed.size && !is_same_id(file->listed, id);
  file->listed = id;
  return true;
}

static Span name_in(Span path) {
  const char *slash = memrchr(path.at, '/', span_length(path));
  return (Span){slash ? slash + 1 : path.at, path.end};
}

bool mapped_path_is_library(Span path) { return span_find(name_in(path), ".so"); }

// Any real file that is neither a shared library nor a kernel module is treated as a program.
static bool is_program(Span path) {
  return span_starts_with(path, "/") && !span_starts_with(path, "//") && !mapped_path_is_library(path) &&
         !span_find(name_in(path), ".ko");
}

bool mapped_path_may_be_copy(Span path) {
  static const char *const STARTS[] = {"//anon", "[anon", "/memfd:", "/dev/zero", "/dev/shm/", "/SYSV"};
  for (size_t i = 0; i < sizeof STARTS / sizeof *STARTS; i++)
    if (span_starts_with(path, STARTS[i]))
      return true;
  return !mapped_path_is_library(path) && (span_ends_with(path, DELETED_SUFFIX) || span_find(path, "huge"));
}

// A match by build id wins at once. Among matches by name, one that no build id contradicts is preferred.
Mapping mapped_path_match(const RecordingOptions *options, Span path, BuildId id) {
  Span name = name_in(path);
  Mapping match = {.kind = MAPPING_UNRELATED};
  for (uint32_t i = 0; i < options->file_count; i++) {
    const WantedFile *wanted = &options->files[i];
    bool can_compare = id.size && wanted->build_id_size;
    if (can_compare && is_same_id(id, id_of(wanted)))
      return (Mapping){.file = i, .kind = MAPPING_WANTED};
    bool has_name = span_equals(name, span_of(wanted->name)) || span_equals(name, span_of(wanted->real_name)) ||
                    (wanted_file_is_kernel(wanted) && span_equals(path, span_of(KERNEL_PATH)));
    if (match.kind != MAPPING_WANTED && has_name)
      match = (Mapping){.file = i, .kind = can_compare ? MAPPING_OTHER_BUILD : MAPPING_WANTED};
  }
  return match;
}

static void describe_other_build(MappedFiles *files, const char *path, BuildId id, uint32_t index) {
  const WantedFile *wanted = &files->options->files[index];
  Error *description = &files->facts->files[index].other_build;
  if (!description->message[0])
    error_set(description, "the recorded %.400s has the build id %s, and the given %.400s has %s", path,
              id_text(id).text, wanted->name, id_text(id_of(wanted)).text);
}

// KASLR moves the whole kernel by whole pages. The mapping's offset field holds the run-time address of a symbol, such
// as `_text`. If the wanted file lacks that symbol, its code is assumed to start at that address.
static void relocate_kernel(const RecordingOptions *options, Span symbol, Mapping *mapping) {
  const Mapping *code = options->files[mapping->file].linked.items;
  uint64_t linked = span_length(symbol) ? options->symbol_address(options->owner, mapping->file, symbol) : 0;
  uint64_t loaded = is_kernel_address(mapping->offset) ? mapping->offset : mapping->start;
  uint64_t distance = ((loaded >> PAGE_BITS) - ((linked ? linked : code->start) >> PAGE_BITS)) << PAGE_BITS;
  *mapping = (Mapping){code->start + distance, code->end + distance, code->offset, mapping->file, mapping->kind};
  if (!is_kernel_address(mapping->start) || mapping->end <= mapping->start)
    mapping->kind = MAPPING_UNRELATED;
}

bool mapped_files_count(MappedFiles *files, Span path, uint64_t samples) {
  MappedFile *file = intern(files, path);
  if (file)
    file->samples = count_sum(file->samples, samples);
  return file != NULL;
}

bool mapped_files_identify(MappedFiles *files, MmapEvent *event) {
  Mapping *mapping = &event->mapping;
  uint32_t pid = event->pid;
  Span symbol = event->path;
  bool is_kernel = take_text(&symbol, KERNEL_PATH);
  MappedFile *file = intern(files, is_kernel ? span_of(KERNEL_PATH) : event->path);
  if (!file)
    return false;
  files->facts->has_mappings |= pid != KERNEL_PID;
  BuildId id = event->id;
  if (is_same_id(id, (BuildId){0}))
    id = file->is_ambiguous ? (BuildId){0} : file->listed;
  file->was_guessed |= !id.size;
  Mapping match = mapped_path_match(files->options, span_of(file->path), id);
  if (match.kind == MAPPING_OTHER_BUILD)
    describe_other_build(files, file->path, id, match.file);
  mapping->kind = match.kind;
  mapping->file = match.file;
  if (match.kind != MAPPING_UNRELATED && pid == KERNEL_PID && wanted_file_is_kernel(&files->options->files[match.file]))
    relocate_kernel(files->options, is_kernel ? symbol : span_of(""), mapping);
  event->may_be_copy = mapping->kind == MAPPING_UNRELATED && mapped_path_may_be_copy(event->path);
  event->is_program = !event->may_be_copy && is_program(event->path);
  bool is_wanted = mapping->kind == MAPPING_WANTED;
  if (is_wanted)
    files->facts->files[mapping->file].was_mapped = files->facts->has_mappings = true;
  MappedRegion region = {mapping->start, mapping->end, pid, file - files->list.items, is_wanted, event->time};
  return pid == KERNEL_PID || vec_push(&files->regions, region);
}

// In a pipe, the list of build ids comes after the samples. This function repeats each match that was made by name with
// the listed id, and fails if the result differs.
bool mapped_files_check(MappedFiles *files, const char *name, Error *error) {
  for (size_t i = 0; i < files->list.count; i++) {
    const MappedFile *file = &files->list.items[i];
    if (!file->was_guessed || !file->listed.size || file->is_ambiguous)
      continue;
    Mapping guess = mapped_path_match(files->options, span_of(file->path), (BuildId){0});
    Mapping truth = mapped_path_match(files->options, span_of(file->path), file->listed);
    if (truth.kind == MAPPING_OTHER_BUILD) {
      describe_other_build(files, file->path, file->listed, truth.file);
      return fail(error, "%s: the samples are of another build: %s; give the binary that was recorded", name,
                  files->facts->files[truth.file].other_build.message);
    }
    if (truth.kind != guess.kind || truth.file != guess.file)
      return fail(error,
                  "%s: %s was recorded as %s, and its build id came after its samples; give the binary that name, or "
                  "give the recording as a file",
                  name, files->options->files[truth.file].name, file->path);
  }
  return true;
}

void mapped_files_free(MappedFiles *files) {
  vec_free(&files->list);
  index_free(&files->by_path);
  arena_free(&files->arena);
  vec_free(&files->regions);
  map_free(&files->parents);
  map_free(&files->fork_times);
}
