// Searches and rewrites lines of text with RE2. Each command compiles its patterns, one on each line.
#include <memory>
#include <string>
#include <vector>

#include "re2/filtered_re2.h"
#include "re2/re2.h"
#include "re2/set.h"
#include "script.h"

using Lines = std::vector<std::string>;

static std::string whole;
static Lines lines;

static Lines split(const char *text) {
  Lines parts;
  for (const char *end; *text; text = *end ? end + 1 : end)
    if ((end = text + strcspn(text, "\n")) > text)
      parts.emplace_back(text, end);
  return parts;
}

static void add_groups(const RE2 &pattern, const std::string &line) {
  re2::StringPiece groups[10];
  int count = pattern.NumberOfCapturingGroups() + 1;
  if (pattern.Match(line, 0, line.size(), RE2::UNANCHORED, groups, count))
    for (int i = 0; i < count; i++)
      add_number(groups[i].size());
}

static void classify(const Lines &patterns) {
  RE2::Set set(RE2::DefaultOptions, RE2::UNANCHORED);
  for (auto &pattern : patterns)
    add_number(set.Add(pattern, nullptr));
  set.Compile();
  std::vector<int> matches;
  for (auto &line : lines)
    if (set.Match(line, &matches))
      add_number(matches.size());
}

static void prefilter(const Lines &patterns) {
  re2::FilteredRE2 filter(3);
  Lines atoms;
  int id;
  for (auto &pattern : patterns)
    filter.Add(pattern, RE2::DefaultOptions, &id);
  filter.Compile(&atoms);
  for (size_t i = 0; i < lines.size(); i += 8) {
    std::vector<int> found;
    for (size_t atom = 0; atom < atoms.size(); atom++)
      if (lines[i].find(atoms[atom]) != std::string::npos)
        found.push_back(atom);
    add_number(filter.FirstMatch(lines[i], found));
  }
}

static void search(const std::string &command, const Lines &words) {
  RE2 pattern(words[0]);
  if (!pattern.ok())
    fail("bad pattern", words[0].c_str());
  if (command == "grep") {
    for (auto &line : lines)
      add_number(RE2::PartialMatch(line, pattern));
  } else if (command == "groups") {
    for (auto &line : lines)
      add_groups(pattern, line);
  } else if (command == "once") {
    add_groups(pattern, lines[random_below(lines.size())]);
    add_number(pattern.ProgramSize());
  } else if (command == "sum") {
    re2::StringPiece rest(whole);
    for (long number; RE2::FindAndConsume(&rest, pattern, &number);)
      add_number(number);
  } else if (command == "replace") {
    std::string copy = whole;
    RE2::GlobalReplace(&copy, pattern, words.at(1));
    add_bytes(copy.data(), copy.size());
  } else if (command == "range") {
    std::string least, most;
    pattern.PossibleMatchRange(&least, &most, 12);
    add_bytes(most.data(), most.size());
  } else {
    fail("no such command", command.c_str());
  }
}

static void run(const char *name, char *text) {
  std::string command = name;
  if (command == "text")
    lines = split((whole = text).c_str());
  else if (command == "classify")
    classify(split(text));
  else if (command == "prefilter")
    prefilter(split(text));
  else
    search(command, split(text));
}

int main(int argc, char **argv) { return run_script(argc, argv, run); }
