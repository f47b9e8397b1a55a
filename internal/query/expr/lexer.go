package expr

import (
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/chevron/chevron/internal/base/errs"
)

// A token's value is its source text, quotes included, so that 'AND' is never taken for AND.
const (
	wordToken    lexer.TokenType = iota + 1
	keywordToken                 // AND, OR and NOT. Other keywords may also name columns
	quotedToken
	literalToken
	symbolToken
)

// The parser spends far more on a token of a condition than on one of an IN list.
const (
	maxTokens     = 250_000
	maxListTokens = 2<<20 + 1
)

var (
	errTooDeep = errs.Limit("the filter nests more than %d deep", MaxDepth)
	errTooLong = errs.Limit("the filter has more than %d words and symbols, or %d values in IN lists", maxTokens, maxListTokens/2)
)

// sqlLexer is written out because a lexer of regular expressions is too slow for long IN lists.
// It also bounds the depth and the length, before the parser starts.
type sqlLexer struct{}

func (sqlLexer) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Word": wordToken, "Keyword": keywordToken,
		"Quoted": quotedToken, "Literal": literalToken, "Symbol": symbolToken,
	}
}

func (sqlLexer) Lex(_ string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	return &scanner{text: string(text)}, err
}

type scanner struct {
	text  string
	at    int
	last  string // the previous token
	depth int    // of open parentheses, but for that of an IN list
	list  bool   // inside an IN list

	tokens, listTokens int
}

func (s *scanner) Next() (lexer.Token, error) {
	rest := strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace)
	start := len(s.text) - len(rest)
	if rest == "" {
		return lexer.EOFToken(lexer.Position{Offset: start}), nil
	}
	kind, length, err := s.measure(rest, start == s.at)
	if err == nil && kind == literalToken {
		_, err = decodeLiteral(rest[:length])
	}
	if err == nil {
		err = s.count(rest[:length])
	}
	if err != nil {
		return lexer.Token{}, pointAt(s.text, start, err)
	}
	s.at, s.last = start+length, rest[:length]
	return lexer.Token{Type: kind, Value: s.last, Pos: lexer.Position{Offset: start}}, nil
}

func (s *scanner) count(token string) error {
	switch {
	case token == "(" && !s.list && strings.EqualFold(s.last, "IN"):
		s.list = true
	case token == "(":
		s.depth++
	case token == ")" && s.list:
		s.list = false
	case token == ")":
		s.depth--
	}
	if s.list {
		s.listTokens++
	} else {
		s.tokens++
	}
	switch {
	case s.depth > MaxDepth:
		return errTooDeep
	case s.tokens > maxTokens || s.listTokens > maxListTokens:
		return errTooLong
	}
	return nil
}

// measure finds the token at the start of rest. adjacent is whether it touches the previous one.
func (s *scanner) measure(rest string, adjacent bool) (lexer.TokenType, int, error) {
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case first == '\'':
		length, err := quotedLength(rest)
		return literalToken, length, err
	case first == '"' || first == '`':
		length, err := quotedLength(rest)
		return quotedToken, length, err
	case first == '_' || unicode.IsLetter(first):
		return s.measureWord(rest)
	case first == '.' && adjacent && s.last != "" && !strings.ContainsAny(s.last, "=<>(,"):
		return symbolToken, 1, nil
	case strings.ContainsRune("0123456789+-.", first):
		if length := numberLength(rest); length > 1 || unicode.IsDigit(first) {
			return literalToken, length, nil
		}
	}
	for _, symbol := range [...]string{"<=", ">=", "<>", "!=", "=="} {
		if strings.HasPrefix(rest, symbol) {
			return symbolToken, 2, nil
		}
	}
	return symbolToken, size, nil
}

func (s *scanner) measureWord(rest string) (lexer.TokenType, int, error) {
	after := strings.TrimLeftFunc(rest, func(r rune) bool {
		return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	})
	word := rest[:len(rest)-len(after)]
	if s.last == "." {
		return wordToken, len(word), nil
	}
	switch strings.ToUpper(word) {
	case "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ":
		after = strings.TrimLeftFunc(after, unicode.IsSpace)
		fallthrough
	case "X":
		if strings.HasPrefix(after, "'") {
			length, err := quotedLength(after)
			return literalToken, len(rest) - len(after) + length, err
		}
	}
	return wordType(word), len(word), nil
}

func wordType(word string) lexer.TokenType {
	switch strings.ToUpper(word) {
	case "AND", "OR", "NOT":
		return keywordToken
	case "TRUE", "FALSE", "NULL":
		return literalToken
	}
	return wordToken
}

// numberLength takes in the letters that follow too, so that 12abc is one bad number.
func numberLength(text string) int {
	for i := 1; i < len(text); i++ {
		c, lower := text[i], text[i]|0x20
		exponentSign := (c == '+' || c == '-') && text[i-1]|0x20 == 'e'
		if !exponentSign && c != '.' && c != '_' && (c < '0' || c > '9') && (lower < 'a' || lower > 'z') {
			return i
		}
	}
	return len(text)
}

// quotedLength measures up to the closing mark. A doubled mark stands for itself.
func quotedLength(text string) (int, error) {
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			if i++; i == len(text) || text[i] != text[0] {
				return i, nil
			}
		}
	}
	return 0, errors.New("this quote is never closed")
}
