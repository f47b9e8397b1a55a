# fsspec's WebHDFS client, which reads from the same stand-in server as ours.
conda_env fsspec python=3.13 fsspec requests
echo "export CHEVRON_FSSPEC_PYTHON=$(printf %q "$CHEVRON_TOOLS/fsspec/bin/python")" >>"$CHEVRON_ENV"
