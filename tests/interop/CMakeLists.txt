ferry_add_test(dlpack LABEL interop SOURCES dlpack.c)
ferry_add_test(arrow LABEL interop SOURCES arrow.c)
ferry_add_test(interop_lifetime LABEL interop SOURCES lifetime.c)
ferry_add_test(interop_streams LABEL interop SOURCES streams.cu BACKENDS cuda)
