// Parses, queries, edits and prints JSON with jq. Commands work on the last value that was parsed.
//
// Compiling binds all of jq's builtins and is slow, so a script has few programs, each with several filters. "run" and
// "edit" give the last program [their text, the value], and it chooses a filter by that text.
#include "jq.h"
#include "script.h"

static jq_state *program;
static jv document;

static void keep(jv value, const char *text) {
  if (!jv_is_valid(value))
    fail("no value", text);
  jv_free(document);
  document = value;
}

static void add_value(jv value, int options) {
  jv text = jv_get_kind(value) == JV_KIND_STRING ? value : jv_dump_string(value, options);
  add_bytes(jv_string_value(text), jv_string_length_bytes(jv_copy(text)));
  jv_free(text);
}

static jv parse_all(const char *text, int options) {
  jv_parser *parser = jv_parser_new(options);
  jv_parser_set_buf(parser, text, strlen(text), 0);
  jv values = jv_array(), value;
  while (jv_is_valid(value = jv_parser_next(parser)))
    values = jv_array_append(values, value);
  if (jv_invalid_has_msg(value))
    fail("not JSON", text);
  jv_parser_free(parser);
  return values;
}

static void filter(const char *name, int edits) {
  if (!program)
    fail("no program", name);
  jq_start(program, JV_ARRAY(jv_string(name), jv_copy(document)), 0);
  jv value;
  while (jv_is_valid(value = jq_next(program))) {
    if (edits)
      keep(value, name);
    else
      add_value(value, 0);
  }
  if (jv_invalid_has_msg(jv_copy(value)))
    fail(name, jv_string_value(jv_dump_string(jv_invalid_get_msg(value), 0)));
}

static void run(const char *command, char *text) {
  if (!strcmp(command, "program")) {
    jq_teardown(&program);
    if (!jq_compile(program = jq_init(), text))
      fail("bad program", text);
  } else if (!strcmp(command, "parse")) {
    keep(jv_parse(text), text);
  } else if (!strcmp(command, "slurp") || !strcmp(command, "stream")) {
    keep(parse_all(text, !strcmp(command, "stream") ? JV_PARSE_STREAMING : 0), text);
  } else if (!strcmp(command, "run") || !strcmp(command, "edit")) {
    filter(text, *command == 'e');
  } else if (!strcmp(command, "print")) {
    add_value(jv_copy(document), 0);
  } else if (!strcmp(command, "indent")) {
    add_value(jv_copy(document), JV_PRINT_INDENT_FLAGS(2) | JV_PRINT_SORTED | JV_PRINT_ASCII);
  } else {
    fail("no such command", command);
  }
}

int main(int argc, char **argv) {
  // Otherwise jq would read ~/.jq.
  unsetenv("HOME");
  document = jv_null();
  return run_script(argc, argv, run);
}
