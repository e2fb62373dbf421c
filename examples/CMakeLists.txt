# ferry_add_example_test(<test> <example> [ARGS <arg>...] [DATA <file>] [BACKENDS cpu cuda]
#                        [EXPECT <regex>])
# Runs example_<example> once for each backend as <test>.<backend>. It passes with exit code 0, or
# with EXPECT if the output matches. Exit code 77 skips, and so does the cuda run with no GPU.
# DATA names a file in the folder FERRY_DATA as the last argument, and skips if it is not there.
function(ferry_add_example_test test example)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXPECT;DATA" "ARGS;BACKENDS")
  if(NOT arg_BACKENDS)
    set(arg_BACKENDS cpu cuda)
  endif()
  set(launcher)
  if(arg_DATA)
    set(launcher sh ${PROJECT_SOURCE_DIR}/examples/support/with_data.sh ${arg_DATA})
  endif()
  foreach(backend IN LISTS arg_BACKENDS)
    set(name ${test}.${backend})
    if(backend STREQUAL "cuda" AND NOT FERRY_WITH_CUDA)
      add_test(NAME ${name} COMMAND sh -c "echo 'skipped: built without CUDA'; exit 77")
    else()
      add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:example_${example}> ${arg_ARGS})
    endif()
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS examples
                         ENVIRONMENT FERRY_BACKEND=${backend})
    if(arg_EXPECT)
      set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_EXPECT}"
                           FAIL_REGULAR_EXPRESSION "Sanitizer")
    endif()
    if(backend STREQUAL "cuda")
      set_tests_properties(${name} PROPERTIES LABELS "examples;gpu"
                           SKIP_REGULAR_EXPRESSION "there is no usable GPU")
    endif()
  endforeach()
endfunction()

# ferry_add_example(<name> SOURCES <file>... [LIBRARIES <lib>...] [ARGS <arg>...] [BACKENDS ...])
# Builds example_<name> on the public library, and runs it as the tests example_<name>.<backend>.
# nvcc, if it is there, compiles each C file that includes <ferry/kernel.h>. An example with a .cu
# file needs the GPU.
function(ferry_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ARGS;BACKENDS")
  set(needs_cuda OFF)
  if(arg_SOURCES MATCHES "\\.cu(;|$)")
    set(needs_cuda ON)
    set(arg_BACKENDS cuda)
  endif()
  if(FERRY_WITH_CUDA OR NOT needs_cuda)
    add_executable(example_${name} ${arg_SOURCES})
    target_link_libraries(example_${name} PRIVATE ${arg_LIBRARIES} ferry::ferry ferry_flags m)
    target_include_directories(example_${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples/support)
    set_target_properties(example_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  endif()
  ferry_compile_kernels(${arg_SOURCES})
  ferry_add_example_test(example_${name} ${name} ARGS ${arg_ARGS} BACKENDS ${arg_BACKENDS})
endfunction()

ferry_add_topics()
