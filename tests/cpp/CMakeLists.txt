include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "No C++ compiler: the tests of <ferry/ferry.hpp> are left out")
  return()
endif()
enable_language(CXX)

ferry_add_test(cpp_array LABEL layouts SOURCES array.cpp)
ferry_add_test(cpp_many LABEL many SOURCES many.cpp)
ferry_add_test(cpp_deep LABEL deep SOURCES deep.cpp)
ferry_add_test(cpp_deep_nvcc LABEL deep SOURCES deep.cu)
ferry_add_test(cpp_objects LABEL deep SOURCES objects.cpp BACKENDS cpu)
ferry_add_test(cpp_objects_nvcc LABEL deep SOURCES objects.cu BACKENDS cuda)
if(TARGET test_cpp_objects_nvcc AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  # CMake knows nvcc's flag for C++20 only from version 3.25.2.
  set_property(TARGET test_cpp_objects_nvcc PROPERTY CUDA_STANDARD)
  set_source_files_properties(objects.cu PROPERTIES COMPILE_OPTIONS
                              "-std=c++20;--expt-relaxed-constexpr")
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  include(CheckIncludeFileCXX)
  check_include_file_cxx(__config FERRY_HAS_LIBCXX -stdlib=libc++)
endif()
if(FERRY_HAS_LIBCXX)
  ferry_add_test(cpp_objects_libcxx LABEL deep SOURCES objects.cpp BACKENDS cpu
                 LIBRARIES -stdlib=libc++)
  target_compile_options(test_cpp_objects_libcxx PRIVATE -stdlib=libc++)
  set_target_properties(test_cpp_objects_libcxx PROPERTIES CXX_STANDARD 20)
endif()
ferry_add_test(cpp_view LABEL layouts SOURCES view.cpp BACKENDS cpu)
ferry_add_test(cpp_view_kernels LABEL layouts SOURCES view_kernels.cu BACKENDS cuda)
set_source_files_properties(view_kernels.cu PROPERTIES COMPILE_OPTIONS --extended-lambda)
ferry_add_test(cpp_view_trap LABEL layouts SOURCES view_trap.cu BACKENDS cuda)

# Passes if the compiler refuses that case of refused.cpp with Ferry's own message.
function(add_refusal name case message)
  add_test(NAME cpp_refuses_${name}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -DCASE=${case}
                   -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/refused.cpp)
  set_tests_properties(cpp_refuses_${name} PROPERTIES LABELS layouts
                       PASS_REGULAR_EXPRESSION "error[^\n]*ferry: [^\n]*${message}")
endfunction()
add_refusal(bits 1 "vector<bool>")
add_refusal(rows_of_bits 2 "vector<bool>")
add_refusal(pointers 3 "pointers")
add_refusal(too_shallow 4 "each axis needs a container")
add_refusal(const_download 5 "const elements")
add_refusal(too_deep 6 "not pointers or containers")
add_refusal(lists 7 "std::list")
add_refusal(restricted_pointers 8 "not pointers")
add_refusal(structs_with_vectors 9 "structs with containers")
set_tests_properties(cpp_refuses_structs_with_vectors PROPERTIES
                     FAIL_REGULAR_EXPRESSION "error: .*error: ")
