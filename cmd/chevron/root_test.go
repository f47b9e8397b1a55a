package main

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionShowsTheCommit(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	clone := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.modified", Value: "true"}}
	assert.Equal(t, "0123456789ab with changes", commitOf(&debug.BuildInfo{Settings: clone}))
	assert.Equal(t, "0123456789ab", commitOf(&debug.BuildInfo{Main: debug.Module{Version: "v0.0.0-20260102030405-" + hash[:12]}}))
	assert.Equal(t, "unknown", commitOf(&debug.BuildInfo{}))
}

func TestShellCompletions(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, printed(t, "completion", shell), "__complete")
	}
	assert.Contains(t, chevron(t, "__complete", "cat", "--for").stdout, "--format")
	assert.Contains(t, chevron(t, "__complete", "cat", "--format", "").stdout, "csv\njsonl\n")
}
