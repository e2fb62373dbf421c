cmake_minimum_required(VERSION 3.22)
project(user C)

# [fetch]
include(FetchContent)
FetchContent_Declare(ferry GIT_REPOSITORY ${FERRY_URL} GIT_TAG main)
FetchContent_MakeAvailable(ferry)
add_executable(rows ../programs/rows.c)
target_link_libraries(rows PRIVATE ferry::ferry)
# [/fetch]

add_executable(rows_static ../programs/rows.c)
target_link_libraries(rows_static PRIVATE ferry::ferry_static)
