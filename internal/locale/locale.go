// Package locale translates the bot's own words, on a pull request and in reports.
//
// A message is its English text, with {1}, {2} and so on for its arguments and {n} for
// a count. Each file in catalogues translates every message into one language. Commands,
// errors, logs, prompts and JSON are not translated.
package locale

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
)

//go:embed catalogues/*.json
var files embed.FS

// catalogues ignores errors, since the files are embedded and a test reads each of them.
var catalogues = sync.OnceValue(func() []catalogue {
	entries, _ := files.ReadDir("catalogues")
	all := make([]catalogue, len(entries))
	for i, entry := range entries {
		data, _ := files.ReadFile("catalogues/" + entry.Name())
		_ = json.Unmarshal(data, &all[i])
	}
	return all
})

// Language renders messages. The zero value is English.
type Language struct {
	catalogue catalogue
	grouped   bool
}

type catalogue struct {
	Tag language.Tag `json:"tag"`
	// Names are what people call the language, and Variants the words that they may add.
	Names    []string `json:"names"`
	Variants []string `json:"variants"`
	// Thousands separates groups of digits.
	Thousands string `json:"thousands"`

	Texts map[string]string `json:"texts"`
	// Plurals has each message under its English plural.
	Plurals map[string]struct {
		One   string `json:"one"`
		Other string `json:"other"`
	} `json:"plurals"`
}

// Of returns the language with a name or a BCP 47 tag, or English if it has no catalogue.
func Of(name string) Language {
	if name == "" {
		return Language{}
	}
	for _, c := range catalogues() {
		if c.hasTag(name) || c.hasName(name) {
			return Language{catalogue: c}
		}
	}
	return Language{}
}

type contextKey struct{}

// NewContext carries a language to a host's adapter, for the words that it adds to a write.
func NewContext(ctx context.Context, l Language) context.Context {
	return context.WithValue(ctx, contextKey{}, l)
}

// FromContext returns the language that [NewContext] set, or English.
func FromContext(ctx context.Context) Language {
	l, _ := ctx.Value(contextKey{}).(Language)
	return l
}

// hasTag ignores the region, except that it may imply another script, as in zh-TW.
func (c catalogue) hasTag(name string) bool {
	tag, err := language.Parse(strings.TrimSpace(name))
	base, _ := tag.Base()
	script, _ := tag.Script()
	ownBase, _ := c.Tag.Base()
	ownScript, _ := c.Tag.Script()
	return err == nil && base == ownBase && script == ownScript
}

// hasName needs to know every word, since one that it does not know may be "Traditional".
func (c catalogue) hasName(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(c.Variants, word) })
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(c.Names, word) })
}

// Text renders a message. One that no catalogue has stays as it is.
func (l Language) Text(message string, args ...string) string {
	return fill(cmp.Or(l.catalogue.Texts[message], message), nil, args)
}

// Plural renders the form of a message that the language uses for n things.
func (l Language) Plural(n int, one, other string, args ...string) string {
	isOne := n == 1
	if forms, ok := l.catalogue.Plurals[other]; ok {
		one, other = forms.One, forms.Other
		isOne = n >= 0 && plural.Cardinal.MatchPlural(l.catalogue.Tag, n, 0, 0, 0, 0) == plural.One
	}
	if isOne {
		other = one
	}
	return fill(other, []string{"{n}", l.Number(n)}, args)
}

// Grouped returns the language that writes the digits of a number in threes.
func (l Language) Grouped() Language {
	l.grouped = true
	return l
}

// Number renders n as [Language.Plural] does.
func (l Language) Number(n int) string {
	if !l.grouped || n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s%s%03d", l.Number(n/1000), cmp.Or(l.catalogue.Thousands, ","), n%1000)
}

// Message marks a text that reaches [Language.Text] in a variable, so that the
// catalogues' test finds it.
func Message(english string) string { return english }

// fill makes one pass, so that a placeholder within an argument stays as it is.
func fill(message string, pairs, args []string) string {
	for i, arg := range args {
		pairs = append(pairs, "{"+strconv.Itoa(i+1)+"}", arg)
	}
	if len(pairs) == 0 {
		return message
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
