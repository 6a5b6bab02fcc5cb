// Package ledger derives the state of a pull request's findings from the hidden
// markers on the bot's own comments, and renders the comments that hold it.
// docs/markers.md and this folder's README give the format, which every later
// version must read.
package ledger

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/markdown"
)

const version = "1"

// Kind says what a marked comment is.
type Kind string

// The kinds of marked comment.
const (
	KindFinding Kind = "finding"
	KindEvent   Kind = "event"
	KindReview  Kind = "review"
	KindSummary Kind = "summary"
	// KindDuplicate was a finding or a summary that two runs posted at once.
	KindDuplicate Kind = "duplicate"
)

// Marker is the hidden first line of a comment.
type Marker struct {
	Kind Kind
	// Key distinguishes this write from others of its kind in the same thread or conversation.
	Key     string
	payload string
}

// Codec reads and writes the markers of one bot, and so recognises its comments.
type Codec struct {
	Name   string
	Filter *markdown.Filter
	// Language is that of the visible text. Nothing that is read back depends on it.
	Language locale.Language
	logins   []string
}

var (
	validName  = regexp.MustCompile(`^[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*$`)
	markerLine = regexp.MustCompile(`^v` + version + ` ([a-z]+) ([\w.-]+)(?: (\S*))? -->`)
)

// NewCodec returns the codec of the bot with that identity.
func NewCodec(identity reviewkit.Identity) (Codec, error) {
	name := strings.ToLower(cmp.Or(identity.Name, reviewkit.DefaultName))
	if len(name) > 39 || !validName.MatchString(name) {
		return Codec{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the name %q cannot be a handle: use up to 39 letters, digits and single hyphens", identity.Name)
	}
	return Codec{Name: name, Filter: markdown.NewFilter(name, identity.Secrets...), logins: identity.Logins}, nil
}

// In returns the codec that writes in a language, which is named as in the config.
func (c Codec) In(language string) Codec {
	c.Language = locale.Of(language)
	return c
}

// Is reports whether user is one of the bot's listed accounts.
func (c Codec) Is(user reviewkit.User) bool {
	return user.Login != "" && slices.ContainsFunc(c.logins, func(login string) bool { return strings.EqualFold(login, user.Login) })
}

// Owns reports whether both a comment's author and its marker say that it is
// the bot's. The marker may be of any version.
func (c Codec) Owns(comment reviewkit.Comment) bool {
	return (comment.Mine || c.Is(comment.Author)) && c.Marked(comment.Body)
}

// Marked reports whether body has a marker, other than in a quotation.
func (c Codec) Marked(body string) bool {
	if strings.HasPrefix(body, c.opening()) {
		return true
	}
	for line := range strings.Lines(body) {
		if strings.Contains(line, c.tag()) && !strings.HasPrefix(strings.TrimSpace(line), ">") {
			return true
		}
	}
	return false
}

func (c Codec) opening() string { return "<!-- " + c.Name + ":" }

// tag is the marker without state, which other tools also write and look for.
func (c Codec) tag() string { return "<!-- " + c.Name + "-comment -->" }

// Marker reads the marker of one of the bot's comments. It fails for anyone else's
// comment, and for another version. The marker must start the body, because text
// from a model or a person is never put there.
func (c Codec) Marker(comment reviewkit.Comment) (Marker, bool) {
	rest, marked := strings.CutPrefix(comment.Body, c.opening())
	if !marked || !c.Owns(comment) {
		return Marker{}, false
	}
	parts := markerLine.FindStringSubmatch(rest)
	if parts == nil {
		return Marker{}, false
	}
	return Marker{Kind: Kind(parts[1]), Key: parts[2], payload: parts[3]}, true
}

// Has reports whether comment is the bot's write with that kind and key.
func (c Codec) Has(comment reviewkit.Comment, want Marker) bool {
	marker, ok := c.Marker(comment)
	return ok && marker.Kind == want.Kind && marker.Key == want.Key
}

// Mark returns a comment's body: the marker, then the visible text.
func (c Codec) Mark(marker Marker, visible string) string {
	head := strings.TrimSpace("v" + version + " " + string(marker.Kind) + " " + marker.Key + " " + marker.payload)
	return c.opening() + head + " -->\n" + c.tag() + "\n" + visible
}

// Visible returns a marked comment's body without its markers.
func (c Codec) Visible(body string) string {
	if strings.HasPrefix(body, c.opening()) {
		_, body, _ = strings.Cut(body, "-->")
	}
	return strings.TrimSpace(strings.ReplaceAll(body, c.tag(), ""))
}

// payload is the state that a marker carries.
type payload interface {
	valid() bool
}

// newMarker encodes state so that nothing in it can end the marker, or ping anyone.
func newMarker(kind Kind, key string, state payload) Marker {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(state) // Payloads hold only strings and numbers.
	return Marker{Kind: kind, Key: key, payload: base64.StdEncoding.EncodeToString(bytes.TrimSpace(encoded.Bytes()))}
}

// decode fails on a payload that is damaged in any way.
func decode[T payload](marker Marker) (T, bool) {
	var state, none T
	data, err := base64.StdEncoding.DecodeString(marker.payload)
	if err != nil || json.Unmarshal(data, &state) != nil || !state.valid() {
		return none, false
	}
	return state, true
}
