/* The functions of the module that ferry.to and `out` are built on. _ferry.pyi describes them. */
#ifndef PYTHON_COPY_H
#define PYTHON_COPY_H

#include "block.h"

PyObject *copy_all(PyObject *module, PyObject *arguments, PyObject *keywords);

/* ---- survey.c ---- */

PyObject *survey(PyObject *module, PyObject *arguments);
PyObject *layout_of(PyObject *module, PyObject *arguments);

/* ---- slabs.c ---- */

PyObject *allocate(PyObject *module, PyObject *arguments);
PyObject *empty_in_slabs(PyObject *module, PyObject *arguments);

#endif
