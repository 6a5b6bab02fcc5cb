package workspace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reviewkit/reviewkit"
)

// Causes of a failed fetch that a caller acts on.
var (
	errRefused    = errors.New("credentials refused")
	errNotOffered = errors.New("ref or object not offered")
)

// A hostFault is a known way for a fetch or a push to fail.
type hostFault struct {
	sign        *regexp.Regexp
	kind, cause error
	// advice follows the URL.
	advice string
}

const (
	httpStatus   = `(returned error:|HTTP) `
	noRepository = `repository '.*' not found|not appear to be a git repository|is this a git repository|` + httpStatus + `404`
)

// hostFaults are tried in order. The last matches anything.
var hostFaults = []hostFault{
	{
		regexp.MustCompile(`couldn't find remote ref|not our ref|request for unadvertised object`),
		reviewkit.ErrNotFound, errNotOffered, "does not offer what was asked for: look up the revision again",
	},
	{
		regexp.MustCompile(`could not read Username|Authentication failed|` + httpStatus + `401`),
		reviewkit.ErrUnauthorized, errRefused, "needs valid credentials: check that the token is set and has not expired",
	},
	{
		regexp.MustCompile(httpStatus + `403`),
		reviewkit.ErrForbidden, errRefused, "refused access: give the token permission to read the repository's contents",
	},
	{
		regexp.MustCompile(noRepository),
		reviewkit.ErrNotFound, nil, "is not a repository: check its name, and that the token can see it",
	},
	{
		regexp.MustCompile(httpStatus + `30\d`),
		reviewkit.ErrInvalid, nil, "has moved: use the repository's new URL",
	},
	{
		regexp.MustCompile(httpStatus + `429`),
		reviewkit.ErrRateLimited, nil, "is limiting requests: try again later",
	},
	{
		regexp.MustCompile(`mismatched (algorithms|object format)`),
		reviewkit.ErrInvalid, nil, "uses another hash: check the commits' SHAs",
	},
	{
		regexp.MustCompile(`Operation too slow`),
		reviewkit.ErrUnavailable, nil, "stalled: try again, or raise git's http.lowSpeedTime",
	},
	{
		regexp.MustCompile(`SSL certificate|certificate verif`),
		reviewkit.ErrUnavailable, nil, "has a certificate that is not trusted: name your CA's file in GIT_SSL_CAINFO",
	},
	{
		regexp.MustCompile(`No space left|quota exceeded`),
		reviewkit.ErrUnavailable, nil, "does not fit on the disk: free some space, or lower the cache's size",
	},
	{
		regexp.MustCompile(``),
		reviewkit.ErrUnavailable, nil, "could not be fetched: check the network and any proxy, then try again",
	},
}

// pushFaults are those of a push, and of the look at its branch.
var pushFaults = slices.Concat([]hostFault{
	{
		regexp.MustCompile(`\[remote rejected\] .* \((cannot lock ref|failed to (lock|update ref)|unpacker error|Internal Server Error|failure\))`),
		reviewkit.ErrUnavailable, nil, "could not store the push: try again",
	},
	{
		regexp.MustCompile(`\[rejected\]`),
		reviewkit.ErrConflict, nil, "has other commits on the branch: start again from its new head",
	},
	{
		regexp.MustCompile(`\[remote rejected\]`),
		reviewkit.ErrForbidden, nil, "refused the push: meet its rule, or apply the patch by hand",
	},
	{
		regexp.MustCompile(httpStatus + `403`),
		reviewkit.ErrForbidden, errRefused, "refused the push: give the token permission to write the repository's contents",
	},
	{
		regexp.MustCompile(noRepository),
		reviewkit.ErrForbidden, nil, "is gone, or hidden from the token: check its name, and that the token can see it",
	},
}, hostFaults[:len(hostFaults)-1], []hostFault{{
	regexp.MustCompile(``),
	reviewkit.ErrUnavailable, nil, "could not be pushed to: check the network and any proxy, then try again",
}})

// explain gives a failed contact its kind and cure. Local, if set, may blame the
// receiving repository.
func (h *host) explain(faults []hostFault, stderr string, err error, secrets []string, local func(string, error) error) error {
	// What the host says is for people: it may hold any words, and even our token.
	var gitsOwn strings.Builder
	for line := range strings.Lines(stderr) {
		if !strings.HasPrefix(line, "remote: ") {
			gitsOwn.WriteString(line)
		}
	}
	for _, secret := range secrets {
		stderr = strings.ReplaceAll(stderr, secret, "***")
	}
	detail := strings.Join(strings.FieldsFunc(reason(stderr, errors.New("git gave no reason")), unicode.IsControl), " ")
	for _, fault := range faults {
		if fault.sign.MatchString(gitsOwn.String()) {
			err = &reviewkit.Error{Kind: fault.kind, Message: fmt.Sprintf("%s %s (%.400s)", h.url, fault.advice, detail), Err: fault.cause}
			break
		}
	}
	if local != nil && errors.Is(err, reviewkit.ErrUnavailable) {
		return local(gitsOwn.String(), err)
	}
	return err
}
