if(NOT FERRY_PYTHON)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/bench/bin/bench_python CONTENT "#!/bin/sh
export PYTHONPATH='${PROJECT_BINARY_DIR}/python'
exec '${Python_EXECUTABLE}' -B '${CMAKE_CURRENT_SOURCE_DIR}/batches.py' \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
