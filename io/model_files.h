#pragma once

#include "io/files.h"
#include "semantics/model.h"

namespace cairn {

// An empty path gives the built-in model.
Model ReadModel(const Path& path);

// A class map in YAML, as docs/training.md describes it. An empty path gives the default classes.
ClassSet ReadClassMap(const Path& path);

}  // namespace cairn
