if(NOT FERRY_PYTHON)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

function(add_python_bench name script)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/bench/bin/bench_${name} CONTENT "#!/bin/sh
export PYTHONPATH='${PROJECT_BINARY_DIR}/python'
exec '${Python_EXECUTABLE}' -B '${CMAKE_CURRENT_SOURCE_DIR}/${script}' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endfunction()

add_python_bench(python batches.py)
add_python_bench(sweep_python sweep.py)
