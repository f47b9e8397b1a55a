package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/chevron/chevron/internal/base/errs"
)

// MaxBytes is the length of the longest text that Parse takes.
const MaxBytes = 16 << 20

// The grammar. One token decides each choice, so the parser stops at the first token that is wrong.
type (
	disjunction struct {
		Of []*conjunction `parser:"@@ ('OR' @@)*"`
	}
	conjunction struct {
		Of []*factor `parser:"@@ ('AND' @@)*"`
	}
	factor struct {
		Nots     []string     `parser:"@'NOT'*"`
		Inner    *disjunction `parser:"( '(' @@ ')'"`
		Reversed *reversed    `parser:"| @@"`
		Test     *test        `parser:"| @@ )"`
	}
	reversed struct { // 5 < x, or a constant
		Value    lexer.Token `parser:"@Literal"`
		Operator string      `parser:"(@('=' | '==' | '!=' | '<>' | '<=' | '<' | '>=' | '>')"`
		Column   *column     `parser:"@@)?"`
	}
	test struct { // a column alone is a test that it is TRUE
		Column   *column  `parser:"@@"`
		Operator string   `parser:"( @('=' | '==' | '!=' | '<>' | '<=' | '<' | '>=' | '>')"`
		Value    *Literal `parser:"  @@"`
		IsNot    bool     `parser:"| 'IS' @'NOT'?"`
		Is       string   `parser:"  @('NULL' | 'NAN' | 'TRUE' | 'FALSE')"`
		Not      bool     `parser:"| @'NOT'"`
		Negated  *match   `parser:"  @@"`
		Match    *match   `parser:"| @@ )?"`
	}
	match struct {
		Between []*Literal `parser:"  'BETWEEN' @@ 'AND' @@"`
		Like    []*Literal `parser:"| 'LIKE' @@ ('ESCAPE' @@)?"`
		In      *list      `parser:"| 'IN' '(' @@ ')'"`
	}
	column struct {
		Name  string  `parser:"@(Word | Quoted)"`
		Steps []*step `parser:"@@*"`
	}
	step struct {
		Field string      `parser:"  '.' @(Word | Quoted)"`
		Key   lexer.Token `parser:"| '[' @Literal ']'"`
	}
	list struct{ values []Literal }
)

// Parse implements participle.Parseable. NaN and Infinity are values only where no column may stand.
func (l *Literal) Parse(tokens *lexer.PeekingLexer) error {
	token := tokens.Peek()
	if token.Type != literalToken && token.Type != wordToken {
		return participle.NextMatch
	}
	value, err := decodeLiteral(token.Value)
	if err != nil {
		return participle.NextMatch
	}
	*l = value
	tokens.Next()
	return nil
}

// Parse implements participle.Parseable, and spares each member the cost of reflection.
func (l *list) Parse(tokens *lexer.PeekingLexer) error {
	for tokens.Peek().Value != ")" {
		var value Literal
		if value.Parse(tokens) != nil {
			return &participle.UnexpectedTokenError{Unexpected: *tokens.Peek()}
		}
		l.values = append(l.values, value)
		if tokens.Peek().Value != "," {
			break
		}
		tokens.Next()
	}
	return nil
}

func build[G any]() *participle.Parser[G] {
	return participle.MustBuild[G](participle.Lexer(sqlLexer{}), participle.UseLookahead(0),
		participle.CaseInsensitive("Word", "Keyword", "Literal"))
}

var (
	filterParser = sync.OnceValue(build[disjunction])
	columnParser = sync.OnceValue(build[column])
)

// Parse reads a filter.
func Parse(text string) (*Node, error) {
	if len(text) > MaxBytes {
		return nil, errs.Limit("the filter is longer than %d MiB", MaxBytes>>20)
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the filter is empty")
	}
	parsed, err := filterParser().ParseString("", text)
	if err != nil {
		return nil, explain(text, err)
	}
	n := source(text).disjunction(parsed)
	if n.Op == Invalid {
		return nil, n.Err
	}
	return n, nil
}

// ParseColumn reads a selector. Text that is not one, such as a name with a space, is a top-level name.
func ParseColumn(text string) Column {
	if !plainName.MatchString(text) && strings.TrimSpace(text) == text {
		if parsed, err := columnParser().ParseString("", text); err == nil {
			if c, err := source(text).column(parsed); err == nil {
				return c
			}
		}
	}
	return Column{{Name: text}}
}

// source turns the grammar's structs into nodes.
type source string

func (s source) disjunction(d *disjunction) *Node {
	alternatives := make([]*Node, len(d.Of))
	for i, c := range d.Of {
		factors := make([]*Node, len(c.Of))
		for k, f := range c.Of {
			factors[k] = s.factor(f)
		}
		alternatives[i] = Join(And, factors...)
	}
	return Join(Or, alternatives...)
}

func (s source) factor(f *factor) (n *Node) {
	switch {
	case f.Inner != nil:
		n = s.disjunction(f.Inner)
	case f.Reversed != nil:
		n = s.reversed(f.Reversed)
	default:
		n = s.test(f.Test)
	}
	for range f.Nots {
		n = Join(Not, n)
	}
	return n
}

var (
	comparisons = map[string]Op{
		"=": Equal, "==": Equal, "!=": NotEqual, "<>": NotEqual,
		"<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
	}
	mirrored = map[string]Op{"<": Greater, "<=": GreaterOrEqual, ">": Less, ">=": LessOrEqual}
)

func (s source) reversed(r *reversed) *Node {
	value, _ := decodeLiteral(r.Value.Value) // the lexer has checked it
	switch {
	case r.Column != nil:
		return s.leaf(cmp.Or(mirrored[r.Operator], comparisons[r.Operator]), r.Column, value)
	case value.Kind == Bool || value.Kind == Null:
		return &Node{Op: Constant, Values: []Literal{value}}
	}
	return &Node{Err: pointAt(string(s), r.Value.Pos.Offset, errors.New("a value alone is not a condition"))}
}

func (s source) test(t *test) *Node {
	var n *Node
	m := cmp.Or(t.Match, t.Negated)
	switch is := strings.ToUpper(t.Is); {
	case t.Value != nil:
		n = s.leaf(comparisons[t.Operator], t.Column, *t.Value)
	case is == "NULL":
		n = s.leaf(IsNull, t.Column)
	case is == "NAN":
		n = s.leaf(IsNaN, t.Column)
	case is != "":
		n = s.leaf(Is, t.Column, Boolean(is == "TRUE"))
	case m == nil:
		n = s.leaf(Equal, t.Column, Boolean(true))
	case m.Between != nil:
		n = s.leaf(Between, t.Column, *m.Between[0], *m.Between[1])
	case m.Like != nil:
		n = s.leaf(Like, t.Column)
		for _, value := range m.Like {
			n.Values = append(n.Values, *value)
		}
	default:
		n = s.leaf(In, t.Column, m.In.values...)
	}
	if t.Not || t.IsNot {
		return Join(Not, n)
	}
	return n
}

func (s source) leaf(op Op, parsed *column, values ...Literal) *Node {
	c, err := s.column(parsed)
	if err != nil {
		return &Node{Err: err}
	}
	return &Node{Op: op, Column: c, Values: values}
}

func (s source) column(parsed *column) (Column, error) {
	c := Column{nameStep(parsed.Name)}
	for _, step := range parsed.Steps {
		if step.Field != "" {
			c = append(c, nameStep(step.Field))
		} else if key, err := strconv.ParseInt(step.Key.Value, 10, 64); err == nil {
			c = append(c, Step{Key: key})
		} else if step.Key.Value[0] == '\'' {
			c = append(c, Step{Key: unquote(step.Key.Value)})
		} else {
			return nil, pointAt(string(s), step.Key.Pos.Offset, errors.New("a map key is a 64-bit integer or 'text'"))
		}
	}
	return c, nil
}

func nameStep(token string) Step {
	if token[0] == '"' || token[0] == '`' {
		return Step{Name: unquote(token), Quoted: true}
	}
	return Step{Name: token}
}

// explain puts the parser's complaint in the words of the filter language.
func explain(text string, err error) error {
	var unexpected *participle.UnexpectedTokenError
	if !errors.As(err, &unexpected) {
		return err
	}
	token := unexpected.Unexpected
	before, _ := filterParser().Lex("", strings.NewReader(text[:token.Pos.Offset]))
	found := fmt.Sprintf("%.40q", token.Value)
	if token.EOF() {
		found = "the end"
	}
	wanted := expectation(before[:max(len(before)-1, 0)])
	if wanted == "a value" && (token.Type == wordToken || token.Type == quotedToken) {
		found += " (text takes single quotes; two columns cannot be compared)"
	}
	return pointAt(text, token.Pos.Offset, fmt.Errorf("expected %s, found %s", wanted, found))
}

// expectation says what may follow tokens, which are the start of a valid filter.
func expectation(tokens []lexer.Token) string {
	back := func(n int) lexer.Token {
		if n > len(tokens) {
			return lexer.Token{Type: keywordToken, Value: "OR"}
		}
		token := tokens[len(tokens)-n]
		token.Value = strings.ToUpper(token.Value)
		return token
	}
	last, prior := back(1), back(2)
	afterColumn := prior.Type == wordToken || prior.Type == quotedToken || prior.Value == "]"
	_, compares := comparisons[last.Value]
	switch {
	case compares && prior.Type == literalToken:
		return "a column"
	case compares, last.Value == ",", last.Value == "LIKE", last.Value == "ESCAPE", last.Value == "BETWEEN",
		last.Value == "(" && prior.Value == "IN", last.Value == "AND" && back(3).Value == "BETWEEN":
		return "a value"
	case last.Value == "IS", last.Value == "NOT" && prior.Value == "IS":
		return "NULL, NAN, TRUE or FALSE"
	case last.Value == "NOT" && afterColumn:
		return "BETWEEN, IN or LIKE"
	case last.Value == "IN":
		return "a list in parentheses"
	case last.Value == ".":
		return "a field's name"
	case last.Value == "[":
		return "a map key"
	case last.Type == keywordToken, last.Value == "(":
		return "a condition"
	case prior.Value == "[":
		return `"]"`
	case prior.Value == "BETWEEN":
		return "AND"
	case prior.Value == ",", prior.Value == "(" && back(3).Value == "IN":
		return `"," or ")"`
	case last.Type != literalToken && last.Value != ")" && !afterColumn:
		return "a comparison (an odd name takes double quotes)"
	}
	return "AND, OR, or the end of the filter or its parentheses"
}

// pointAt adds the place to an error: the character's number, and the text with a mark in it.
func pointAt(text string, offset int, cause error) error {
	const around = 30
	before := []rune(text[max(offset-4*around, 0):offset])
	excerpt := fmt.Sprintf("%s▶%.*s", string(before[max(len(before)-around, 0):]), around, text[offset:])
	return fmt.Errorf("at character %d of the filter, %q: %w", utf8.RuneCountInString(text[:offset])+1, excerpt, cause)
}
