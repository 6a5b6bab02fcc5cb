package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/readable"
)

// Hashes tie a suggestion to what the review checked. They show a change, not a
// forgery, since anyone can compute them.
type Hashes struct {
	// File is the SHA-256 of the reviewed file, as git stores it.
	File string `json:"file"`
	// Edit is that of the finding's path, lines and suggestion.
	Edit string `json:"edit"`
}

// Hash returns the hashes of the findings that have a suggestion, by their IDs.
func Hash(ctx context.Context, workspace reviewkit.Workspace, revision string, findings []reviewkit.Finding) (map[string]Hashes, error) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f reviewkit.Finding) bool { return f.Suggestion == "" })
	hashes := map[string]Hashes{}
	for _, group := range byPath(findings) {
		req := reviewkit.ReadRequest{Revision: revision, Paths: []string{group[0].Path}, MaxBytes: readable.MaxFileBytes}
		files, err := workspace.Read(ctx, req)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 || files[0].Truncated() {
			continue
		}
		file := digest(string(files[0].Content))
		for _, f := range group {
			hashes[f.ID] = Hashes{File: file, Edit: editDigest(f)}
		}
	}
	return hashes, nil
}

func editDigest(f reviewkit.Finding) string {
	return digest(fmt.Sprintf("%s\x00%d\x00%d\x00%s", f.Path, f.StartLine, f.Line, f.Suggestion))
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// byPath groups findings by their files, and keeps their order.
func byPath(findings []reviewkit.Finding) (groups [][]reviewkit.Finding) {
	index := map[string]int{}
	for _, f := range findings {
		if _, seen := index[f.Path]; !seen {
			index[f.Path], groups = len(groups), append(groups, nil)
		}
		groups[index[f.Path]] = append(groups[index[f.Path]], f)
	}
	return groups
}
