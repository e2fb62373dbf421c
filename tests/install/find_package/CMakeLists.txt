cmake_minimum_required(VERSION 3.22)
project(user C)

# [core]
find_package(ferry 0.2 REQUIRED)
add_executable(rows ../programs/rows.c)
target_link_libraries(rows PRIVATE ferry::ferry)
# [/core]

add_executable(rows_static ../programs/rows.c)
target_link_libraries(rows_static PRIVATE ferry::ferry_static)

function(add_programs name source library)
  foreach(kind IN ITEMS "" _static)
    add_executable(${name}${kind} ../programs/${source})
    target_link_libraries(${name}${kind} PRIVATE ferry::${library}${kind})
  endforeach()
endfunction()

foreach(name IN LISTS COMPONENTS)
  find_package(ferry REQUIRED COMPONENTS ${name} OPTIONAL_COMPONENTS absent_but_optional)
  add_programs(${name} ${name}.c ${name})
endforeach()

if(WITH_KERNEL)
  enable_language(CUDA)
  add_programs(kernel kernel.cu ferry)
endif()
