package bench

import (
	"fmt"
	"os"
	"strings"
)

// PeakKiB returns the most memory that this process has held. It asks /proc, since getrusage also
// counts the parent's peak.
func PeakKiB() (kib int64, err error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, fmt.Errorf("peak memory is measured on Linux only: %w", err)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kib)
	return kib, err
}
