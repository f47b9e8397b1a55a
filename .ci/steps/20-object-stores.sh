#!/bin/bash
# Installs the servers that the tests of reader/storage start on loopback.
set -euo pipefail

conda_env seaweedfs seaweedfs

conda_env node nodejs=20
PATH=$CHEVRON_TOOLS/node/bin:$PATH
mkdir -p "$CHEVRON_TOOLS/azurite"
(cd "$CHEVRON_TOOLS/azurite" && echo '{"private": true}' >package.json &&
	npm install --no-audit --no-fund --ignore-scripts --loglevel=error azurite@3.35.0)

# Its dependencies are not optimised, so that they compile sooner.
GOBIN="$CHEVRON_TOOLS/fake-gcs" go install -gcflags={cloud.google.com,google.golang.org,github.com,go.opentelemetry.io}'/...=-N -l -dwarf=false' \
	github.com/fsouza/fake-gcs-server@v1.56.1

cat >>"$CHEVRON_ENV" <<END
export PATH="$CHEVRON_TOOLS/node/bin:\$PATH"
export CHEVRON_SEAWEEDFS="$CHEVRON_TOOLS/seaweedfs/bin/weed"
export CHEVRON_AZURITE="$CHEVRON_TOOLS/azurite/node_modules/.bin/azurite-blob"
export CHEVRON_FAKE_GCS="$CHEVRON_TOOLS/fake-gcs/fake-gcs-server"
END
