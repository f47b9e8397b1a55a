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
)

const manual = "../../docs/cli.md"

// TestManualShowsTrueOutput runs each console block of the manual in a shell.
func TestManualShowsTrueOutput(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```console(.*?)```").FindAllStringSubmatch(contentOf(t, manual), -1)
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

func TestManualHasEveryFlag(t *testing.T) {
	text := contentOf(t, manual)
	for _, flags := range []*pflag.FlagSet{newCatCommand().Flags(), newExportCommand().Flags(), newInspectCommand().Flags(), newAggregateCommand().Flags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			named := regexp.MustCompile("[` ]--" + flag.Name + "[` ]").MatchString(text)
			assert.True(t, named || flag.Shorthand != "" && strings.Contains(text, "`-"+flag.Shorthand+"`"), flag.Name)
		})
	}
}
