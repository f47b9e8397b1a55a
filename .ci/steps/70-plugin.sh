# The C library, through its example.
make plugin
cc -std=c11 -Wall -Wextra -Wpedantic -Werror -Ibuild arrowbridge/plugin/example/sum.c -o build/sum -Lbuild -lchevron -Wl,-rpath,"$PWD/build"

expected=$("$CHEVRON_BIN" aggregate testdata/trips.parquet --where 'fare > 20' --agg 'count(*),sum(id)' --format csv | tail -1)
got=$(build/sum '{"path": "testdata/trips.parquet", "columns": ["id"], "where": "fare > 20", "batch_rows": 50}')
echo "$got"
[ "$got" = "${expected%,*} rows, sum ${expected#*,}" ]

if message=$(build/sum '{"path": "testdata/trips.parquet", "columns": ["fair"]}' 2>&1); then
	echo "an unknown column was accepted" >&2
	exit 1
fi
grep fare <<<"$message"
