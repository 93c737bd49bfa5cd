#include "slam/preprocessor.h"

#include "io/model_files.h"
#include "semantics/familiarity.h"

namespace cairn {
namespace {

// Parked cars hold a pose well. Moving ones must not outvote what stands still.
constexpr float kMovableWeight = 0.4F;

}  // namespace

Preprocessor::Preprocessor(const Options& options) : options_(options) {
  options.Validate();
  if (options.semantics == Semantics::kNetwork) {
    classes_ = network_.emplace(ReadModel(options.model), options.inference).classes();
  } else if (options.semantics == Semantics::kLabels) {
    classes_ = ReadClassMap(options.class_map);
  }
}

void Preprocessor::Process(const Scan& scan, Workspace& workspace, ThinScan& thin) const {
  workspace.cloud.Assign(scan, static_cast<float>(options_.sensor.min_range_m),
                         static_cast<float>(options_.sensor.max_range_m));
  if (options_.semantics != Semantics::kOff && !scan.points.empty()) AssignLabels(scan, workspace);
  thin.Assign(scan, workspace.cloud);
  for (std::vector<Cell>& cells : thin.cells) {
    for (Cell& cell : cells) {
      cell.weight = classes_.Is(cell.label, Role::kMovable) ? kMovableWeight : 1;
    }
  }
}

void Preprocessor::AssignLabels(const Scan& scan, Workspace& workspace) const {
  VoxelCloud& cloud = workspace.cloud;
  if (network_) {
    network_->Segment(cloud, workspace.network);
    if (!IsFamiliar(workspace.network.input.pyramid, workspace.network.confidences)) {
      cloud.labels.assign(cloud.size(), kAnyClass);
    }
  } else {
    classes_.LabelVoxels(scan, cloud);
  }
  for (size_t i = 0; i < cloud.size(); ++i) {
    if (network_ && workspace.network.confidences[i] < options_.min_confidence) {
      cloud.labels[i] = kAnyClass;
    } else if (classes_.Is(cloud.labels[i], Role::kIgnored)) {
      cloud.labels[i] = kIgnored;
    }
  }
}

}  // namespace cairn
