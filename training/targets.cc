#include "training/targets.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/model_files.h"

namespace cairn {

Targets::Targets(const ClassSet& classes) : classes_(classes), all_(classes) {
  for (size_t label = 0; label < classes.size(); ++label) members_.push_back(1U << label);
}

uint16_t Targets::IdOfSet(const std::vector<uint16_t>& ids) {
  uint32_t members = 0;
  for (const uint16_t id : ids) {
    if (classes_.LabelOf(id) == kAnyClass) throw Error(fmt::format("no class has the id {}", id));
    members |= 1U << classes_.LabelOf(id);
  }
  const auto known = std::find(members_.begin(), members_.end(), members);
  if (known != members_.end()) return all_.IdOf(known - members_.begin());
  uint16_t unused = UINT16_MAX;
  while (all_.LabelOf(unused) != kAnyClass) --unused;
  std::vector<SemanticClass> more = all_.classes();
  more.push_back({"a set", classes_[classes_.LabelOf(ids.front())].role, {unused}});
  all_ = ClassSet(std::move(more));
  members_.push_back(members);
  return unused;
}

void Targets::ReadSets(const Path& path) {
  for (const MergedId& merged : ReadMergedIds(path))
    set_ids_[merged.sequence][merged.id] = AboutFile(path, [&] { return IdOfSet(merged.ids); });
}

void Targets::Relabel(const std::string& sequence, std::vector<uint16_t>& ids) const {
  const auto sets = set_ids_.find(sequence);
  for (uint16_t& id : ids) {
    if (sets != set_ids_.end() && sets->second.contains(id)) {
      id = sets->second.at(id);
    } else if (all_.LabelOf(id) != classes_.LabelOf(id)) {
      id = 0;  // A stray id must not pass for a set.
    }
  }
}

}  // namespace cairn
