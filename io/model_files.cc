#include "io/model_files.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "io/number_table.h"
#include "io/yaml_file.h"

namespace cairn {
namespace {

Role ParseRole(const std::string& word) {
  static const std::map<std::string, Role> kRoles = {{"ground", Role::kGround},
                                                     {"structure", Role::kStructure},
                                                     {"movable", Role::kMovable},
                                                     {"ignored", Role::kIgnored}};
  const auto found = kRoles.find(Lowercase(word));
  if (found == kRoles.end()) {
    throw Error(
        fmt::format("role is '{}'; it must be ground, structure, movable or ignored", word));
  }
  return found->second;
}

uint16_t ParseId(const YAML::Node& node) {
  const double id = ParseNumber(node.Scalar()).value_or(-1);
  if (id < 0 || id > UINT16_MAX || id != std::floor(id)) {
    throw Error(fmt::format("id '{}' is not a whole number from 0 to 65535", node.Scalar()));
  }
  return static_cast<uint16_t>(id);
}

SemanticClass ParseClass(const std::string& name, const YAML::Node& fields) {
  if (!fields.IsMap()) throw Error("a class is written as name: {ids: [1, 2], role: structure}");
  SemanticClass entry{name, Role::kStructure, {}};
  for (const auto& field : fields) {
    const std::string key = Lowercase(field.first.Scalar());
    if (key == "role") {
      entry.role = ParseRole(field.second.Scalar());
    } else if (key == "ids" && field.second.IsSequence()) {
      for (const auto& id : field.second) entry.ids.push_back(ParseId(id));
    } else if (key == "ids") {
      entry.ids.push_back(ParseId(field.second));
    } else {
      throw Error(fmt::format("unknown key '{}'; a class has ids and role", key));
    }
  }
  return entry;
}

}  // namespace

bool IsOpenModel(const std::string& name) { return Lowercase(name) == "open"; }

Model ReadModel(const Path& path) {
  if (IsOpenModel(path)) return Model::Open();
  if (path.empty()) return Model::BuiltIn();
  const std::string bytes = ReadFile(path, Model::kMaxFileBytes);
  return AboutFile(path, [&] { return Model::Parse(bytes); });
}

NetVlad ReadNetVlad(const Path& path) {
  if (path.empty()) return NetVlad::BuiltIn();
  const std::string bytes = ReadFile(path, NetVlad::kMaxFileBytes);
  return AboutFile(path, [&] { return NetVlad::Parse(bytes); });
}

std::optional<Vocabulary> ReadVocabulary(const Path& path, size_t dimensions) {
  if (path.empty()) return std::nullopt;
  const std::string bytes = ReadFile(path, Vocabulary::kMaxFileBytes);
  Vocabulary vocabulary = AboutFile(path, [&] { return Vocabulary::Parse(bytes); });
  if (vocabulary.dimensions() != dimensions) {
    throw FileError(path, "is a vocabulary for another method");
  }
  return vocabulary;
}

ClassSet ReadClassMap(const Path& path) {
  if (path.empty()) return ClassSet::Default();
  const YAML::Node root = ReadYaml(path);
  if (!root.IsMap()) throw FileError(path, "is not a map from class names to their ids");
  std::vector<SemanticClass> classes;
  for (const auto& entry : root) {
    classes.push_back(AboutLine(path, LineOf(entry.first),
                                [&] { return ParseClass(entry.first.Scalar(), entry.second); }));
  }
  return AboutFile(path, [&] { return ClassSet(std::move(classes)); });
}

std::vector<MergedId> ReadMergedIds(const Path& path) {
  constexpr const char* kForm = "sets are written as sequence: {70: [70, 71]}";
  const YAML::Node root = ReadYaml(path);
  if (!root.IsMap()) throw FileError(path, kForm);
  std::vector<MergedId> all;
  for (const auto& sequence : root) {
    AboutLine(path, LineOf(sequence.first), [&] {
      if (!sequence.second.IsMap()) throw Error(kForm);
      for (const auto& set : sequence.second) {
        if (!set.second.IsSequence() || set.second.size() == 0) throw Error(kForm);
        all.push_back({sequence.first.Scalar(), ParseId(set.first), {}});
        for (const auto& id : set.second) all.back().ids.push_back(ParseId(id));
      }
    });
  }
  return all;
}

}  // namespace cairn
