// Writes the raw binary format, which has no flags and no metadata.
#include "format/encode.h"
#include "format/wire.h"

// The name table must not list the vtables, whose counts are left out.
static void forget_vtable_names(Writer *writer) {
  NameIds *names = &writer->names;
  uint32_t kept = 0;
  for (size_t i = 0; i < names->count; i++)
    if (writer->uses[names->items[i]] != USE_VTABLE) {
      writer->ranks[names->items[i]] = kept;
      names->items[kept++] = names->items[i];
    }
  names->count = kept;
}

bool raw_write(Writer *writer) {
  if (writer->contexts || writer->profile->probe_based)
    return fail(writer->error, "the raw binary format cannot hold a %s profile; use extbinary",
                writer->profile->probe_based ? "probe-based" : "context-sensitive");
  forget_vtable_names(writer);
  encode_number(writer->output, RAW_MAGIC);
  encode_number(writer->output, WIRE_VERSION);
  encode_summary(writer);
  encode_string_table(writer);
  for (size_t i = 0; i < writer->records.count && writer_is_sound(writer); i++)
    encode_record(writer, writer_take_record(writer, i), false);
  return true;
}
