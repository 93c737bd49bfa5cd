cairn_library(ndt
  SOURCES grid.cc ground_plane.cc lie.cc pair_cost.cc se_ndt.cc sealed_bytes.cc sweep.cc thin_scan.cc voxel_cloud.cc
  PUBLIC tsl::robin_map
  PRIVATE hwy::hwy hwy::hwy_contrib ZLIB::ZLIB)
