foreach(name blocks copies device_rows items padding sharing)
  ferry_add_test(many_${name} LABEL many SOURCES ${name}.c LIBRARIES ferry_test_fixtures)
endforeach()
