cairn_library(maps
  SOURCES cloud_writer.cc ground.cc map.cc merge.cc obstacle_grid.cc static_points.cc
  PUBLIC cairn_loop
  PRIVATE TBB::tbb yaml-cpp)
