# The peers that tests compare with, and the Python linters.
conda_env python python=3.13 pyarrow=25 polars=1.44 python-duckdb=1.5 numpy pandas ruff=0.16 mypy=1.20
echo "export CHEVRON_PYTHON=$(printf %q "$CHEVRON_TOOLS/python/bin/python")" >>"$CHEVRON_ENV"
