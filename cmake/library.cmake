# ferry_add_library(<name> DESCRIPTION <text> SOURCES <file>...
#                   [LIBRARIES <lib>...] [PUBLIC_LIBRARIES <lib>...] [PACKAGES <package>...])
#
# Makes ferry::<name> and ferry::<name>_static, which export ferry_* alone, and installs them with
# their pkg-config files as a component of the CMake package. Both are made of ferry_<name>_objects,
# which takes any further compile settings. The core is named ferry, and its objects ferry_objects.
#
# LIBRARIES and PUBLIC_LIBRARIES are imported targets, paths or names; the second are those that the
# public header needs. PACKAGES are the find_package arguments that define those targets, one string
# a package. The core and the CUDA runtime are linked without being listed.
function(ferry_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION"
                        "SOURCES;LIBRARIES;PUBLIC_LIBRARIES;PACKAGES")
  set(target ferry_${name})
  if(name STREQUAL "ferry")
    set(target ferry)
  endif()
  set(objects ${target}_objects)

  ferry_add_objects(${objects} ${arg_SOURCES})
  target_link_libraries(${objects} PUBLIC ${arg_PUBLIC_LIBRARIES} ${arg_LIBRARIES})
  ferry_add_shared(${target} ${objects})
  ferry_add_static(${target}_static ${objects})
  target_link_libraries(${target}_static PRIVATE ${arg_LIBRARIES})

  foreach(kind IN ITEMS "" _static)
    add_library(ferry::${name}${kind} ALIAS ${target}${kind})
    set_target_properties(${target}${kind} PROPERTIES OUTPUT_NAME ${target}
                          EXPORT_NAME ${name}${kind})
    target_link_libraries(${target}${kind} PUBLIC ${arg_PUBLIC_LIBRARIES})
    if(name STREQUAL "ferry")
      target_include_directories(ferry${kind} PUBLIC
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    else()
      target_link_libraries(${target}${kind} PUBLIC ferry${kind})
    endif()
  endforeach()

  if(FERRY_INSTALL)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${name})
    ferry_install_component(${name} ${target} "${arg_PACKAGES}")
    ferry_install_pkg_config(${target} "${arg_DESCRIPTION}" "${arg_PUBLIC_LIBRARIES}"
                             "${arg_LIBRARIES}")
  endif()
endfunction()

function(ferry_add_objects objects)
  add_library(${objects} OBJECT ${ARGN})
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR}/src
                             ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${objects} PUBLIC ferry_flags)
  # objcopy cannot hide the names in link-time optimisation's objects.
  target_compile_options(${objects} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-lto>)
  # A project that includes Ferry and names no build type still wants the bus's speed.
  target_compile_options(${objects} PRIVATE $<$<CONFIG:>:-O3>)
  if(FERRY_COVERAGE)
    target_compile_options(${objects} PRIVATE
      "$<$<COMPILE_LANGUAGE:C>:--coverage;-fprofile-update=atomic;-Og>")
    target_link_options(${objects} PUBLIC --coverage)
  endif()
  if(FERRY_WITH_CUDA)
    target_compile_definitions(${objects} PUBLIC FERRY_WITH_CUDA)
    target_link_libraries(${objects} PUBLIC CUDA::cudart_static)
    # Without these the kernels' objects would need libstdc++, and plain gcc could not link them.
    target_compile_options(${objects} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-exceptions,-fno-threadsafe-statics>")
    # Nor can objcopy hide g++'s "unique" symbols.
    if(NOT CMAKE_CUDA_HOST_COMPILER MATCHES "clang")
      target_compile_options(${objects} PRIVATE
        $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-gnu-unique>)
    endif()
  endif()
endfunction()

# A minor release may change what is compiled into users' kernels, so it is part of the soname. The
# names of src/extend.h get a private version, which is that of this very release.
function(ferry_add_shared target objects)
  set(soversion ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set(private_names)
  if(target STREQUAL "ferry")
    set(header ${PROJECT_SOURCE_DIR}/src/extend.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nFERRY_API[^(]+" private_names "${text}")
    list(TRANSFORM private_names REPLACE ".*[ *\n]" "")
    string(APPEND private_names ";")
  endif()
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/exports.map.in ${exports} @ONLY)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE ${objects})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports}
                        VERSION ${PROJECT_VERSION} SOVERSION ${soversion}
                        INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# Internal names have no prefix, so they would clash with a program's own. The archive therefore
# holds one object, linked in advance, in which they are local. The CUDA runtime is inside it too,
# as it is in the shared library, so a program needs no toolkit to link it.
function(ferry_add_static target objects)
  set(whole ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
  set(runtime)
  if(FERRY_WITH_CUDA)
    set(runtime $<TARGET_FILE:CUDA::cudart_static>)
  endif()
  # CMAKE_LINKER may be an lld that cannot dissolve section groups.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-prog-name=ld.bfd OUTPUT_VARIABLE linker
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_custom_command(OUTPUT ${whole}
    COMMAND ${linker} -r --force-group-allocation -o ${whole} $<TARGET_OBJECTS:${objects}> ${runtime}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=ferry_* ${whole}
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC ${whole})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  if(FERRY_SANITIZE)
    target_link_options(${target} INTERFACE -fsanitize=${FERRY_SANITIZE})
  endif()
endfunction()
