# The writers of Delta Lake and Iceberg tables. Their builds need different Pythons.
conda_env delta python=3.12 pyarrow "deltalake>=1.4" polars
conda_env iceberg python=3.13 pyarrow pyiceberg sqlalchemy polars
cat >>"$CHEVRON_ENV" <<END
export CHEVRON_DELTA_PYTHON=$(printf %q "$CHEVRON_TOOLS/delta/bin/python")
export CHEVRON_ICEBERG_PYTHON=$(printf %q "$CHEVRON_TOOLS/iceberg/bin/python")
END
