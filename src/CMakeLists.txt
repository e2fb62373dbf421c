# The core library. docs/architecture.md says what each folder is for.
set(folders base base/simd describe plan transfer backend backend/cpu context array block graph
            pinned packed collate compute interop batches)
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

set(system_libraries pthread m dl)
if(FERRY_WITH_CUDA)
  list(APPEND system_libraries rt)
endif()
ferry_add_library(ferry DESCRIPTION "${PROJECT_DESCRIPTION}" SOURCES ${sources}
                  LIBRARIES ${system_libraries})

# For the tests, which also reach the internal functions.
add_library(ferry_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(ferry_internal PUBLIC ferry_objects)
