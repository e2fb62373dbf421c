# Each script here installs Ferry in one way, and uses it from a folder outside the checkout.
# An instrumented library cannot be linked by plain programs.
if(NOT FERRY_INSTALL OR FERRY_SANITIZE OR FERRY_COVERAGE)
  return()
endif()

set(components)
foreach(name IN ITEMS fft mpi)
  if(TARGET ferry::${name})
    string(APPEND components " ${name}")
  endif()
endforeach()
# The programs run on every backend, so that of a library which lacks one is only linked.
set(link_only)
if(NOT FERRY_FFT_PARTS MATCHES FFTW OR (FERRY_WITH_CUDA AND NOT FERRY_FFT_PARTS MATCHES CUFFT))
  set(link_only fft)
endif()
string(REPLACE ";" "\\;" architectures "${FERRY_ARCHITECTURES}")
set(settings
  "SOURCE=${PROJECT_SOURCE_DIR}" "BINARY=${PROJECT_BINARY_DIR}" "LIBDIR=${CMAKE_INSTALL_LIBDIR}"
  "VERSION=${PROJECT_VERSION}" "COMPONENTS=${components}" "WITH_CUDA=${FERRY_WITH_CUDA}"
  "LINK_ONLY=${link_only}" "CC=${CMAKE_C_COMPILER}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
  "PYTHON=$<$<BOOL:${FERRY_PYTHON}>:${Python_EXECUTABLE}>")
if(FERRY_WITH_CUDA)
  list(APPEND settings "CUDACXX=${CMAKE_CUDA_COMPILER}" "CUDAARCHS=${architectures}")
endif()

foreach(name IN ITEMS exports find_package pkg_config cuda_programs fetch_content tarball deb wheel
                      pip_git bare_machine own_libraries)
  add_test(NAME install_${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh)
  set_tests_properties(install_${name} PROPERTIES LABELS install SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "${settings}")
endforeach()
set_tests_properties(install_cuda_programs PROPERTIES LABELS "install;gpu")
# These build the whole library again, so they start first.
set_tests_properties(install_fetch_content install_wheel install_pip_git PROPERTIES COST 100)
