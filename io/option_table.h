#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/options.h"

namespace cairn {

// One option, bound to its field. The table of these is the one definition behind validation,
// config files, --set and docs/options.md.
struct OptionEntry {
  std::string key;
  std::string help;
  std::string rule;                             // What it may be, in words.
  std::function<std::string()> get;             // As it is written in a config.
  std::function<bool(const std::string&)> set;  // False if the text breaks the rule.
  bool is_path = false;
};

// The entries refer to `options`.
std::vector<OptionEntry> OptionTable(Options& options);

// Throws if the key is unknown or the value breaks its rule.
void SetOption(Options& options, std::string_view key, const std::string& value);
std::string GetOption(Options options, std::string_view key);

// Throws an Error with the name, the value and the rule.
void CheckRange(std::string_view name, double value, double least, double most);

}  // namespace cairn
