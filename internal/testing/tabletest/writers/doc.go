// Package writers has the tests that compare Chevron with deltalake, pyiceberg and public tables. It is apart
// from the formats' packages because it needs the S3 client.
package writers
