package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestURLsLoseTheirCredentials(t *testing.T) {
	for value, want := range map[string]string{
		"https://a.test/simple/":                      "https://a.test/simple/",
		"u:p@proxy.test:3128":                         "proxy.test:3128",
		"https://u:p@a.test|https://t@b.test,direct":  "https://a.test|https://b.test,direct",
		"https://a.test/x?token=t https://u:p@b.test": "https://a.test/x https://b.test",
		"https://u:p@ss@a.test":                       "https://a.test",
		"https://u:12/ss@a.test":                      "",
		"https://u:pa,ss@a.test":                      "",
	} {
		assert.Equal(t, want, withoutCredentials(value), value)
	}
}

func FuzzWithoutCredentials(f *testing.F) {
	f.Add("https://u:p@a.test/x?t=1,direct")
	f.Fuzz(func(t *testing.T, value string) {
		assert.NotRegexp(t, "[@?#]", withoutCredentials(value))
	})
}
