package resolution_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestFixThatIsUndoneBetweenReviewsIsFoundAgain(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky})
	p.check(says(resolution.StatusFixed, guard))
	p.push(files{"a.go": risky})
	p.review(risky)

	assert.False(t, p.threads()[0].Resolved)
	assert.Contains(t, p.summary(), "1 open finding")
}

func TestCheckReplyLiftsAnObjectionWithoutAPush(t *testing.T) {
	for name, answered := range map[string]bool{"passed over by a whole check": false, "answered in its thread": true} {
		t.Run(name, func(t *testing.T) {
			p := reviewed(t, nil, files{"a.go": risky + "other()\n"}, risky, "other()")
			p.push(files{"a.go": guard + risky + "other()\n"})
			objection := p.reply("alice", "This is not fixed.")
			if !answered {
				objection = ""
			}
			p.ask(objection, says(resolution.StatusNotFixed, ""))
			p.ask(p.reply("alice", "check"), says(resolution.StatusFixed, guard))

			assert.True(t, p.threads()[0].Resolved)
		})
	}
}

func TestObjectionWithAnAgreeableWordHolds(t *testing.T) {
	for _, objection := range []string{
		"The fix is incomplete, check the nil case.", "Partially fixed.", "Are you sure that this is fixed?", "The guard you added crashes on nil",
	} {
		p := reviewed(t, nil, files{"a.go": risky}, risky)
		p.push(files{"a.go": guard + risky})
		p.reply("alice", objection)
		p.check(says(resolution.StatusFixed, guard))

		assert.False(t, p.threads()[0].Resolved, objection)
	}
}

func TestReopenedThreadIsNotToldThatItIsBack(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky})
	p.check(says(resolution.StatusFixed, guard))
	require.NoError(t, p.store.As("alice").Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: p.pr.Conversation, ThreadID: p.threads()[0].ID, Reopen: true}))
	p.push(files{"a.go": guard + risky + "log()\n"})
	p.review(risky)
	p.push(files{"a.go": guard + risky + "log()\nflush()\n"})
	p.check(says(resolution.StatusFixed, "flush()"))

	assert.Len(t, p.replies(), 1)
	assert.False(t, p.threads()[0].Resolved)
}
