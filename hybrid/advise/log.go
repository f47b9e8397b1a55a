package advise

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chevron/chevron/hybrid"
)

// Request is a set of keys that are read together, and how often.
type Request struct {
	Keys   []hybrid.Key `json:"keys"`
	Weight float64      `json:"weight"`
}

// ReadRequests reads a log in JSON Lines, such as {"keys": [2, 99], "weight": 3}. A missing weight
// is 1. Blank lines and other fields are ignored.
func ReadRequests(r io.Reader) ([]Request, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, math.MaxInt32)
	var requests []Request
	for number := 1; lines.Scan(); number++ {
		// Logs that were joined with cat have a byte-order mark where each began.
		line := bytes.Trim(lines.Bytes(), " \t\r\uFEFF")
		if len(line) == 0 {
			continue
		}
		request := Request{Weight: 1}
		err := json.Unmarshal(line, &request)
		if _, shape := errors.AsType[*json.UnmarshalTypeError](err); shape || err == nil && request.Keys == nil {
			err = errors.New("the line is not a request")
		}
		if err == nil && request.Weight < 0 {
			err = fmt.Errorf("the weight %v is negative", request.Weight)
		}
		if err != nil {
			return nil, fmt.Errorf(`line %d: %w; each line is like {"keys": [2, 99], "weight": 3}`, number, err)
		}
		requests = append(requests, request)
	}
	return requests, lines.Err()
}
