package main

import (
	// Each registers its URL schemes.
	_ "github.com/chevron/chevron/reader/storage/azure"
	_ "github.com/chevron/chevron/reader/storage/gcs"
	_ "github.com/chevron/chevron/reader/storage/s3"
)
