// align_pcl SOURCE TARGET: registers two .pcd or .ply files through PCL's interface.

#include <cairn/pcl.h>
#include <pcl/io/auto_io.h>
#include <pcl/point_types.h>

#include <iostream>

int main(int argc, char** argv) try {
  using Cloud = pcl::PointCloud<pcl::PointXYZL>;
  const auto source = std::make_shared<Cloud>();
  const auto target = std::make_shared<Cloud>();
  if (argc != 3 || pcl::io::load(argv[1], *source) < 0 || pcl::io::load(argv[2], *target) < 0) {
    return 2;
  }
  cairn::SeNdtRegistration<pcl::PointXYZL> ndt;
  ndt.setInputSource(source);
  ndt.setInputTarget(target);
  Cloud aligned;
  ndt.align(aligned, Eigen::Isometry3f(Eigen::Translation3f(1, 0, 0)).matrix());
  std::cout << ndt.getFinalTransformation() << '\n';
  return ndt.hasConverged() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
