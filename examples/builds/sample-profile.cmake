# target_sample_profile(TARGET PROFILE): builds TARGET with PROFILE or, if that is "", so that perf can record it.
# Call it for the program and for each of its libraries, in the folder that defines it, once it has all its sources.
function(target_sample_profile target profile)
  # CMake gives the compiler absolute paths, and a static function's name holds a hash of its file's path.
  target_compile_options(${target} PRIVATE
    -g -fpseudo-probe-for-profiling -flto=thin
    "-ffile-prefix-map=${CMAKE_SOURCE_DIR}/=" "-ffile-prefix-map=${CMAKE_BINARY_DIR}/=")
  target_link_options(${target} PRIVATE -flto=thin -fuse-ld=lld)
  if(profile STREQUAL "")
    target_compile_options(${target} PRIVATE
      -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls)
    return()
  endif()

  # The copy is renewed only when the content differs. A newer profile makes CMake run again, and so look.
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/${target}.used.prof")
  configure_file("${profile}" "${copy}" COPYONLY)
  target_compile_options(${target} PRIVATE "-fprofile-sample-use=${copy}")
  target_link_options(${target} PRIVATE "-fprofile-sample-use=${copy}")

  # clang's dependency files leave out the profile, so it is named here.
  get_target_property(sources ${target} SOURCES)
  set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS "${copy}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${copy}")
endfunction()
