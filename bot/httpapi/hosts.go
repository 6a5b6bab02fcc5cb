package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// Host is one of the code hosts that a handler serves. Key, ReadWebhook and
// WebhookSecret are required.
type Host struct {
	// Key is the Host of its activities and tasks, and its name in the API, such as "gitea".
	Key string
	// Traits give the page the host's name and words.
	Traits reviewkit.Traits
	// NestedNames allows a repository's name of more than two parts.
	NestedNames bool

	// The rest are those of [Options], for this host alone.
	ReadWebhook     func(r *http.Request, secret string) (reviewkit.Delivery, error)
	WebhookSecret   string
	FindRepo        func(ctx context.Context, id int64) (string, error)
	FindPullRequest func(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error)
	Stats           func(ctx context.Context, req reviewkit.HistoryRequest) (bot.Stats, error)
	AllowRepo       func(repo string) bool
}

var hostKey = regexp.MustCompile(`^[a-z0-9._-]{1,64}$`)

// checkedHosts returns Hosts, or else the one host with no key that the other fields describe.
func (o Options) checkedHosts() ([]Host, error) {
	if len(o.Hosts) == 0 {
		host := Host{
			NestedNames: true, ReadWebhook: o.ReadWebhook, WebhookSecret: o.WebhookSecret,
			FindRepo: o.FindRepo, FindPullRequest: o.FindPullRequest, Stats: o.Stats, AllowRepo: o.AllowRepo,
		}
		return []Host{host}, host.check("Options")
	}
	switch {
	case len(o.Hosts) > 1 && o.SenderOf == nil:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: Options.SenderOf is required for several hosts")
	case o.ReadWebhook != nil || o.WebhookSecret != "" || o.FindRepo != nil || o.FindPullRequest != nil || o.Stats != nil || o.AllowRepo != nil:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: Options has Hosts, and also a field that each Host has: set it on the hosts")
	}
	seen := map[string]bool{}
	for _, host := range o.Hosts {
		if !hostKey.MatchString(host.Key) || seen[host.Key] {
			return nil, reviewkit.Errorf(reviewkit.ErrInvalid, `httpapi: Host.Key is %q: give each host its own, in lower case, such as "gitea"`, host.Key)
		}
		seen[host.Key] = true
		if err := host.check("the " + host.Key + " Host"); err != nil {
			return nil, err
		}
	}
	return slices.Clone(o.Hosts), nil
}

func (h Host) check(name string) error {
	switch {
	case h.ReadWebhook == nil:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: %s.ReadWebhook is required", name)
	case h.WebhookSecret == "":
		return reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: %s.WebhookSecret is empty, so anyone could send events: set it to the webhook's secret", name)
	}
	return nil
}

func (o Options) findHost(key string) (Host, bool) {
	for _, host := range o.Hosts {
		if host.Key == key {
			return host, true
		}
	}
	return Host{}, false
}

// hostFor returns the host that a request names, or means by naming none.
func (o Options) hostFor(key string) (Host, error) {
	if key == "" && len(o.Hosts) == 1 {
		return o.Hosts[0], nil
	}
	if host, found := o.findHost(cmp.Or(key, o.DefaultHost)); found {
		return host, nil
	}
	var keys []string
	for _, host := range o.Hosts {
		keys = append(keys, host.Key)
	}
	if keys[0] == "" {
		return Host{}, badField("host", "cannot be used on this server: leave it out")
	}
	return Host{}, badField("host", "must be one that this server is set up for: "+strings.Join(keys, ", "))
}

// readHostFilter returns the key of the host that a list is limited to, if any. It
// need not be set up, since its tasks and lessons stay.
func (o Options) readHostFilter(r *http.Request) (string, error) {
	key := r.URL.Query().Get("host")
	if hostKey.MatchString(key) || key == "" && r.URL.Query().Get("repo") == "" {
		return key, nil
	}
	host, err := o.hostFor(key)
	return host.Key, err
}

// checkRepo refuses a repository that the host cannot have, or that is not allowed.
func (h Host) checkRepo(repo string) error {
	switch {
	case !isRepoName(repo) || !h.NestedNames && strings.Count(repo, "/") > 1:
		return badField("repo", wantRepoName)
	case h.AllowRepo != nil && !h.AllowRepo(repo):
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the repository %s is not allowed on this server: ask its operator to add it", repo)
	}
	return nil
}

type hostReply struct {
	Host            string `json:"host"`
	Name            string `json:"name"`
	PullRequestNoun string `json:"pullRequestNoun"`
	PullRequestSign string `json:"pullRequestSign"`
}

type hostsReply struct {
	Hosts []hostReply `json:"hosts"`
}

func (s *server) getHosts(w http.ResponseWriter, _ *http.Request) {
	reply, usual := hostsReply{[]hostReply{}}, reviewkit.TraitsOf(nil)
	for _, host := range s.opts.Hosts {
		if traits := host.Traits; host.Key != "" {
			reply.Hosts = append(reply.Hosts, hostReply{
				host.Key, cmp.Or(traits.Name, host.Key), cmp.Or(traits.PullRequestNoun, usual.PullRequestNoun), cmp.Or(traits.PullRequestSign, usual.PullRequestSign),
			})
		}
	}
	s.reply(w, http.StatusOK, reply)
}
