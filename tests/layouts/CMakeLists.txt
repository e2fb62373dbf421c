ferry_add_test(random LABEL layouts LIBRARIES ferry_test_fixtures
               SOURCES random/random.c random/model.c random/host_form.c random/reference.c)
