ferry_add_test(kernel_c LABEL kernel SOURCES launch.c LIBRARIES ferry_test_samples)
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  ferry_add_test(kernel_cpp LABEL kernel SOURCES launch.cpp BACKENDS cpu
                 LIBRARIES ferry_test_samples)
endif()
ferry_add_test(kernel_nvcc LABEL kernel SOURCES launch.cu BACKENDS cpu cuda
               LIBRARIES ferry_test_samples)
set_source_files_properties(launch.cu PROPERTIES COMPILE_OPTIONS --extended-lambda)

# The header gives no warning under any of the compilers that this machine has.
foreach(compiler gcc clang g++ clang++)
  find_program(FERRY_${compiler}_PROGRAM ${compiler})
  set(language -x c -std=c11)
  if(compiler MATCHES "\\+$")
    set(language -x c++ -std=c++17)
  endif()
  if(FERRY_${compiler}_PROGRAM)
    add_test(NAME kernel_warnings.${compiler} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND ${FERRY_${compiler}_PROGRAM} ${language} -fsyntax-only -Werror -Wall -Wextra
                     -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wundef
                     -Iinclude -Itests/support -Itests/compute tests/kernel/launch.c)
    set_tests_properties(kernel_warnings.${compiler} PROPERTIES LABELS kernel)
  endif()
endforeach()
