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

bool profiled_binary_open(ProfiledBinary *profiled, Binary *binary, Error *error) {
  const char *path = binary->file.path;
  *profiled = (ProfiledBinary){.binary = binary, .real_path = realpath(path, NULL)};
  if (!check_usable(binary, error))
    return false;
  if (!elf_file_code_segments(&binary->file, &profiled->segments) ||
      !fragments_find(&profiled->fragments, &binary->code, &binary->symbols) ||
      !thunks_find(&profiled->thunks, &binary->code, &binary->symbols))
    return fail_memory(error);
  SectionBytes id = elf_file_build_id(&binary->file);
  profiled->wanted =
      (WantedFile){name_in(path), name_in(profiled->real_path ? profiled->real_path : path), id.start, id.size, {0}};
  for (size_t i = 0; i < profiled->segments.count; i++) {
    CodeSegment segment = profiled->segments.items[i];
    if (count_sum(segment.offset, segment.size) >= NO_CALL)
      return fail(error, "%s: its code lies past the first 4 GiB of the file, which is the limit", path);
    profiled->code_end = (FileOffset)count_max(profiled->code_end, segment.offset + segment.size);
    Mapping linked = {segment.address, count_sum(segment.address, segment.size), segment.offset, 0, MAPPING_ASSUMED};
    if (!vec_push(&profiled->wanted.linked, linked))
      return fail_memory(error);
  }
  return true;
}

void profiled_binary_close(ProfiledBinary *profiled) {
  vec_free(&profiled->segments);
  fragments_free(&profiled->fragments);
  vec_free(&profiled->thunks);
  vec_free(&profiled->wanted.linked);
  free(profiled->real_path);
}

uint64_t profiled_address(const ProfiledBinary *profiled, FileOffset offset) {
  for (size_t i = 0; offset && i < profiled->segments.count; i++) {
    const CodeSegment *segment = &profiled->segments.items[i];
    if (offset - segment->offset < segment->size)
      return segment->address + (offset - segment->offset);
  }
  return 0;
}

FileOffset profiled_offset(const ProfiledBinary *profiled, uint64_t address) {
  for (size_t i = 0; i < profiled->segments.count; i++) {
    const CodeSegment *segment = &profiled->segments.items[i];
    if (address - segment->address < segment->size)
      return (FileOffset)(segment->offset + (address - segment->address));
  }
  return EXTERNAL;
}

FileOffset profiled_call_before(const ProfiledBinary *profiled, FileOffset offset) {
  CodeCursor cursor;
  if (!profiled_find_instruction(profiled, offset, &cursor))
    return EXTERNAL;
  return code_previous(&cursor) && cursor.at->flow == FLOW_CALL ? profiled_offset(profiled, cursor.at->address)
                                                                : NO_CALL;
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

bool image_is_edge(const ProfiledBinary *profiled, CodeCursor at, bool mends, bool *is_edge, Error *error) {
  CodeCursor next = at, previous = at;
  *is_edge = at.at->flow == FLOW_RETURN || (code_next(&next) && next.at->flow == FLOW_RETURN);
  if (mends) {
    *is_edge |= thunks_kind_at(&profiled->thunks, at.at->address) ||
                thunks_entered_by(&profiled->thunks, at.at) == THUNK_RETURNS;
    if (image_is_in_fragment(profiled, at.at->address))
      return true;
  }
  if (!*is_edge && !starts_range(profiled->binary, at.at->address, is_edge, error))
    return false;
  return *is_edge || !code_previous(&previous) || starts_range(profiled->binary, previous.at->address, is_edge, error);
}
