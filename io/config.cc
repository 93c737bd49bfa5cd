#include "io/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "io/model_files.h"
#include "io/number_table.h"
#include "io/option_table.h"
#include "io/yaml_file.h"

namespace cairn {
namespace {

// For an option that takes a path.
bool IsFile(const std::string& key, const std::string& value) {
  return !value.empty() && !(key == "model" && IsOpenModel(value));
}

class ConfigReader {
 public:
  ConfigReader(const Path& path, Options& options)
      : path_(path), options_(options), table_(OptionTable(options)) {}

  void Read(const YAML::Node& section, const std::string& prefix) {
    if (section.IsNull()) return;
    if (!section.IsMap()) throw LineError(path_, LineOf(section), "expected 'key: value'");
    for (const auto& item : section) {
      const std::string key = prefix + Lowercase(item.first.Scalar());
      const auto in_section = [&](const auto& entry) { return entry.key.starts_with(key + '.'); };
      if (std::any_of(table_.begin(), table_.end(), in_section)) {
        Read(item.second, key + '.');
        continue;
      }
      AboutLine(path_, LineOf(item.first), [&] { Set(key, item.second); });
    }
  }

 private:
  void Set(const std::string& key, const YAML::Node& node) {
    if (!seen_.insert(key).second) throw Error(fmt::format("{} is set twice", key));
    std::string value = node.Scalar();
    const bool is_list = node.IsSequence() && key == "sensor.mount";
    for (size_t i = 0; is_list && i < node.size(); ++i) value += node[i].Scalar() + ' ';
    const auto is_this_path = [&](const auto& entry) { return entry.key == key && entry.is_path; };
    if (IsFile(key, value) && std::any_of(table_.begin(), table_.end(), is_this_path)) {
      value = path_.parent_path() / value;
    }
    SetOption(options_, key, value);
    if (node.IsMap() || (node.IsSequence() && !is_list))
      throw Error(fmt::format("{} takes one value", key));
  }

  const Path& path_;
  Options& options_;
  std::vector<OptionEntry> table_;
  std::set<std::string> seen_;
};

}  // namespace

void ApplyConfig(const Path& path, Options& options) {
  ConfigReader(path, options).Read(ReadYaml(path), "");
}

void ApplySetting(const std::string& setting, Options& options) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos) {
    throw Error(fmt::format("--set is '{}'; it must be KEY=VALUE", setting));
  }
  SetOption(options, setting.substr(0, equals), setting.substr(equals + 1));
}

std::string ConfigText(const Options& options) {
  Options copy = options;
  std::string text;
  for (const OptionEntry& entry : OptionTable(copy)) {
    std::string value = entry.get();
    if (entry.is_path) {
      YAML::Emitter quoted;
      quoted << YAML::DoubleQuoted
             << (IsFile(entry.key, value) ? absolute(Path(value)).string() : value);
      value = quoted.c_str();
    }
    text += fmt::format("# {}\n# It is {}.\n{}: {}\n\n", entry.help, entry.rule, entry.key, value);
  }
  text.pop_back();
  return text;
}

}  // namespace cairn
