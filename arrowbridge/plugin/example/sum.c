// Counts the rows of a scan, and adds up its first column, which holds 64-bit integers:
//
//	sum '{"path": "trips.parquet", "columns": ["passengers"], "where": "fare > 20"}'

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "chevron.h"

static int64_t sum_of(const struct ArrowArray *column) {
	const uint8_t *valid = column->buffers[0];
	const int64_t *values = column->buffers[1];
	int64_t sum = 0;
	for (int64_t i = 0; i < column->length; i++) {
		if (!valid || valid[i / 8] >> i % 8 & 1) sum += values[i];
	}
	return sum;
}

// report returns NULL, or a message that lasts as long as the stream.
static const char *report(struct ArrowArrayStream *stream) {
	struct ArrowSchema schema;
	if (stream->get_schema(stream, &schema)) return stream->get_last_error(stream);
	int is_int64 = schema.n_children > 0 && strcmp(schema.children[0]->format, "l") == 0 && !schema.children[0]->dictionary;
	schema.release(&schema);
	if (!is_int64) return "the first column does not hold 64-bit integers";

	int64_t rows = 0, sum = 0;
	for (;;) {
		struct ArrowArray batch;
		if (stream->get_next(stream, &batch)) return stream->get_last_error(stream);
		if (!batch.release) break;
		rows += batch.length;
		sum += sum_of(batch.children[0]);
		batch.release(&batch);
	}
	printf("%" PRId64 " rows, sum %" PRId64 "\n", rows, sum);
	return NULL;
}

int main(int argc, char **argv) {
	if (argc != 2) {
		fprintf(stderr, "usage: sum REQUEST\n");
		return 2;
	}
	struct ArrowArrayStream stream;
	char *error;
	if (chevron_scan(argv[1], &stream, &error)) {
		fprintf(stderr, "%s\n", error);
		chevron_free(error);
		return 1;
	}
	const char *failure = report(&stream);
	if (failure) fprintf(stderr, "%s\n", failure);
	int status = failure != NULL;
	stream.release(&stream);
	return status;
}
