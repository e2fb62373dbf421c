ferry_add_example(fill_and_add SOURCES fill_and_add.c matrices.c ARGS 37 101)
