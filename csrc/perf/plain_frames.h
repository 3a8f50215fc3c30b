// Finds the file and offset of each frame of plain text. The results are addresses in one made-up space, where each
// wanted file has a place to itself, so that no other file's frame can pass for one of its own.
//
// Some versions of perf print a stack as run-time addresses, and others, such as 6.1, as offsets in each frame's file.
#ifndef PREINLINE_PERF_PLAIN_FRAMES_H
#define PREINLINE_PERF_PLAIN_FRAMES_H

#include "perf/mapped_files.h"
#include "perf/plain_loads.h"

typedef enum { FORM_UNKNOWN, FORM_ADDRESSES, FORM_OFFSETS, FRAME_FORMS } FrameForm;

// What the text left open about a sample.
typedef enum {
  DOUBT_NO_MAPPING, // It names a wanted file, and no line says where that lay.
  DOUBT_MAPPING,    // The mappings of several processes fit.
  DOUBT_FORM,       // A frame makes sense both as an address and as an offset.
  DOUBT_FILE,       // It holds offsets, and names no files.
  DOUBT_PROGRAM,    // Only its addresses tell its process, and others may have the same.
  DOUBT_THREAD,     // With --pid: it names a thread, and not whose that is.
  DOUBT_PROCESS,    // With --pid: nothing tells its process.
  DOUBTS,
} Doubt;

// Frames mostly have the file of the one before.
typedef struct {
  Span path;
  uint64_t hash;
  Mapping by_name;
  bool is_nameless;                 // perf knew no file there, and printed a made-up path and the address itself.
  const Load *by_address, *by_path; // For this sample, once found.
} RecentFile;

typedef struct {
  const RecordingOptions *options;
  const Loads *loads;
  RecentFile recent, previous; // A stack mostly goes back and forth between two files.
  // Of the sample.
  Lineage lineage;
  bool doubts[DOUBTS];
  bool touches_wanted;
  unsigned kinds; // A bit for the MappingKind of each frame that lies in a wanted file.
} Locator;

// Fills an empty space with the places of the kinds below `end`. Returns false when memory runs out.
bool frames_make_space(AddressSpace *space, size_t file_count, MappingKind end);

bool frames_path_is_nameless(Span path);

void frames_start_sample(Locator *locator, TaskIds task);
// `form` settles a number that could be either. The kernel's addresses stay as they are.
uint64_t frames_locate(Locator *locator, const PlainFrame *frame, FrameForm form);
// The form that this frame proves, if any.
FrameForm frames_evidence(Locator *locator, const PlainFrame *frame);

#endif
