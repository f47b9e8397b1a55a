package pool

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Memory that a process has never touched costs a fault for each page, which is half of a first read. So a new block
// gets its pages at once: as huge pages where those are cheap, and otherwise in one call. Both are only advice to the
// kernel, which changes no byte, so its errors are ignored.

const (
	hugePageBytes = 2 << 20
	// populateBytes bounds one call, since the collector cannot stop a goroutine that is in it.
	populateBytes = 1 << 20
	// slowHugePage is several times what it takes to clear a huge page, and more than its small pages would take.
	slowHugePage = 1200 * time.Microsecond
	// fastPerSlow is how many fast huge pages save what a slow one costs, since that holds up other threads too.
	fastPerSlow = 16
	// skipped is how many chances of a huge page are passed over when they do not pay.
	skipped = 128
)

// prefault gives pages to a new block of Go's heap that nobody else has, and that is about to be written.
func prefault(block []byte) {
	pages := alignedWithin(block, os.Getpagesize())
	if len(pages) == 0 || isResident(pages[len(pages)-os.Getpagesize():]) {
		return
	}
	// A huge page may run on past the block. Go maps its heap in larger pieces, and the next blocks will lie there.
	for at := int(-addressOf(pages) % hugePageBytes); at < len(pages) && hugePages.shouldTry(); at += hugePageBytes {
		hugePages.record(touchAsHugePage(&pages[at]))
	}
	for piece := range slices.Chunk(pages, populateBytes) {
		advise(&piece[0], len(piece), unix.MADV_POPULATE_WRITE)
	}
}

// advise keeps the goroutine's processor, as the page faults that it replaces would. Go takes that from an ordinary system
// call that lasts so long, and the thread switches cost a tenth of a first read.
func advise(first *byte, bytes int, advice uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, uintptr(unsafe.Pointer(first)), uintptr(bytes), advice)
}

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// alignedWithin returns the whole pages that lie in b.
func alignedWithin(b []byte, pageBytes int) []byte {
	b = b[min(int(-addressOf(b)%uintptr(pageBytes)), len(b)):]
	return b[:len(b)/pageBytes*pageBytes]
}

func isResident(page []byte) bool {
	var state byte
	_, _, errno := unix.RawSyscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), uintptr(len(page)), uintptr(unsafe.Pointer(&state)))
	return errno != 0 || state&1 != 0
}

// touchAsHugePage faults in the huge page that starts at a byte, and returns how long that took. It takes the advice
// back at once, or the kernel would later fill again what the collector has given back.
func touchAsHugePage(first *byte) time.Duration {
	advise(first, hugePageBytes, unix.MADV_HUGEPAGE)
	defer advise(first, hugePageBytes, unix.MADV_NOHUGEPAGE)
	began := time.Now()
	*first = 0
	return time.Since(began)
}

// hugePagesOnRequest reports whether the system gives huge pages only to those who ask. Otherwise it has decided.
var hugePagesOnRequest = sync.OnceValue(func() bool {
	setting, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return bytes.Contains(setting, []byte("[madvise]")) && !strings.Contains(os.Getenv("GODEBUG"), "disablethp=1")
})

var hugePages backoff

// backoff asks for huge pages only while they prove cheap. They are dear where the kernel must compact memory first,
// and in a virtual machine that has given its free pages back to its host.
type backoff struct {
	mu   sync.Mutex
	skip int
	fast int // since the last slow one
}

func (b *backoff) shouldTry() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.skip > 0 {
		b.skip--
		return false
	}
	return hugePagesOnRequest()
}

// record stops asking for a while after a slow page, unless the fast ones before it have paid for it.
func (b *backoff) record(took time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if took < slowHugePage {
		b.fast++
		return
	}
	if b.fast < fastPerSlow {
		b.skip = skipped
	}
	b.fast = 0
}
