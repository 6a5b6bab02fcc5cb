package diffmap_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
)

func TestPosition(t *testing.T) {
	type at = reviewkit.DiffPosition
	const left, right = reviewkit.SideLeft, reviewkit.SideRight
	file := reviewkit.FileDiff{Status: reviewkit.FileModified, Hunks: []reviewkit.Hunk{
		{Lines: []reviewkit.DiffLine{{Op: '-', Old: 1}, {Op: '+', New: 1}, {Op: '+', New: 2}, {Op: ' ', Old: 2, New: 3}}},
		{Lines: []reviewkit.DiffLine{{Op: ' ', Old: 20, New: 21}, {Op: '-', Old: 21}, {Op: '-', Old: 22}}},
	}}
	require.Equal(t, at{Op: '-', Old: 1, New: 1}, diffmap.Position(file, left, 1))
	require.Equal(t, at{Op: '+', Old: 2, New: 2}, diffmap.Position(file, right, 2))
	require.Equal(t, at{Op: ' ', Old: 2, New: 3}, diffmap.Position(file, left, 2))
	require.Equal(t, at{Op: ' ', Old: 9, New: 10}, diffmap.Position(file, right, 10))
	require.Equal(t, at{Op: '-', Old: 22, New: 22}, diffmap.Position(file, left, 22))

	added := reviewkit.FileDiff{Status: reviewkit.FileAdded, Hunks: diffmap.Rewrite("", "a\nb\n")}
	require.Equal(t, at{Op: '+', New: 2}, diffmap.Position(added, right, 2))
	deleted := reviewkit.FileDiff{Status: reviewkit.FileDeleted, Hunks: diffmap.Rewrite("a\nb\n", "")}
	require.Equal(t, at{Op: '-', Old: 2}, diffmap.Position(deleted, left, 2))
}
