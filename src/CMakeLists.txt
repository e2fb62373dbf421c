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

find_package(Threads REQUIRED)

add_library(ferry_objects OBJECT ${sources})
set_target_properties(ferry_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(ferry_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry_objects PUBLIC ferry_flags Threads::Threads m)
if(FERRY_WITH_CUDA)
  target_compile_definitions(ferry_objects PUBLIC FERRY_WITH_CUDA)
  # Without these the kernels' objects would need libstdc++, and plain gcc could not link them.
  target_compile_options(ferry_objects PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions,-fno-threadsafe-statics>")
  target_link_libraries(ferry_objects PUBLIC CUDA::cudart_static)
endif()

# For the tests, which also reach the internal functions.
add_library(ferry_internal STATIC)
target_link_libraries(ferry_internal PUBLIC ferry_objects)

add_library(ferry SHARED)
target_link_libraries(ferry PRIVATE ferry_objects)
target_include_directories(ferry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
add_library(ferry::ferry ALIAS ferry)
