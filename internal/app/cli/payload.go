package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

// maxPayloadBytes is GitHub's own limit.
const maxPayloadBytes = 25 << 20

// delivery is a webhook's activity, with the host that sent it.
type delivery struct {
	reviewkit.Activity
	host codeHost
	// page is the repository's address. It is empty for GitHub, whose payloads are
	// taken to be from the GitHub that is set up.
	page string
}

func (a *app) readDelivery(flags eventFlags) (d delivery, _ error) {
	event := strings.TrimSpace(cmp.Or(flags.event, a.env.Getenv("GITHUB_EVENT_NAME")))
	path := cmp.Or(flags.payload, a.env.Getenv("GITHUB_EVENT_PATH"))
	if event == "" || path == "" {
		return d, errors.New("an event is needed: give --event and --payload, or set GITHUB_EVENT_NAME and GITHUB_EVENT_PATH")
	}
	payload, err := readPayload(path)
	if err != nil {
		return d, fmt.Errorf("%w: give --payload a file with a webhook's JSON", err)
	}
	var fields payloadFields
	_ = json.Unmarshal(payload, &fields) // The host's own reader says what is wrong.
	switch {
	case fields.ObjectKind != "":
		d.host, d.page = a.codeHost(hosts.GitLab), fields.Project.Page
	case fields.Repository.OriginalURL != nil:
		d.host, d.page, event = a.codeHost(hosts.Gitea), fields.Repository.Page, fields.giteaEventType(event)
	default:
		d.host = a.codeHost(hosts.GitHub)
	}
	if d.Activity, err = d.host.ParseWebhook(event, payload); err != nil {
		return d, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func readPayload(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	payload, err := io.ReadAll(io.LimitReader(file, maxPayloadBytes+1))
	if len(payload) > maxPayloadBytes {
		err = fmt.Errorf("%s is over 25 MB", path)
	}
	return payload, cmp.Or(err, file.Close())
}

// payloadFields tell which kind of host sent a payload, since a file has no headers.
type payloadFields struct {
	// ObjectKind is GitLab's alone.
	ObjectKind string `json:"object_kind"`
	Project    struct {
		Page string `json:"web_url"`
	}
	Repository struct {
		Page string `json:"html_url"`
		// OriginalURL is Gitea's alone, and is sent even if it is empty.
		OriginalURL *string `json:"original_url"`
	}
	Action string
	Review struct{ Type string }
}

// giteaEventType turns the name of a workflow's trigger, which is GitHub's, into the
// finer one of Gitea's webhooks. One of those stays as it is.
func (p payloadFields) giteaEventType(event string) string {
	switch {
	case !strings.HasPrefix(event, "pull_request"):
		return event
	case p.Review.Type != "":
		return p.Review.Type
	case p.Action == "created":
		return "pull_request_comment"
	case p.Action == "synchronized":
		return "pull_request_sync"
	case strings.HasPrefix(p.Action, "label_"):
		return "pull_request_label"
	}
	return strings.TrimSuffix(event, "_target")
}

// checkSender refuses a payload from another server than the one that is set up,
// which may have a repository of the same name.
func (a *app) checkSender(d delivery) error {
	_, fromHost := d.host.path(d.page)
	// A runner may know its server by another name than the one on its pages.
	_, runsOnHost := d.host.path(a.variable("GITHUB_SERVER_URL") + "/")
	if d.host.isGitHub() || fromHost || runsOnHost {
		return nil
	}
	return reviewkit.Errorf(reviewkit.ErrInvalid, "the payload is from %q, a %s server that is not set up: set %s and %s",
		hostkit.QuoteAddress(d.page), d.host.Traits.Name, d.host.URLVariable, d.host.TokenVariable)
}
