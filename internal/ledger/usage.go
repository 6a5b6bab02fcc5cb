package ledger

import (
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// DescribeUsage says in a footer what a job cost, and which models answered.
func DescribeUsage(lang locale.Language, usage reviewkit.Usage) string {
	parts := []string{lang.Plural(usage.Tokens(), "{n} token ({1} cached)", "{n} tokens ({1} cached)", strconv.Itoa(usage.CachedTokens))}
	// A marker from before costs were kept has none, which is not the same as $0.00.
	if usage.Cost != (reviewkit.Cost{}) {
		parts = append(parts, lang.Text(usage.Cost.String()))
	}
	for _, model := range usage.Models.List() {
		parts = append(parts, text.CodeSpan(model))
	}
	return strings.Join(parts, " · ")
}
