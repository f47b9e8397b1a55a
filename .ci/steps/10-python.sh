# The peers that tests compare with, the Python linters, and what builds and tests the Python package.
conda_env python python=3.13 pyarrow=25 polars=1.44 python-duckdb=1.5 numpy pandas ruff=0.16 mypy=1.20 \
	dask-core distributed pytest pip hatchling nbclient ipykernel matplotlib-base
echo "export CHEVRON_PYTHON=$(printf %q "$CHEVRON_TOOLS/python/bin/python")" >>"$CHEVRON_ENV"
