add_library(test_trials STATIC scene.c array_trials.c kernel_trials.c compute_trials.c
            deep_trials.c export_trials.c many_trials.c pin_trials.c)
target_link_libraries(test_trials PUBLIC ferry_test_fixtures)
if(TARGET ferry::fft)
  target_link_libraries(test_trials PUBLIC ferry_fft_objects)
endif()
if(FERRY_WITH_CUDA)
  set_source_files_properties(kernel_trials.c PROPERTIES LANGUAGE CUDA)
endif()

add_library(test_attempts STATIC attempts.c inject.c)
target_link_libraries(test_attempts PUBLIC test_trials)
foreach(name IN ITEMS malloc calloc realloc aligned_alloc posix_memalign open_memstream free
                      pthread_create pthread_join)
  target_link_options(test_attempts INTERFACE LINKER:--wrap=${name})
endforeach()
ferry_add_test(faults_sweep LABEL faults SOURCES sweep.c quiet_trials.c LIBRARIES test_attempts
               BACKENDS cpu late)
if(TARGET ferry::mpi)
  add_executable(test_faults_ranks ranks.c)
  target_link_libraries(test_faults_ranks PRIVATE ferry_mpi_objects test_attempts)
  ferry_mpi_command(on_ranks 3)
  foreach(backend IN ITEMS cpu late)
    add_test(NAME faults_ranks.${backend} COMMAND ${on_ranks} $<TARGET_FILE:test_faults_ranks>
                                                  ${backend})
    set_tests_properties(faults_ranks.${backend} PROPERTIES TIMEOUT 300 LABELS "faults;mpi")
  endforeach()
endif()
add_test(NAME faults_every_call COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/every_call.sh)
set_tests_properties(faults_every_call PROPERTIES LABELS faults)

ferry_add_test(faults_limits LABEL faults SOURCES limits.c BACKENDS cpu late)
foreach(name IN ITEMS threads process tour)
  ferry_add_test(faults_${name} LABEL faults SOURCES ${name}.c LIBRARIES test_trials)
endforeach()
foreach(name IN ITEMS streams device large)
  ferry_add_test(faults_${name} LABEL faults SOURCES ${name}.cu LIBRARIES test_trials BACKENDS cuda)
endforeach()
# These fill the card, time its kernels, or wait on it a hundred thousand times.
set_tests_properties(faults_large.cuda faults_streams.cuda faults_threads.cuda PROPERTIES
                     RUN_SERIAL ON)
if(FERRY_WITH_CUDA)
  add_executable(test_faults_own_runtime own_runtime.cu)
  target_link_libraries(test_faults_own_runtime PRIVATE ferry::ferry ferry_flags)
  add_test(NAME faults_own_runtime.cuda COMMAND test_faults_own_runtime)
  set_tests_properties(faults_own_runtime.cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS "faults;gpu")
endif()

find_program(FERRY_COMPUTE_SANITIZER compute-sanitizer HINTS ${CUDAToolkit_BIN_DIR})
foreach(tool IN ITEMS memcheck racecheck initcheck)
  set(command sh -c "echo 'skipped: no CUDA build, or no compute-sanitizer'")
  if(FERRY_WITH_CUDA AND FERRY_COMPUTE_SANITIZER AND NOT FERRY_SANITIZE)
    set(command ${FERRY_COMPUTE_SANITIZER} --tool ${tool} --error-exitcode 1
                $<TARGET_FILE:test_faults_tour> cuda)
  endif()
  add_test(NAME faults_${tool}.cuda COMMAND ${command})
  set_tests_properties(faults_${tool}.cuda PROPERTIES LABELS "faults;gpu" TIMEOUT 300
                       SKIP_REGULAR_EXPRESSION "skipped: ")
endforeach()
