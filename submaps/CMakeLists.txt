cairn_library(submaps
  SOURCES database.cc layer_codec.cc local_map.cc map_file.cc node_placer.cc point_layer.cc
          submaps.cc
  PUBLIC cairn_io
  PRIVATE SQLite::SQLite3 zstd::libzstd_shared)
