package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/chevron/chevron/internal/testing/testfile"
)

// stallingURL serves a file of two rows whose footer can be read at once, and whose pages only after release.
func stallingURL(t *testing.T) (url string, release func()) {
	t.Helper()
	long := strings.Repeat("x", 5<<20)
	features := testfile.Map("features", testfile.Int32("key"), testfile.Int32("value")).With([]any{}, []any{[]any{7, 1}})
	file := testfile.File{Columns: []testfile.Column{testfile.Int64("id").With(1, 2), testfile.String("s").With(long, long), features},
		Layout: testfile.Layout{NoStatistics: true}}.Bytes()
	released := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=4-") {
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(file))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/slow.parquet", func() { close(released) }
}

func namesIn(t *testing.T, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return names
}

// fileWriters are the commands that write a file, less their source and output.
var fileWriters = [][]string{{"export"}, {"hybrid", "pack", "--column", "features"}}

func TestSignalLeavesTheOldOutput(t *testing.T) {
	for _, args := range fileWriters {
		url, _ := stallingURL(t)
		out := tempFile(t, "out", "old")
		cmd := command(t, append(args, url, "-o", out)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		require.NoError(t, cmd.Start())
		waitForOutput(t, cmd, filepath.Dir(out))
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.EqualError(t, cmd.Wait(), "exit status 1", args)
		assert.Equal(t, "chevron: interrupted\n", stderr.String(), args)
		assert.Equal(t, []string{out}, namesIn(t, filepath.Dir(out)), args)
		assert.Equal(t, "old", contentOf(t, out), args)
	}
}

// waitForOutput waits until a process has a file open in dir.
func waitForOutput(t *testing.T, cmd *exec.Cmd, dir string) {
	t.Helper()
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(namesIn(t, fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid)), func(descriptor string) bool {
			target, _ := os.Readlink(descriptor)
			return filepath.Dir(target) == dir
		})
	}, time.Minute, time.Millisecond)
}

func TestAKilledRunLeavesNoFile(t *testing.T) {
	url, _ := stallingURL(t)
	dir := t.TempDir()
	probe, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil && os.Getenv("CHEVRON_CI") == "" {
		t.Skip("this file system has no unnamed files")
	}
	require.NoError(t, probe.Close())
	cmd := command(t, "export", url, "-o", filepath.Join(dir, "out.parquet"))
	require.NoError(t, cmd.Start())
	waitForOutput(t, cmd, dir)
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	assert.Empty(t, namesIn(t, dir))
}

func TestFullDisk(t *testing.T) {
	for _, args := range fileWriters {
		out := tempFile(t, "out", "old")
		cmd := command(t, append(args, trips, "-o", out)...)
		limited := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -f 8 && exec "$@"`, "sh"}, cmd.Args...)...)
		limited.Env = cmd.Env
		assert.Equal(t, result{"", "chevron: write " + out + ": file too large\n", exitFailure}, finish(t, limited), args)
		assert.Equal(t, []string{out}, namesIn(t, filepath.Dir(out)), args)
		assert.Equal(t, "old", contentOf(t, out), args)
	}

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer full.Close()
	for _, args := range [][]string{{"cat"}, {"cat", "-f", "csv"}, {"cat", "-f", "jsonl"}, {"inspect"}, {"export", "-o", "-"}} {
		cmd := command(t, append(args, trips)...)
		cmd.Stdout = full
		assert.Equal(t, result{"", "chevron: write /dev/stdout: no space left on device\n", exitFailure}, finish(t, cmd))
	}
}

func TestOutputThatIsARedirectedStreamIsNotReplaced(t *testing.T) {
	path := tempFile(t, "log", "before")
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer f.Close()
	cmd := command(t, "export", trips, "-o", "/proc/self/fd/1") // where /dev/stdout leads
	cmd.Stdout = f
	assert.Equal(t, result{}, finish(t, cmd))
	assert.True(t, strings.HasPrefix(contentOf(t, path), "beforeARROW1"))
}

// onTerminal starts cmd on a terminal of 60 columns, and returns what it shows.
func onTerminal(t *testing.T, cmd *exec.Cmd) io.Reader {
	t.Helper()
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 60})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, screen.Close()) })
	return screen
}

func TestTerminal(t *testing.T) {
	shown := func(args ...string) string {
		cmd := command(t, args...)
		text, _ := io.ReadAll(onTerminal(t, cmd)) // a terminal ends with an error
		_ = cmd.Wait()
		return string(text)
	}
	assert.Equal(t, `   id  started               city       fare
int64  timestamp             string  float64
-----  --------------------  ------  -------
    1  2025-03-01T00:22:00Z  Lima       14.8
chevron: 3 more columns did not fit; use --columns or --verbatim
`, strings.ReplaceAll(shown("cat", trips, "-n", "1"), "\r", ""))
	assert.Contains(t, shown("cat", trips, "-n", "1", "--verbatim"), `"9":0.0}`)
	assert.Contains(t, shown("export", trips, "-o", "-"), "is a terminal")
}

func TestProgressBarAppearsDuringLongWork(t *testing.T) {
	url, release := stallingURL(t)
	cmd := command(t, "export", url, "-o", filepath.Join(t.TempDir(), "out.arrow"))
	screen := onTerminal(t, cmd)
	for seen, next := "", make([]byte, 256); !strings.Contains(seen, "(0/2)"); {
		n, err := screen.Read(next)
		require.NoError(t, err, seen)
		seen += string(next[:n])
	}
	release()
	rest, _ := io.ReadAll(screen)
	require.NoError(t, cmd.Wait())
	assert.Regexp(t, `\r +\r$`, string(rest), "the bar is erased")
}
