cairn_library(graph
  SOURCES consistent_loops.cc earth.cc graph_solver.cc pose_graph.cc relation.cc utm.cc
  PUBLIC cairn_submaps
  PRIVATE Ceres::ceres PkgConfig::geographiclib)
