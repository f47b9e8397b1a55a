# pyarrow with Flight. It trails the newest pyarrow, so it has an environment of its own.
conda_env flight python=3.13 pyarrow libarrow-flight
echo "export CHEVRON_FLIGHT_PYTHON=$(printf %q "$CHEVRON_TOOLS/flight/bin/python")" >>"$CHEVRON_ENV"
