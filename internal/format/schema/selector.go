package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// ErrSelector matches every error that is the fault of a selector, and not of the file.
var ErrSelector = errors.New("bad selector")

type selectorError string

func (e selectorError) Error() string        { return string(e) }
func (e selectorError) Is(target error) bool { return target == ErrSelector }

func badSelector(format string, args ...any) error {
	return selectorError(fmt.Sprintf(format, args...))
}

// Path leads from a top-level column through struct fields and map keys.
type Path []Step

// Step is a name or a map key.
type Step struct {
	Name string
	// Key is nil in a name. Otherwise it is a string, an int64, or a uint64 too large for an int64.
	Key any
}

// String returns a selector that parses to p.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch key := step.Key.(type) {
		case nil:
			if i > 0 {
				text.WriteByte('.')
			}
			text.WriteString(quoteIfOdd(step.Name))
		case string:
			text.WriteString("[" + quote(key, "'") + "]")
		default:
			fmt.Fprintf(&text, "[%d]", key)
		}
	}
	return text.String()
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func quoteIfOdd(name string) string {
	if name == "" || name != trim(name) || strings.ContainsAny(name, ".,[]\"\n") {
		return quote(name, `"`)
	}
	return name
}

// trim removes what editors and typists leave around a word.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// unquote splits text after the quotation that opens it. A doubled mark stands for the mark.
func unquote(text string) (inside, rest string, ok bool) {
	mark := text[:1]
	for i := 1; i < len(text); i++ {
		if text[i] != mark[0] {
			continue
		}
		if !strings.HasPrefix(text[i+1:], mark) {
			return strings.ReplaceAll(text[1:i], mark+mark, mark), text[i+1:], true
		}
		i++
	}
	return "", "", false
}

// ParseSelector parses name, a.b, m[7], m['key'] and chains of them. A name that isColumn accepts
// is taken whole, whatever it contains. isColumn may be nil.
func ParseSelector(text string, isColumn func(string) bool) (Path, error) {
	path, rest := columnPrefix(text, isColumn)
	for rest = trim(rest); rest != "" || path == nil; rest = trim(rest) {
		var step Step
		var err error
		switch {
		case path == nil:
			step.Name, rest, err = parseName(rest)
		case rest[0] == '.':
			step.Name, rest, err = parseName(trim(rest[1:]))
		case rest[0] == '[':
			step.Key, rest, err = parseKey(trim(rest[1:]))
		default:
			err = fmt.Errorf("expected . or [ before %q", rest)
		}
		if err != nil {
			return nil, badSelector("selector %q: %v", text, err)
		}
		path = append(path, step)
	}
	return path, nil
}

// maxColumnPrefixes bounds the look-ups for one selector.
const maxColumnPrefixes = 16

// columnPrefix takes the longest column name that text opens with, as in "a.b" of "a.b[7]".
func columnPrefix(text string, isColumn func(string) bool) (path Path, rest string) {
	if isColumn == nil {
		return nil, text
	}
	if isColumn(text) {
		return Path{{Name: text}}, ""
	}
	text = trim(text)
	for end, tries := len(text), 0; end > 0 && tries < maxColumnPrefixes; tries++ {
		if isColumn(text[:end]) {
			return Path{{Name: text[:end]}}, text[end:]
		}
		end = strings.LastIndexAny(text[:end], ".[")
	}
	return nil, text
}

func parseName(text string) (name, rest string, err error) {
	if strings.HasPrefix(text, `"`) {
		name, rest, ok := unquote(text)
		if !ok {
			return "", "", errors.New(`a " is not closed`)
		}
		return name, rest, nil
	}
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	if name = trim(text[:end]); name == "" {
		return "", "", errors.New("a name is missing")
	}
	return name, text[end:], nil
}

// parseKey reads up to the closing bracket. A bare word is text, since shells strip quotes.
func parseKey(text string) (key any, rest string, err error) {
	if strings.HasPrefix(text, "'") || strings.HasPrefix(text, `"`) {
		inside, rest, ok := unquote(text)
		if !ok {
			return nil, "", fmt.Errorf("a %c is not closed", text[0])
		}
		if rest, ok = strings.CutPrefix(trim(rest), "]"); !ok {
			return nil, "", fmt.Errorf("expected ] after the key %q", inside)
		}
		return inside, rest, nil
	}
	word, rest, ok := strings.Cut(text, "]")
	word = trim(word)
	switch {
	case !ok:
		return nil, "", errors.New("a [ is not closed")
	case word == "":
		return nil, "", errors.New("a key is missing between [ and ]")
	case strings.Contains(word, ","):
		return nil, "", errors.New("each key needs a selector of its own, as in m[1],m[2]")
	}
	signed, err := strconv.ParseInt(word, 10, 64)
	if err == nil {
		return signed, rest, nil
	}
	if unsigned, err := strconv.ParseUint(word, 10, 64); err == nil {
		return unsigned, rest, nil
	}
	if strings.TrimLeft(word, "+-0123456789") == "" && errors.Is(err, strconv.ErrRange) {
		return nil, "", fmt.Errorf("the key %s does not fit in 64 bits", word)
	}
	return word, rest, nil
}

// SplitSelectors cuts a list at the commas and line ends that are outside quotes and brackets.
// It drops blank items.
func SplitSelectors(commaList string) ([]string, error) {
	var selectors []string
	start := 0
	cut := func(end int) {
		if item := trim(commaList[start:end]); item != "" {
			selectors = append(selectors, item)
		}
		start = end + 1
	}
	inKey, wordStart := false, true // a quote opens only at the start of a name or key
	for i := 0; i < len(commaList); {
		r, size := utf8.DecodeRuneInString(commaList[i:])
		switch {
		case wordStart && (r == '"' || r == '\'' && inKey):
			_, rest, ok := unquote(commaList[i:])
			if !ok {
				return nil, badSelector("columns %q: a %c is not closed", commaList, r)
			}
			size, wordStart = len(commaList)-len(rest)-i, false
		case !inKey && (r == ',' || r == '\n'):
			cut(i)
			wordStart = true
		case !inKey && (r == '.' || r == '['):
			inKey, wordStart = r == '[', true
		case trim(commaList[i:i+size]) != "":
			inKey, wordStart = inKey && r != ']', false
		}
		i += size
	}
	if inKey {
		return nil, badSelector("columns %q: a [ is not closed", commaList)
	}
	cut(len(commaList))
	return selectors, nil
}

// Nearest returns the name that was most likely meant, or "" if among is empty.
func Nearest(name string, among []string) string {
	fold := func(s string) string { // the cut bounds a comparison's quadratic cost
		return strings.ToLower(trim(s[:min(len(s), 100)]))
	}
	name = fold(name)
	best, least := "", -1
	for _, candidate := range among {
		folded := fold(candidate)
		distance := 2 * levenshtein.ComputeDistance(name, folded)
		if len(name) > 2 && strings.Contains(folded, name) {
			distance = min(distance, 3) // a part of a name is nearer than two slips
		}
		if least < 0 || distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
