package diffmap

import "github.com/reviewkit/reviewkit"

// Position places line n of one side of a file on both sides of its diff.
func Position(file reviewkit.FileDiff, side reviewkit.Side, n int) reviewkit.DiffPosition {
	// gained is how far the new side's numbers are ahead of the old side's.
	op, gained := reviewkit.LineContext, 0
walk:
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			switch at := number(line, side); {
			case at == n:
				op = line.Op
				break walk
			case at > n:
				break walk
			case line.Op == reviewkit.LineAdded:
				gained++
			case line.Op == reviewkit.LineDeleted:
				gained--
			}
		}
	}
	position := reviewkit.DiffPosition{Op: op, Old: n - gained, New: n}
	if side == reviewkit.SideLeft {
		position.Old, position.New = n, n+gained
	}
	if file.Status == reviewkit.FileAdded {
		position.Old = 0
	}
	if file.Status == reviewkit.FileDeleted {
		position.New = 0
	}
	return position
}
