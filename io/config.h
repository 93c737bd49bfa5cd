#pragma once

#include <string>

#include "cairn/options.h"
#include "io/files.h"

namespace cairn {

// Sets the options that a YAML file names, nested or with dotted keys. Paths in it are relative to
// the file. An unknown, repeated or invalid key is an error that names the line.
void ApplyConfig(const Path& path, Options& options);

// From "KEY=VALUE".
void ApplySetting(const std::string& setting, Options& options);

// Every option as YAML that ApplyConfig reads back, each under its help.
std::string ConfigText(const Options& options);

}  // namespace cairn
