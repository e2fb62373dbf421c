if(NOT FERRY_PYTHON)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

foreach(backend IN ITEMS cpu cuda)
  add_test(NAME python.${backend} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider)
  set(environment FERRY_BACKEND=${backend} PYTHONPATH=${PROJECT_BINARY_DIR}/python
                  PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
  set_tests_properties(python.${backend} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS python
                       ENVIRONMENT "${environment}")
endforeach()
set_property(TEST python.cuda APPEND PROPERTY LABELS gpu)
