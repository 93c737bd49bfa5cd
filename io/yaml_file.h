#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "io/files.h"

namespace cairn {

// Reads a YAML file of at most 1 MiB and one document. An error names the file and the line.
YAML::Node ReadYaml(const Path& path);

// The line on which a node starts, from 1.
inline size_t LineOf(const YAML::Node& node) { return node.Mark().line + 1; }

}  // namespace cairn
