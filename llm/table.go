package llm

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// tableJSON is an extract of LiteLLM's table of models, under the licence in
// table.LICENSE. It states its source and date. internal/dev/modeltable refreshes it.
//
//go:embed table.json
var tableJSON []byte

var table = sync.OnceValue(func() map[string]Info {
	var file struct{ Models map[string]Info }
	if err := json.Unmarshal(tableJSON, &file); err != nil {
		panic("llm: table.json: " + err.Error())
	}
	return file.Models
})

var (
	// bedrockName is as in us.anthropic.claude-haiku-4-5-20251001-v1:0.
	bedrockName = regexp.MustCompile(`^(?:([a-z-]+)\.)?anthropic\.(.+?)(?:-v\d+(?::\d+)?)?$`)
	// snapshot is the date that a name may end in, or Vertex's version.
	snapshot = regexp.MustCompile(`(?:-\d{8}|-\d{4}-\d\d-\d\d|@\w+)$`)
)

// Lookup returns what the built-in table says of a model, named as
// provider/model. The table has the models of Anthropic, OpenAI and Google, at
// their list prices. It finds them under the names that clouds and gateways use too.
//
// For any other model it returns the zero Info. That includes all of Ollama's,
// whose limits are the server's settings.
func Lookup(name string) Info {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, "ollama/") {
		return Info{}
	}
	model, surcharge := name[strings.LastIndex(name, "/")+1:], 1.0
	if parts := bedrockName.FindStringSubmatch(model); parts != nil {
		model, surcharge = parts[2], bedrockSurcharge(parts[1])
	}
	if strings.HasPrefix(model, "claude-") {
		model = strings.ReplaceAll(model, ".", "-") // OpenRouter writes claude-sonnet-5.5.
	}
	info, ok := table()[model]
	if !ok {
		info, ok = table()[snapshot.ReplaceAllString(model, "")]
	}
	info.Known, info.Efforts, info.Price = ok, slices.Clone(info.Efforts), info.Price.times(surcharge)
	return info
}

// bedrockSurcharge is what it costs to keep requests within a region.
func bedrockSurcharge(region string) float64 {
	switch region {
	case "global":
		return 1
	case "us-gov":
		return 1.2
	}
	return 1.1
}
