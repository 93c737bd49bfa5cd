# What all of Cairn's own code is compiled with.
add_library(cairn_settings INTERFACE)
target_include_directories(cairn_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(cairn_settings INTERFACE
  -Wall -Wextra -fno-math-errno $<$<BOOL:${CAIRN_WERROR}>:-Werror>)
# A project that fetches Cairn and names no build type would get it fifty times slower.
target_compile_options(cairn_settings INTERFACE "$<$<CONFIG:>:-O3;-DNDEBUG>")
# The kernels keep vectors in arrays, which Arm's and RISC-V's sizeless vectors don't allow.
target_compile_definitions(cairn_settings INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)")

# cairn_library(folder SOURCES ... [PUBLIC libraries...] [PRIVATE libraries...])
function(cairn_library folder)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(cairn_${folder} STATIC ${ARG_SOURCES})
  set_target_properties(cairn_${folder} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(cairn_${folder} PRIVATE -fno-semantic-interposition)
  target_link_libraries(cairn_${folder}
    PUBLIC cairn_api ${ARG_PUBLIC}
    PRIVATE cairn_settings fmt::fmt ${ARG_PRIVATE})
endfunction()

# Highway includes these files again for each instruction set.
function(cairn_kernels)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Gives a source file what CAIRN_EMBED(name) needs. The hash makes a compiler cache see a change.
function(cairn_embed source name file)
  file(SHA1 ${file} hash)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS
    "CAIRN_FILE_${name}=\"${file}\"" CAIRN_HASH_${name}=${hash})
endfunction()
