cairn_library(slam
  SOURCES course.cc drift.cc facades.cc fix_track.cc front_end.cc leveller.cc localizer.cc mapper.cc odometry_pass.cc preprocessor.cc replay.cc
          slam.cc
  PUBLIC cairn_maps cairn_odometry TBB::tbb)
