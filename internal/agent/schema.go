package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/reviewkit/reviewkit/llm"
)

// Enum lists the values of every property with a given name.
type Enum struct {
	Property string
	Values   []string
}

// NewTool returns a tool whose schema is that of its argument type.
func NewTool[T any](name, description string, run func(context.Context, T) (string, error)) llm.Tool {
	return llm.Tool{
		Name:        name,
		Description: description,
		Schema:      schemaFor[T](),
		Run: func(ctx context.Context, arguments string) (string, error) {
			var args T
			if err := decodeArguments(arguments, &args); err != nil {
				return "", err
			}
			return run(ctx, args)
		},
	}
}

// schemaFor panics on a type that has no schema, which is a fault in the
// program and not in its input.
func schemaFor[T any](enums ...Enum) json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(fmt.Sprintf("agent: deriving a schema: %v", err))
	}
	simplify(schema, enums)
	data, err := json.Marshal(schema)
	if err != nil {
		panic(fmt.Sprintf("agent: encoding a schema: %v", err))
	}
	return data
}

// simplify drops union types and additionalProperties, which some providers
// reject and all of them charge for.
func simplify(schema *jsonschema.Schema, enums []Enum) {
	schema.AdditionalProperties = nil
	if types := slices.DeleteFunc(schema.Types, func(t string) bool { return t == "null" }); len(types) == 1 {
		schema.Type, schema.Types = types[0], nil
	}
	if schema.Items != nil {
		simplify(schema.Items, enums)
	}
	for _, property := range schema.Properties {
		simplify(property, enums)
	}
	for _, enum := range enums {
		if property := schema.Properties[enum.Property]; property != nil {
			for _, value := range enum.Values {
				property.Enum = append(property.Enum, value)
			}
		}
	}
}
