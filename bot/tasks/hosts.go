package tasks

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// hostSeparator is in no host's name, no repository's and no delivery's ID.
const hostSeparator = "\t"

var hostName = regexp.MustCompile(`^[a-z0-9._-]{0,64}$`)

func checkHost(host string) error {
	if !hostName.MatchString(host) {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "%.80q cannot name a host: use up to 64 lower-case letters, digits, dots, hyphens and underscores", host)
	}
	return nil
}

// keys makes the stored keys that tell hosts apart. Those of the default host have no
// prefix, as in a database that has only ever served one.
type keys struct{ defaultHost string }

func (k keys) hostOr(host string) string { return cmp.Or(host, k.defaultHost) }

func (k keys) key(host, name string) string {
	if k.hostOr(host) == k.defaultHost {
		return name
	}
	return host + hostSeparator + name
}

func (k keys) splitKey(key string) (host, name string) {
	if host, name, found := strings.Cut(key, hostSeparator); found {
		return host, name
	}
	return k.defaultHost, key
}

// repoKey ignores the case of a repository's name, as code hosts do.
func (k keys) repoKey(host, repo string) string { return k.key(host, strings.ToLower(repo)) }

// serviceKey names the outage of a service that a job uses. All hosts share the models.
func (k keys) serviceKey(job bot.Job, service reviewkit.Service) string {
	if service == reviewkit.ServiceHost {
		return k.key(job.Host, string(service))
	}
	return string(service)
}

// conversationTasks returns those of a conversation's tasks that rest selects.
func (s session) conversationTasks(host string, at reviewkit.Conversation, rest string) ([]record, error) {
	return s.records(`WHERE repo_key = $1 AND number = $2 AND issue = $3 AND `+rest, s.repoKey(host, at.Repo), at.Number, at.Issue)
}

// maxCallsWhileDown leaves most workers of a lane to the hosts that answer.
const maxCallsWhileDown = 4

var errHostDown = &reviewkit.Error{Kind: reviewkit.ErrUnavailable, Service: reviewkit.ServiceHost, Message: "the code host is down, and other calls are trying it"}

// hostCalls bounds this instance's calls for a host that was down at the latest one.
type hostCalls struct {
	mu      sync.Mutex
	running map[string]int
	down    map[string]bool
}

// do makes a call for a host, or returns errHostDown.
func (h *hostCalls) do(host string, call func() error) error {
	h.mu.Lock()
	if h.down[host] && h.running[host] >= maxCallsWhileDown {
		h.mu.Unlock()
		return errHostDown
	}
	h.running[host]++
	h.mu.Unlock()

	err := call()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.running[host]--
	h.down[host] = hostIsDown(err) || kindOf(err) == kindTimeout
	return err
}

// hostIsDown leaves out a rate limit, since a host limits each installation apart.
func hostIsDown(err error) bool {
	service, down := reviewkit.ServiceOf(err)
	return down && service == reviewkit.ServiceHost && kindOf(err) != kindRateLimited
}
