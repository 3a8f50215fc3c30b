cmake_minimum_required(VERSION 3.13)
project(words C)

set(PROFILE "" CACHE FILEPATH "A profile from preinline. Leave it empty for a build to record.")
# With preinline installed, your own project can use find_package(preinline REQUIRED) in place of the next line.
include(sample-profile.cmake)

add_executable(words src/main.c src/table.c src/text.c)
target_sample_profile(words "${PROFILE}")
