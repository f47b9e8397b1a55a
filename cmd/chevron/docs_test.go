//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chevron/chevron/internal/testing/manual"
)

const commandPage = "../../docs/cli.md"

// TestManualShowsTrueOutput runs each console block of the manual in a shell.
func TestManualShowsTrueOutput(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```console(.*?)```").FindAllStringSubmatch(contentOf(t, commandPage), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for _, example := range strings.Split(strings.TrimSuffix(block[1], "\n"), "\n$ chevron ")[1:] {
			args, want, _ := strings.Cut(example, "\n")
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `"$0" `+args, self)
			cmd.Dir, cmd.Env = "../..", command(t).Env
			assert.Equal(t, result{stdout: want + "\n"}, finish(t, cmd), args)
		}
	}
}

// Blocks marked sh are run. Those marked shell need a server or another program.
func TestManualsCommandsRun(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir := manual.Scratch(t, "../..")
	for _, block := range manual.Blocks(t, "../..", "sh") {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", `chevron() { "$0" "$@"; }; `+block.Code, self)
		cmd.Dir, cmd.Env = dir, command(t).Env
		r := finish(t, cmd)
		assert.Zero(t, r.status, "%s: %s", block.Page, r.stderr)
	}
}

func TestManualHasEveryFlag(t *testing.T) {
	text := contentOf(t, commandPage)
	for _, flags := range []*pflag.FlagSet{newCatCommand().Flags(), newExportCommand().Flags(), newInspectCommand().Flags(), newAggregateCommand().Flags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			named := regexp.MustCompile("[` ]--" + flag.Name + "[` ]").MatchString(text)
			assert.True(t, named || flag.Shorthand != "" && strings.Contains(text, "`-"+flag.Shorthand+"`"), flag.Name)
		})
	}
}
