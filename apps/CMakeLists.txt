cairn_library(console
  SOURCES arguments.cc console.cc run_output.cc scan_watch.cc similarity_job.cc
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
          similarity_command.cc simulate_command.cc
  LIBRARIES cairn_label_agreement cairn_sim)

if(Torch_FOUND)
  cairn_program(cairn-train train SOURCES train_main.cc LIBRARIES cairn_training)
endif()
if(OpenCV_FOUND)
  cairn_program(cairn-camera camera SOURCES camera_main.cc LIBRARIES cairn_opencv)
endif()

if(roscpp_FOUND OR CycloneDDS_FOUND)
  cairn_library(live SOURCES live/inbox.cc live/live_command.cc live/map_publisher.cc
    PUBLIC cairn_console)
endif()
if(roscpp_FOUND)
  cairn_program(cairn-ros1 ros1 SOURCES live/ros1_main.cc LIBRARIES cairn_live PkgConfig::roscpp)
endif()
if(CycloneDDS_FOUND)
  # Without type information, peers match by the type's name, as in ROS 2.
  add_custom_command(OUTPUT ros2_types.c ros2_types.h DEPENDS live/ros2_types.idl
    COMMAND ${CAIRN_IDLC} -t ${CMAKE_CURRENT_SOURCE_DIR}/live/ros2_types.idl)
  cairn_program(cairn-ros2 ros2 SOURCES live/ros2_domain.cc live/ros2_main.cc ros2_types.c
    LIBRARIES cairn_live CycloneDDS::ddsc)
  target_include_directories(cairn-ros2 SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
if(Open3D_FOUND)
  cairn_program(cairn-view view SOURCES view_main.cc LIBRARIES Open3D::Open3D)
endif()
