#include "counters/profiled_binary.h"

#include <inttypes.h>

#include "base/number.h"

static bool check_usable(const Binary *binary, Error *error) {
  const char *path = binary->file.path;
  if (!binary->code.decode)
    return fail(error, "%s: samples can be read for x86-64 and AArch64 alone", path);
  if (binary->symbols.is_stripped)
    return fail(error, "%s: it is stripped; give the unstripped binary, or its debug file with --debug-file", path);
  if (!binary->has_probes && !binary->has_dwarf)
    return fail(error,
                "%s: it has neither probes nor DWARF; build it with `-g -fpseudo-probe-for-profiling`, or give its "
                "debug file with --debug-file",
                path);
  return binary->code.ranges.count ||
         fail(error, "%s: it holds no code; if it is a debug file, give the program, and this with --debug-file", path);
}

static const char *name_in(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool image_open(Image *image, Binary *binary, Error *error) {
  const char *path = binary->file.path;
  *image = (Image){.binary = binary, .real_path = realpath(path, NULL)};
  if (!check_usable(binary, error))
    return false;
  if (!elf_file_code_segments(&binary->file, &image->segments) ||
      !fragments_find(&image->fragments, &binary->code, &binary->symbols) ||
      !thunks_find(&image->thunks, &binary->code, &binary->symbols))
    return fail_memory(error);
  SectionBytes id = elf_file_build_id(&binary->file);
  image->wanted =
      (WantedFile){name_in(path), name_in(image->real_path ? image->real_path : path), id.start, id.size, {0}};
  for (size_t i = 0; i < image->segments.count; i++) {
    CodeSegment segment = image->segments.items[i];
    if (count_sum(segment.offset, segment.size) >= NO_CALL)
      return fail(error, "%s: its code lies past the first 4 GiB of the file, which is the limit", path);
    image->code_end = (Offset)count_max(image->code_end, segment.offset + segment.size);
    Mapping linked = {segment.address, count_sum(segment.address, segment.size), segment.offset, 0, MAPPING_ASSUMED};
    if (!vec_push(&image->wanted.linked, linked))
      return fail_memory(error);
  }
  return true;
}

void image_close(Image *image) {
  vec_free(&image->segments);
  fragments_free(&image->fragments);
  vec_free(&image->thunks);
  vec_free(&image->wanted.linked);
  free(image->real_path);
}

uint64_t image_address(const Image *image, Offset offset) {
  for (size_t i = 0; offset && i < image->segments.count; i++) {
    const CodeSegment *segment = &image->segments.items[i];
    if (offset - segment->offset < segment->size)
      return segment->address + (offset - segment->offset);
  }
  return 0;
}

Offset image_offset(const Image *image, uint64_t address) {
  for (size_t i = 0; i < image->segments.count; i++) {
    const CodeSegment *segment = &image->segments.items[i];
    if (address - segment->address < segment->size)
      return (Offset)(segment->offset + (address - segment->address));
  }
  return EXTERNAL;
}

Offset image_call_before(const Image *image, Offset offset) {
  CodeCursor cursor;
  if (!image_find(image, offset, &cursor))
    return EXTERNAL;
  return code_previous(&cursor) && cursor.at->flow == FLOW_CALL ? image_offset(image, cursor.at->address) : NO_CALL;
}

// The same ranges as in functions.h, which can list them only once it is known where the samples lie.
static bool starts_range(Binary *binary, uint64_t address, bool *starts, Error *error) {
  DebugInfo *info = &binary->debug_info;
  bool is_described = false;
  for (const AddressRange *unit = NULL; (unit = ranges_containing(&info->unit_ranges, address, unit));) {
    const Subprograms *subprograms = debug_info_subprograms(info, unit->owner, error);
    if (!subprograms)
      return false;
    for (const AddressRange *range = NULL; (range = ranges_containing(&subprograms->ranges, address, range));) {
      is_described = true;
      *starts |= range->start == address;
    }
  }
  const ElfSymbol *symbol = binary->has_probes && !is_described ? symbols_function_at(&binary->symbols, address) : NULL;
  *starts |= symbol && symbol->address == address;
  return true;
}

bool image_is_edge(const Image *image, CodeCursor at, bool mends, bool *is_edge, Error *error) {
  CodeCursor next = at, previous = at;
  *is_edge = at.at->flow == FLOW_RETURN || (code_next(&next) && next.at->flow == FLOW_RETURN);
  if (mends) {
    *is_edge |=
        thunks_kind_at(&image->thunks, at.at->address) || thunks_entered_by(&image->thunks, at.at) == THUNK_RETURNS;
    if (image_is_in_fragment(image, at.at->address))
      return true;
  }
  if (!*is_edge && !starts_range(image->binary, at.at->address, is_edge, error))
    return false;
  return *is_edge || !code_previous(&previous) || starts_range(image->binary, previous.at->address, is_edge, error);
}
