#include "apps/live/ros2_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "apps/console.h"
#include "io/number_table.h"

namespace cairn {
namespace {

bool IsOneOf(const std::string& word, std::initializer_list<const char*> words) {
  return std::ranges::count(words, word) > 0;
}

// Tokens of letters, digits and underscores, each after one slash. None begins with a digit.
void CheckFullName(const std::string& name) {
  bool is_valid = name.starts_with('/') && !name.ends_with('/');
  for (size_t i = 1; i < name.size(); ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    is_valid &= std::isalpha(c) != 0 || c == '_' ||
                (name[i - 1] != '/' && (std::isdigit(c) != 0 || c == '/'));
  }
  if (!is_valid) throw Error(fmt::format("'{}' is no name that ROS 2 allows", name));
}

}  // namespace

std::vector<std::string> Ros2Names::TakeFrom(std::vector<const char*>& command_line) {
  std::vector<std::string> taken;
  bool is_inside = false;
  for (const char* text : std::exchange(command_line, {})) {
    const std::string word = text;
    if (word == "--ros-args" || (is_inside && word == "--")) {
      is_inside = word != "--";
    } else if (is_inside) {
      taken.push_back(word);
    } else {
      command_line.push_back(text);
    }
  }
  return taken;
}

Ros2Names::Rule Ros2Names::ParseRule(const std::string& text) {
  const size_t sign = text.find(":=");
  if (sign == std::string::npos)
    throw Error(fmt::format("'{}' after --ros-args must be NAME:=VALUE", text));
  Rule rule{"", text.substr(0, sign), text.substr(sign + 2)};
  constexpr std::string_view kScheme = "rostopic://";
  if (const size_t at = rule.name.find(kScheme); at != std::string::npos)
    rule.name.erase(at, kScheme.size());
  if (const size_t colon = rule.name.find(':'); colon != std::string::npos) {
    rule.node = rule.name.substr(0, colon);
    rule.name.erase(0, colon + 1);
  }
  return rule;
}

Ros2Names::Ros2Names(const std::vector<std::string>& words) {
  std::vector<Rule> parameters;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& flag = words[i];
    if (flag.starts_with("--enable-") || flag.starts_with("--disable-")) continue;  // Kinds of log.
    const bool is_remap = IsOneOf(flag, {"-r", "--remap"});
    const bool is_parameter = IsOneOf(flag, {"-p", "--param"});
    if (!is_remap && !is_parameter && !flag.starts_with("--log-") &&
        !IsOneOf(flag, {"--params-file", "-e", "--enclave"})) {
      throw Error(
          fmt::format("'{}' is not expected after --ros-args; `--` ends those arguments", flag));
    }
    if (++i == words.size()) throw Error(flag + " needs a value");
    if (is_remap || is_parameter)
      (is_remap ? remappings_ : parameters).push_back(ParseRule(words[i]));
    if (flag == "--params-file") Warn(words[i] + " is not read; options come from --config.");
  }
  TakeNameAndSpace();
  for (const Rule& rule : parameters) {
    if (!Applies(rule)) continue;
    if (rule.name == "use_sim_time") {
      follows_clock_ = Lowercase(rule.value) != "false";
    } else {
      Warn(fmt::format("There is no parameter '{}'; options come from --set.", rule.name));
    }
  }
}

void Ros2Names::TakeNameAndSpace() {
  const auto take = [this](std::initializer_list<const char*> names, std::string& value) {
    const auto is_named = [&](const Rule& rule) { return IsOneOf(rule.name, names); };
    const auto first = std::ranges::find_if(
        remappings_, [&](const Rule& rule) { return is_named(rule) && Applies(rule); });
    if (first != remappings_.end()) value = first->value;
    std::erase_if(remappings_, is_named);
  };
  take({"__node", "__name"}, node_);
  take({"__ns"}, space_);
  CheckFullName(node_.contains('/') ? "/" + node_ + "/" : "/" + node_);
  if (space_ != "/") CheckFullName(space_);
  std::erase_if(remappings_, [this](const Rule& rule) { return !Applies(rule); });
}

std::string Ros2Names::Expanded(const std::string& topic) const {
  const std::string prefix = space_ == "/" ? space_ : space_ + '/';
  std::string name = topic.starts_with('/')    ? topic
                     : topic.starts_with("~/") ? prefix + node_ + topic.substr(1)
                                               : prefix + topic;
  CheckFullName(name);
  return name;
}

std::string Ros2Names::Resolve(const std::string& topic) const {
  const std::string name = Expanded(topic);
  const auto rule = std::ranges::find_if(
      remappings_, [&](const Rule& each) { return Expanded(each.name) == name; });
  return rule == remappings_.end() ? name : Expanded(rule->value);
}

}  // namespace cairn
