# The Python package's tests, and the notebook.
make python-library
"$CHEVRON_PYTHON" -m pytest -q -rs arrowbridge/python
