ferry_add_test(dlpack LABEL interop SOURCES dlpack.c)
ferry_add_test(arrow LABEL interop SOURCES arrow.c)
ferry_add_test(interop_lifetime LABEL interop SOURCES lifetime.c)
ferry_add_test(interop_streams LABEL interop SOURCES streams.cu BACKENDS cuda)

ferry_add_test(table_random LABEL interop
               SOURCES table_random.c model.c model_encode.c model_expect.c)
ferry_add_test(table_uses LABEL interop SOURCES table_uses.c)
ferry_add_test(table_refusals LABEL interop SOURCES table_refusals.c)
ferry_add_test(arrow_page LABEL docs SOURCES arrow_page.c ../docs/expect.c)
