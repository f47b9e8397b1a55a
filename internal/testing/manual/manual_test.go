package manual

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const root = "../../.."

var (
	importLine = regexp.MustCompile(`(?m)^import .*$`)
	// assignment matches a statement of one line that declares names or sets err.
	assignment = regexp.MustCompile(`(?m)^((?:\w+, )*\w+) :?= .*[^,({\n]$`)
)

// function makes an example a function, which uses each name and returns each error that the manual passes over.
func function(code string) string {
	code = assignment.ReplaceAllStringFunc(importLine.ReplaceAllString(code, ""), func(statement string) string {
		for name := range strings.SplitSeq(assignment.FindStringSubmatch(statement)[1], ", ") {
			if name == "err" {
				statement += "\nif err != nil { return err }"
			} else {
				statement += "\n_ = " + name
			}
		}
		return statement
	})
	return "func() error {\n" + code + "\nreturn nil\n}"
}

// Blocks marked go are run. Those marked golang need a server, and are compiled.
func TestGoExamplesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	around, err := os.ReadFile("testdata/program.go.txt")
	require.NoError(t, err)
	program := string(around) + "var examples = map[string]func() error{\n"
	for i, block := range Blocks(t, root, "go") {
		program += fmt.Sprintf("\"%s, example %d\": %s,\n", block.Page, i, function(block.Code))
	}
	program += "}\n"
	for _, block := range Blocks(t, root, "golang") {
		program += "var _ = " + function(block.Code) + "\n"
	}

	dir := Scratch(t, root)
	source, overlay, binary := filepath.Join(dir, "examples.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "examples")
	inModule, err := filepath.Abs("examples/main.go")
	require.NoError(t, err)
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{inModule: source}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(source, []byte(program), 0o600))
	require.NoError(t, os.WriteFile(overlay, replace, 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-o", binary, "./examples").CombinedOutput()
	require.NoError(t, err, "%s", output)

	run := exec.CommandContext(t.Context(), binary)
	run.Dir = dir
	output, err = run.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
