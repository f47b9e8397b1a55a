package main

import (
	// Each registers its URL schemes, or its table format.
	_ "github.com/chevron/chevron/reader/iceberg"
	_ "github.com/chevron/chevron/reader/storage/azure"
	_ "github.com/chevron/chevron/reader/storage/gcs"
	_ "github.com/chevron/chevron/reader/storage/s3"
)
