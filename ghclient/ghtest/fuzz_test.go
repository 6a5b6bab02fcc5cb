package ghtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzParseDiff(f *testing.F) {
	f.Add(":100644 100644 a b M\x00a.txt\x00\x00diff --git a/a.txt b/a.txt\n@@ -1,2 +1,2 @@\n-old\n+new\n same\n")
	f.Add(":100644 120000 a b T\x00a\x00:100644 100644 a b R90\x00b\x00c\x00\x00diff --git a/a b/a\n@@ -1 +0,0 @@\n-x\n")
	f.Fuzz(func(t *testing.T, out string) {
		for _, file := range parseDiff(out).files {
			for position, line := range file.lines {
				assert.LessOrEqual(t, line.hunk, position)
			}
		}
	})
}

func FuzzParsePush(f *testing.F) {
	f.Add([]byte(packet(zeroSHA+" "+emptyTree+" refs/heads/main\x00 side-band-64k") + flushPacket + "PACK"))
	f.Fuzz(func(t *testing.T, input []byte) {
		push := parsePush(input)
		for _, update := range push.updates {
			assert.Contains(t, string(input), update.from+" "+update.to+" "+update.ref)
			assert.Contains(t, string(push.rejection("no")), "ng "+update.ref+" no\n")
		}
	})
}
