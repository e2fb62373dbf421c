add_library(ferry_bench_support STATIC support/bench.c support/bare.c)
target_include_directories(ferry_bench_support PUBLIC support ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ferry_bench_support PUBLIC ferry::ferry ferry_flags m)
if(FERRY_WITH_CUDA)
  target_compile_definitions(ferry_bench_support PUBLIC BENCH_WITH_CUDA)
  target_link_libraries(ferry_bench_support PUBLIC CUDA::cudart_static)
endif()

# ferry_add_bench(<name> SOURCES <file>... [LIBRARIES <lib>...]) builds bench/bin/bench_<name>.
# A benchmark with CUDA sources is left out of a build without CUDA.
function(ferry_add_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  if(arg_SOURCES MATCHES "\\.cu(;|$)" AND NOT FERRY_WITH_CUDA)
    return()
  endif()
  add_executable(bench_${name} ${arg_SOURCES})
  target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES} ferry_bench_support)
  set_target_properties(bench_${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
endfunction()

ferry_add_topics()
