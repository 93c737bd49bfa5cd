cairn_library(ndt
  SOURCES alignment.cc downsampled_scan.cc grid.cc observability.cc pair_cost.cc se_ndt.cc
          voxel_cloud.cc
  PUBLIC cairn_sensors tsl::robin_map
  PRIVATE hwy::hwy hwy::hwy_contrib TBB::tbb)
cairn_kernels(pair_cost.cc)
