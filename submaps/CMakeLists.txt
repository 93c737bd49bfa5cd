cairn_library(submaps
  SOURCES class_votes.cc layer_codec.cc local_map.cc map_file.cc node_placer.cc point_layer.cc
          submaps.cc
  PUBLIC cairn_io
  PRIVATE zstd::libzstd_shared)
