# target_sample_profile(TARGET PROFILE): builds TARGET with PROFILE or, if that is "", so that it can be recorded.
# Call it for the program and for each of its libraries, in the folder that defines it, once it has all its sources.
# The flags come from `preinline flags --lto`, so the build uses ThinLTO and lld.
#
# preinline installs this file for find_package(preinline), and then the command is on PATH, or else in the same prefix.
# In preinline's own checkout, the command need not be installed.
find_program(PREINLINE NAMES preinline.lua preinline
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../.." PATHS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")

# Sets RESULT to what `preinline flags` prints with the further arguments, as one group of options.
function(preinline_flags result)
  if(NOT PREINLINE)
    message(FATAL_ERROR "preinline is not on PATH; install it, or give its path as -DPREINLINE=FILE")
  endif()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}" "PWD=${CMAKE_SOURCE_DIR}"
      "${PREINLINE}" flags --lto ${ARGN}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    RESULT_VARIABLE status OUTPUT_VARIABLE flags OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "preinline flags failed")
  endif()
  set(${result} "SHELL:${flags}" PARENT_SCOPE)
endfunction()

function(target_sample_profile target profile)
  set(arguments "")
  if(NOT profile STREQUAL "")
    # The copy is renewed only when the content differs. A newer profile makes CMake run again, and so look.
    set(copy "${CMAKE_CURRENT_BINARY_DIR}/${target}.used.prof")
    configure_file("${profile}" "${copy}" COPYONLY)
    set(arguments --profile "${copy}")

    # clang's dependency files leave out the profile, so it is named here.
    get_target_property(sources ${target} SOURCES)
    set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS "${copy}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${copy}")
  endif()

  preinline_flags(compile_flags ${arguments})
  preinline_flags(link_flags --link ${arguments})
  # The two builds have different folders, and a static function's name holds a hash of its generated file's path.
  target_compile_options(${target} PRIVATE "${compile_flags}" "-fmacro-prefix-map=${CMAKE_BINARY_DIR}/=")
  target_link_options(${target} PRIVATE "${link_flags}")
endfunction()
