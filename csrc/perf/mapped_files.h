// Tells which of the wanted files a recording's path stands for: by build id where both sides have one, else by name.
#ifndef PREINLINE_PERF_MAPPED_FILES_H
#define PREINLINE_PERF_MAPPED_FILES_H

#include "base/arena.h"
#include "base/hash.h"
#include "base/map.h"
#include "perf/recording.h"

// perf keeps this many bytes, and old versions pad a shorter id with zeros.
enum { BUILD_ID_BYTES = 20 };

typedef struct {
  uint8_t bytes[BUILD_ID_BYTES];
  size_t size; // 0 if it is not known.
} BuildId;

typedef struct {
  const char *path;
  BuildId listed;    // From the recording's list of build ids.
  bool is_ambiguous; // The list has several for this path: the file changed during the recording.
  bool was_guessed;  // A mapping of it was judged while its id was unknown.
  uint64_t samples;  // For a census.
} MappedFile;

// A mapping of any file.
typedef struct {
  uint64_t start, end;
  uint32_t pid;
  uint32_t file; // In the list.
  bool is_wanted;
  uint64_t time;
} Region;

// The process and the time of a sample or a mapping. Text gives no time, and for a sample no process.
typedef struct {
  uint32_t pid;
  uint64_t time;
} Origin;

// The process that perf gives the kernel's mappings.
enum { KERNEL_PID = UINT32_MAX };

typedef struct {
  const RecordingOptions *options;
  RecordingFacts *facts;
  VEC(MappedFile) list;
  Index by_path; // Positions plus 1.
  Arena arena;
  VEC(Region) regions;      // In the order of the input.
  Map parents, birth_times; // By process plus 1.
} MappedFiles;

// Drops the mark that the kernel adds once a file is deleted.
Span mapped_path_trim(Span path);
bool mapped_path_is_library(Span path);
bool mapped_path_is_program(Span path);
// Takes a path that has not been trimmed. True of memory that a program can copy its code to: anonymous or shared
// memory, and files that are deleted or are on hugetlbfs.
bool mapped_path_may_be_copy(Span path);
// The `kind` and `file` of a mapping of that trimmed path.
Mapping mapped_path_judge(const RecordingOptions *options, Span path, BuildId id);

// Functions without an Error fail only when memory runs out.

// Takes an entry of the recording's list.
bool mapped_files_list(MappedFiles *files, Span path, BuildId id);
// Sets the mapping's `kind` and `file`. `id` is the mapping's own, if it has one. perf gives a kernel's mapping no file
// offset, so that of a wanted kernel also gets its true bounds and offset.
bool mapped_files_identify(MappedFiles *files, Span path, BuildId id, Origin origin, Mapping *mapping);
bool mapped_files_count(MappedFiles *files, Span path, uint64_t samples);
// A pipe brings the list after the mappings. Fails if it shows that a guess was wrong.
bool mapped_files_check(MappedFiles *files, const char *name, Error *error);
void mapped_files_free(MappedFiles *files);

#endif
