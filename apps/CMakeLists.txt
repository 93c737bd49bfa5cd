cairn_library(console
  SOURCES arguments.cc console.cc export_command.cc run_output.cc scan_watch.cc similarity_job.cc
  PUBLIC cairn_eval cairn_settings cairn_slam CLI11::CLI11 fmt::fmt)
target_compile_definitions(cairn_console PUBLIC CAIRN_VERSION="${PROJECT_VERSION}")
# Commands mostly parse arguments, through large headers that are slow to optimise.
target_compile_options(cairn_console PUBLIC $<$<CONFIG:Release>:-O1>)

# cairn_program(name package SOURCES ... LIBRARIES ...)
function(cairn_program name package)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE cairn_console ${ARG_LIBRARIES})
  install(TARGETS ${name} COMPONENT ${package})
endfunction()

cairn_program(cairn core
  SOURCES eval_command.cc main.cc map_commands.cc run_command.cc segment_command.cc
          similarity_command.cc simulate_command.cc survey_commands.cc view_command.cc
  LIBRARIES cairn_label_agreement cairn_sim)

configure_file(${PROJECT_SOURCE_DIR}/python/cairn/fleet.py ${PROJECT_BINARY_DIR}/cairn-fleet COPYONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/cairn-fleet TYPE BIN COMPONENT core)

if(Torch_FOUND)
  cairn_program(cairn-train train SOURCES train_main.cc LIBRARIES cairn_training)
endif()
if(OpenCV_FOUND)
  cairn_program(cairn-camera camera SOURCES camera_main.cc LIBRARIES cairn_camera)
endif()
if(OpenCV_FOUND AND Torch_FOUND)
  cairn_program(cairn-depth depth SOURCES depth_main.cc LIBRARIES cairn_depth)
endif()

if(roscpp_FOUND OR CycloneDDS_FOUND)
  add_subdirectory(live)
endif()
if(Open3D_FOUND)
  cairn_program(cairn-view view SOURCES view_main.cc LIBRARIES Open3D::Open3D)
endif()
