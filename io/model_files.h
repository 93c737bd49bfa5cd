#pragma once

#include <optional>

#include "descriptors/netvlad.h"
#include "descriptors/vocabulary.h"
#include "io/files.h"
#include "semantics/model.h"

namespace cairn {

// Whether the option `model` names the built-in model for any use, and not a file.
bool IsOpenModel(const std::string& name);

// An empty path gives the default model, and "open" the other that is built in.
Model ReadModel(const Path& path);

// A class map in YAML, as docs/training.md describes it. An empty path gives the default classes.
ClassSet ReadClassMap(const Path& path);

// An id that stands for the classes of several in one sequence.
struct MergedId {
  std::string sequence;
  uint16_t id = 0;
  std::vector<uint16_t> ids;
};
std::vector<MergedId> ReadMergedIds(const Path& path);

// An empty path gives the built-in weights.
NetVlad ReadNetVlad(const Path& path);

// An empty path gives none. Throws unless its features have these dimensions.
std::optional<Vocabulary> ReadVocabulary(const Path& path, size_t dimensions);

}  // namespace cairn
