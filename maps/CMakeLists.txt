cairn_library(maps
  SOURCES bundle_adjustment.cc carrier.cc changes.cc cloud_writer.cc edit.cc ground.cc import.cc
          las_file.cc laszip.cc map.cc merge.cc mesher.cc nav2_export.cc object_files.cc
          object_finder.cc object_sweep.cc obstacle_grid.cc painter.cc point_export.cc refiner.cc removed_loops.cc
          route.cc saved_map.cc static_points.cc stems.cc vehicles.cc viewpoints.cc
  PUBLIC cairn_loop
  PRIVATE nanoflann::nanoflann TBB::tbb yaml-cpp ${CMAKE_DL_LIBS})
