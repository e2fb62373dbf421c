# The core library. Each folder is a stage or a feature; fft and mpi are libraries of their own.
set(folders support simd describe plan transfer backend backend/cpu context array ops deep interop
            batches)
set(patterns *.c)
if(FERRY_WITH_CUDA)
  list(APPEND folders backend/cuda)
  list(APPEND patterns *.cu)
endif()
set(sources)
foreach(folder IN LISTS folders)
  list(TRANSFORM patterns PREPEND ${folder}/ OUTPUT_VARIABLE globs)
  file(GLOB found CONFIGURE_DEPENDS ${globs})
  list(APPEND sources ${found})
endforeach()

set(system_libraries pthread m)
if(FERRY_WITH_CUDA)
  list(APPEND system_libraries dl rt)
endif()
ferry_add_library(ferry DESCRIPTION "${PROJECT_DESCRIPTION}" SOURCES ${sources}
                  LIBRARIES ${system_libraries})

# For the tests, which also reach the internal functions.
add_library(ferry_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(ferry_internal PUBLIC ferry_objects)
