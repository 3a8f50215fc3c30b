// driver train|test: builds, writes, parses and queries documents with JsonCpp, and prints a checksum. The training run
// has flat orders, written compactly. The test has a deep tree of folders, written with indentation.
#include <cstdio>
#include <json/json.h>
#include <memory>
#include <random>
#include <string>

static std::mt19937 generator;

static int below(int limit) { return static_cast<int>(generator() % limit); }

static std::string word() {
  std::string text;
  for (int length = 2 + below(12); length--;)
    text += below(60) ? static_cast<char>('a' + below(26)) : '"';
  return text;
}

static Json::Value order(int id) {
  Json::Value value;
  value["id"] = id;
  value["customer"] = word() + " " + word();
  value["paid"] = below(4) > 0;
  for (int lines = 1 + below(5); lines--;) {
    Json::Value &line = value["lines"].append(Json::objectValue);
    line["article"] = word();
    line["count"] = below(1000);
  }
  return value;
}

static Json::Value folder(int depth) {
  Json::Value value(Json::objectValue);
  for (int entries = 2 + below(7); entries--;) {
    Json::Value &entry = value[word()];
    if (depth > 0 && below(2))
      entry = folder(depth - 1);
    else if (below(3))
      entry = word();
    else
      for (int sizes = below(6); sizes--;)
        entry.append(below(1 << 20) - 1000);
  }
  return value;
}

static size_t weigh(const Json::Value &value) {
  size_t sum = value.isString() ? value.asString().size() : value.isIntegral() ? value.asInt() : 1;
  for (auto child = value.begin(); child != value.end(); ++child)
    sum += weigh(*child) + child.name().size();
  return sum;
}

int main(int argc, char **argv) {
  bool is_test = argc > 1 && std::string(argv[1]) == "test";
  Json::StreamWriterBuilder writer;
  writer["indentation"] = is_test ? "  " : "";
  std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
  size_t sum = 0;
  for (int round = 0; round < 60; round++) {
    Json::Value document, parsed;
    for (int i = 0; i < (is_test ? 8 : 200); i++)
      document.append(is_test ? folder(4) : order(i));
    std::string text = Json::writeString(writer, document);
    if (!reader->parse(text.data(), text.data() + text.size(), &parsed, nullptr) || parsed != document)
      return 1;
    sum += text.size() + weigh(Json::Value(parsed));
  }
  std::printf("%zu\n", sum);
}
