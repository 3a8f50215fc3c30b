// Finds the file and the offset of each frame in a `perf script` text without branch stacks. A profile is made from
// offsets in a binary, so this is what ties each sampled frame to the binary's code.
//
// Some versions of perf print a callchain as run-time addresses, and others, such as 6.1, as offsets in each frame's
// file. The locator turns both into addresses in one synthetic address space, in which each *wanted* file (a binary
// being profiled) has 4 GiB for each kind of mapping. So a frame of one file cannot be mistaken for another's. The
// locator also notes what it had to guess.
#ifndef PREINLINE_PERF_SCRIPT_LOCATOR_H
#define PREINLINE_PERF_SCRIPT_LOCATOR_H

#include "perf/script/mmap_history.h"

// What the numbers in a text's callchains are.
typedef enum { FORM_UNKNOWN, FORM_ADDRESSES, FORM_OFFSETS, FRAME_FORMS } FrameForm;

// What had to be guessed about a sample. Each kind has its own warning or error.
typedef enum {
  AMBIGUOUS_LOAD_ADDRESS, // A frame names a wanted file, and no line says where that lay.
  AMBIGUOUS_MAPPING,      // The mappings of several processes fit.
  AMBIGUOUS_FORM,         // A frame makes sense both as an address and as an offset.
  AMBIGUOUS_FILE,         // The callchain holds offsets, and names no files.
  AMBIGUOUS_PROGRAM,      // Only the addresses identify the process, and other processes may have the same.
  AMBIGUOUS_THREAD,       // With `--pid`, the sample names a thread, and not its process.
  AMBIGUOUS_PROCESS,      // With `--pid`, nothing identifies the sample's process.
  AMBIGUOUS_COUNT,        // The sample's repeat count could be an id that has lost the space after it.
  AMBIGUOUS_ID,           // The sample's heading is a lone id, which could be a repeat count that has gained a space.
  AMBIGUITIES,
} Ambiguity;

// A cache of what is known of one path.
typedef struct {
  Span path;
  uint64_t hash;
  Mapping by_name;  // The wanted file that the path's name matches, if any.
  bool is_nameless; // perf knew no file there, and printed a placeholder and the run-time address.
  const HistoryEntry *by_address, *by_path; // The latest results of each kind of lookup, for this sample.
} RecentFile;

// The caller sets the first two fields, and zeroes the rest.
typedef struct {
  const RecordingOptions *options;
  const MmapHistory *history;
  RecentFile recent, previous; // A callchain mostly goes back and forth between two files.
  // The rest describes the current sample.
  TaskProcess process;
  bool is_ambiguous[AMBIGUITIES];
  unsigned kinds; // A bit for the MappingKind of each frame that lies in a wanted file.
} FrameLocator;

// Fills an empty space with the synthetic mappings of each wanted file, one for each kind below `end`. Returns false
// when memory runs out.
bool locator_make_space(AddressSpace *space, size_t file_count, MappingKind end);
// Says whether a path is one of perf's placeholders for memory that has no file.
bool locator_path_is_nameless(Span path);

// The history must have been advanced to the sample.
void locator_start_sample(FrameLocator *locator, TaskIds task);
// Returns the frame's synthetic address. `form` decides for a number that could be either an address or an offset. The
// kernel's addresses stay as they are.
uint64_t locator_locate(FrameLocator *locator, const ScriptFrame *frame, FrameForm form);
// Returns the form that this frame proves, if any.
FrameForm locator_form_of(FrameLocator *locator, const ScriptFrame *frame);

#endif
