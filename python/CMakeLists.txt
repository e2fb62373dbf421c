# The package `ferry`. Outside a wheel it is left importable from this folder of the build.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(ferry_python MODULE WITH_SOABI ${sources})
set(package ${CMAKE_CURRENT_BINARY_DIR}/ferry)
set_target_properties(ferry_python PROPERTIES OUTPUT_NAME _ferry C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
target_link_libraries(ferry_python PRIVATE ferry::ferry_static ferry_flags Python::NumPy)
target_include_directories(ferry_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
# The process may also hold libferry.so, or another CUDA runtime.
target_link_options(ferry_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS ferry_python LIBRARY DESTINATION ferry)
  return()
endif()
file(GLOB files CONFIGURE_DEPENDS ferry/*.py ferry/*.pyi ferry/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files)
  configure_file(${file} ${package}/ COPYONLY)
endforeach()
