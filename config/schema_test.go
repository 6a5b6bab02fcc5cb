package config_test

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/config"
)

func schema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	data, err := config.Schema()
	require.NoError(t, err)
	var parsed jsonschema.Schema
	require.NoError(t, json.Unmarshal(data, &parsed))
	return &parsed
}

func eachProperty(s *jsonschema.Schema, visit func(name string, property *jsonschema.Schema)) {
	if s.Items != nil {
		eachProperty(s.Items, visit)
	}
	for name, property := range s.Properties {
		visit(name, property)
		eachProperty(property, visit)
	}
}

func manual(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("../docs/config.md")
	require.NoError(t, err)
	return string(data)
}

func TestSchemaAgreesWithLoading(t *testing.T) {
	resolved, err := schema(t).Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	shown, err := json.Marshal(mustLoad(t, everyKey))
	require.NoError(t, err)

	for text, valid := range map[string]bool{
		`{}`: true, everyKey: true, string(shown): true,
		`{"resolve": {"setup": ["a", "b"]}}`:   true,
		`{"ignroe": []}`:                       false,
		`{"version": 2}`:                       false,
		`{"effort": "quick"}`:                  false,
		`{"reviewers": [{}]}`:                  false,
		`{"reviewers": [{"name": ""}]}`:        false,
		`{"verifier": {"temperature": 3}}`:     false,
		`{"context": {"maxFileSizeKb": 0}}`:    false,
		`{"context": {"maxFileSizeKb": 1001}}`: false,
		`{"limits": {"timeout": "soon"}}`:      false,
	} {
		var instance any
		require.NoError(t, json.Unmarshal([]byte(text), &instance))
		assert.Equal(t, valid, resolved.Validate(instance) == nil, "schema: %s", text)
		_, err := loadCommit(t, files{config.Path: text})
		assert.Equal(t, valid, err == nil, "loading: %s", text)
	}
}

func TestSchemaGivesDefaults(t *testing.T) {
	limits := schema(t).Properties["limits"].Properties
	assert.JSONEq(t, `"30m"`, string(limits["timeout"].Default))
	assert.JSONEq(t, `16`, string(limits["maxConcurrent"].Default))
}

func TestEveryKeyIsDescribedInTheSchemaAndTheManual(t *testing.T) {
	text := manual(t)
	eachProperty(schema(t), func(name string, property *jsonschema.Schema) {
		assert.NotEmpty(t, property.Description, name)
		assert.True(t, regexp.MustCompile("[`.]"+regexp.QuoteMeta(name)+"[`.]").MatchString(text), "the manual lacks %s", name)
	})
}
