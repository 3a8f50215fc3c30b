cmake_minimum_required(VERSION 3.13)
project(words C)

set(PROFILE "" CACHE FILEPATH "A profile from preinline. Leave it empty for a build to record.")
include(sample-profile.cmake)

add_executable(words src/main.c src/table.c src/text.c)
target_sample_profile(words "${PROFILE}")
