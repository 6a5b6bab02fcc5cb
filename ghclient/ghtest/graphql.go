package ghtest

import (
	_ "embed" // for the schema
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

const maxNodes = 500_000

//go:embed schema.graphql
var schemaText string

var schema = sync.OnceValue(func() *ast.Schema {
	return gqlparser.MustLoadSchema(&ast.Source{Name: "schema.graphql", Input: schemaText})
})

type graphRequest struct {
	Query         string
	OperationName string
	Variables     map[string]any
}

type graphError struct {
	Type      string              `json:"type,omitempty"`
	Path      ast.Path            `json:"path,omitempty"`
	Locations []gqlerror.Location `json:"locations,omitempty"`
	Message   string              `json:"message"`
}

func (e *graphError) Error() string { return e.Message }

func asGraphError(err error) *graphError {
	if e, ok := errors.AsType[*graphError](err); ok {
		return e
	}
	e := asRefusal(err)
	kind := map[int]string{
		http.StatusForbidden: "FORBIDDEN", http.StatusNotFound: "NOT_FOUND", http.StatusUnprocessableEntity: "UNPROCESSABLE",
	}[e.status]
	return &graphError{Type: kind, Message: e.Error()}
}

func writeGraphErrors(w http.ResponseWriter, errs ...*graphError) {
	writeJSON(w, http.StatusOK, object{"errors": errs})
}

func isMutation(body []byte) bool {
	var request graphRequest
	if json.Unmarshal(body, &request) != nil {
		return false
	}
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil {
		return false
	}
	operation := document.Operations.ForName(request.OperationName)
	return operation != nil && operation.Operation == ast.Mutation
}

func (c *call) serveGraphQL() {
	var request graphRequest
	switch {
	case c.viewer.account == nil || c.viewer.jwt:
		refuse(http.StatusUnauthorized, "This endpoint requires you to be authenticated.").write(c.w)
		return
	case c.request.Method != http.MethodPost:
		notFound().write(c.w)
		return
	case json.Unmarshal(c.body, &request) != nil:
		refuse(http.StatusBadRequest, "Problems parsing JSON").write(c.w)
		return
	}
	x := &execution{call: c, quota: c.budget("graphql")}
	operation, errs := x.prepare(request)
	if x.quota.remaining() == 0 {
		errs = []*graphError{{Type: "RATE_LIMITED", Message: primaryLimit().message}}
	}
	if errs == nil {
		x.quota.used += x.cost()
	}
	x.quota.setHeaders(c.w.Header())
	if errs != nil {
		writeGraphErrors(c.w, errs...)
		return
	}
	root := x.queryRoot()
	if operation.Operation == ast.Mutation {
		root = x.mutationRoot()
	}
	result := object{"data": x.selectFields(root, operation.SelectionSet, nil)}
	if x.errors != nil {
		result["errors"] = x.errors
	}
	writeJSON(c.w, http.StatusOK, result)
}

// An execution is one GraphQL operation being answered.
type execution struct {
	*call
	quota     *budget
	variables map[string]any
	// nodeCount and pageCount are the most that the operation could return.
	nodeCount, pageCount int
	errors               []*graphError
}

func (x *execution) cost() int { return max((x.pageCount+50)/100, 1) }

// prepare checks all that can be checked before anything runs.
func (x *execution) prepare(request graphRequest) (*ast.OperationDefinition, []*graphError) {
	document, faults := gqlparser.LoadQueryWithRules(schema(), request.Query, nil)
	if faults != nil {
		return nil, each(faults, func(e *gqlerror.Error) *graphError { return &graphError{Message: e.Message, Locations: e.Locations} })
	}
	operation := document.Operations.ForName(request.OperationName)
	if operation == nil {
		return nil, []*graphError{{Message: fmt.Sprintf("No operation named %q", request.OperationName)}}
	}
	var err error
	if x.variables, err = validator.VariableValues(schema(), operation, request.Variables); err == nil {
		err = x.measure(operation.SelectionSet, 1)
	}
	if err != nil {
		if _, typed := errors.AsType[*graphError](err); !typed {
			err = &graphError{Message: err.Error()}
		}
		return nil, []*graphError{asGraphError(err)}
	}
	return operation, nil
}

// measure applies GitHub's limits to each connection, and to their product.
func (x *execution) measure(selections ast.SelectionSet, parents int) error {
	for _, field := range x.collect(selections, "") {
		size := 1
		if field.Definition.Arguments.ForName("first") != nil {
			var err error
			if size, err = x.connectionSize(field); err != nil {
				return err
			}
			x.pageCount += parents
			if x.nodeCount += parents * size; x.nodeCount > maxNodes {
				return &graphError{Type: "MAX_NODE_LIMIT_EXCEEDED", Message: "This query requests more possible nodes than the maximum limit of 500,000."}
			}
		}
		if err := x.measure(field.SelectionSet, parents*size); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) connectionSize(field *ast.Field) (int, error) {
	args, err := x.arguments(field)
	if err != nil {
		return 0, err
	}
	size := 0
	set(&size, args.First)
	set(&size, args.Last)
	refuse := func(kind, format string) (int, error) {
		return 0, &graphError{Type: kind, Message: fmt.Sprintf(format, field.Name)}
	}
	switch {
	case args.First != nil && args.Last != nil:
		return refuse("", "Passing both `first` and `last` to paginate the `%s` connection is not supported.")
	case args.First == nil && args.Last == nil:
		if slices.ContainsFunc(x.collect(field.SelectionSet, ""), func(f *ast.Field) bool { return f.Name != "totalCount" }) {
			return refuse("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value to properly paginate the `%s` connection.")
		}
	case size < 1 || size > maxPageSize:
		return refuse("EXCESSIVE_PAGINATION", "The `%s` connection takes a `first` or `last` between 1 and the limit of 100 records.")
	}
	return size, nil
}
