# ferry_flags: the language standards, warnings and sanitizers of everything in this project.
add_library(ferry_flags INTERFACE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

target_compile_definitions(ferry_flags INTERFACE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
target_compile_options(ferry_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(FERRY_WERROR)
  target_compile_options(ferry_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()
if(FERRY_SANITIZE)
  target_compile_options(ferry_flags INTERFACE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${FERRY_SANITIZE};-fno-sanitize-recover=all>"
    "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<NOT:$<CONFIG:Debug>>>:-g>")
  target_link_options(ferry_flags INTERFACE -fsanitize=${FERRY_SANITIZE})
  # gcc defines these, and clang does not.
  if(CMAKE_C_COMPILER_ID MATCHES Clang AND FERRY_SANITIZE MATCHES "address|thread")
    string(TOUPPER ${CMAKE_MATCH_0} kind)
    target_compile_definitions(ferry_flags INTERFACE __SANITIZE_${kind}__=1)
  endif()
endif()
