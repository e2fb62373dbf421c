ferry_add_example(stencil SOURCES stencil.c)
