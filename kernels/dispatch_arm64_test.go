//go:build !purego

package kernels

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAssemblyIsInUse(t *testing.T) { require.Equal(t, "neon", Implementation()) }
