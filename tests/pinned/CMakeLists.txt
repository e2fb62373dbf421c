# tests/layouts/random puts every host form and layout through a pin.
foreach(name changes memory steps)
  ferry_add_test(pinned_${name} LABEL pinned SOURCES ${name}.c LIBRARIES ferry_test_fixtures)
endforeach()
