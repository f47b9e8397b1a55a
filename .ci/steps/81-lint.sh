PATH=$CHEVRON_TOOLS/go-tools/bin:$CHEVRON_TOOLS/python/bin:$PATH make lint
