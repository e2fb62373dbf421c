if(NOT TARGET ferry::fft)
  return()
endif()
add_library(test_fft_samples STATIC samples.c)
target_link_libraries(test_fft_samples PUBLIC ferry_fft_objects ferry_test_support)

ferry_add_test(fft_values LABEL fft SOURCES values.c LIBRARIES test_fft_samples)
ferry_add_test(fft_refusals LABEL fft SOURCES refusals.c LIBRARIES test_fft_samples)
ferry_add_test(fft_chirps LABEL fft SOURCES chirps.c LIBRARIES test_fft_samples)
ferry_add_test(fft_graphs LABEL fft SOURCES graphs.c BACKENDS late cuda
               LIBRARIES test_fft_samples ferry_test_fixtures)
ferry_add_test(fft_lifetimes LABEL fft SOURCES lifetimes.c LIBRARIES test_fft_samples
               BACKENDS cpu cuda)
ferry_add_test(fft_memory LABEL fft SOURCES memory.c LIBRARIES test_fft_samples BACKENDS cpu)
ferry_add_test(fft_streams LABEL fft SOURCES streams.cu LIBRARIES test_fft_samples BACKENDS cuda)
ferry_add_test(fft_contexts LABEL fft SOURCES contexts.cu LIBRARIES test_fft_samples BACKENDS cuda)

get_target_property(definitions ferry_fft_objects COMPILE_DEFINITIONS)
if("FERRY_WITH_FFTW" IN_LIST definitions)
  find_library(FFTW_fftw3_omp_LIBRARY fftw3_omp)
  foreach(kind IN ITEMS threads omp)
    if(FFTW_fftw3_${kind}_LIBRARY)
      ferry_add_test(fft_planner_${kind} LABEL fft SOURCES planner.c BACKENDS cpu
                     LIBRARIES ${FFTW_fftw3_${kind}_LIBRARY} ferry_fft_objects)
      target_include_directories(test_fft_planner_${kind} SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
    endif()
  endforeach()
endif()
