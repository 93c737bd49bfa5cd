// PCL's NDT and GICP on the scans of RegisterRaw, thinned first as their users do.

#include <pcl/filters/voxel_grid.h>
#include <pcl/point_types.h>
#include <pcl/registration/gicp.h>
#include <pcl/registration/ndt.h>

#include "bench/inputs.h"

namespace cairn {
namespace {

using Point = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Point>;

Cloud::Ptr Thinned(const Scan& scan, float voxel_m) {
  const auto cloud = std::make_shared<Cloud>();
  for (const Eigen::Vector3f& point : scan.points) {
    cloud->emplace_back(point.x(), point.y(), point.z());
  }
  pcl::VoxelGrid<Point> grid;
  grid.setLeafSize(voxel_m, voxel_m, voxel_m);
  grid.setInputCloud(cloud);
  auto thinned = std::make_shared<Cloud>();
  grid.filter(*thinned);
  return thinned;
}

void Align(benchmark::State& state, pcl::Registration<Point, Point>& method) {
  const ScanPair& pair = PairFor(state);
  Cloud aligned;
  while (state.KeepRunning()) {
    method.setInputSource(Thinned(pair.source, 0.5F));
    method.setInputTarget(Thinned(pair.target, 0.25F));
    method.align(aligned);
  }
  ReportError(state, Pose(method.getFinalTransformation().cast<double>()));
}

void PclNdt(benchmark::State& state) {
  pcl::NormalDistributionsTransform<Point, Point> ndt;
  ndt.setResolution(2);
  ndt.setStepSize(0.3);
  ndt.setTransformationEpsilon(1e-4);
  Align(state, ndt);
}
BENCHMARK(PclNdt)->Apply(BothSensors);

void PclGicp(benchmark::State& state) {
  pcl::GeneralizedIterativeClosestPoint<Point, Point> gicp;
  gicp.setMaxCorrespondenceDistance(2);
  Align(state, gicp);
}
BENCHMARK(PclGicp)->Apply(BothSensors);

}  // namespace
}  // namespace cairn
