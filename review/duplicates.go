package review

import (
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/words"
)

// The share of their words that two findings on the same lines must have in
// common; internal/dev/costbench/README.md says how the first was chosen.
// Reviewers who disagree on the kind must agree on much more.
const (
	sameKindOverlap  = 0.2
	otherKindOverlap = 0.85
)

// maxPerKey keeps merging linear. On a line with more distinct findings than
// this, a rewording is found by a rare word of its title, or left to the verifier.
const maxPerKey = 32

// A wordedFinding is a finding with its words, which are split only once.
type wordedFinding struct {
	reviewkit.Finding
	title, code vocabulary
	// titleProse and prose, which adds the body, leave out the words of the code:
	// any two findings on a line name those, so they show nothing.
	titleProse, prose words.Set
}

type vocabulary struct{ stems, names words.Set }

func vocabularyOf(s string) vocabulary { return vocabulary{words.Of(s), words.Names(s)} }

// distinctFindings holds findings of different faults, indexed by line and by word.
type distinctFindings struct {
	all []wordedFinding
	// latest holds positions in all.
	latest map[findingKey][]int
	// code keeps a long line that many findings quote from being split for each.
	code map[string]vocabulary
}

// A findingKey is a line of a file, a word that a title in it has, or a line with
// the whole text of a finding.
type findingKey struct {
	path, text string
	line       int
}

// add keeps a finding, or merges it into the first that describes the same fault.
func (d *distinctFindings) add(finding reviewkit.Finding) {
	worded := d.split(finding)
	keys := worded.keys()
	var candidates []int
	for _, key := range keys {
		candidates = append(candidates, d.latest[key]...)
	}
	slices.Sort(candidates)
	for _, i := range slices.Compact(candidates) {
		if sameFault(&d.all[i], &worded) {
			mergeInto(&d.all[i].Finding, finding)
			return
		}
	}
	for _, key := range keys {
		earlier := d.latest[key]
		d.latest[key] = append(earlier[max(len(earlier)+1-maxPerKey, 0):], len(d.all))
	}
	d.all = append(d.all, worded)
}

func (d *distinctFindings) split(f reviewkit.Finding) wordedFinding {
	code, known := d.code[f.Code]
	if !known {
		code = vocabularyOf(f.Code)
		d.code[f.Code] = code
	}
	title := vocabularyOf(f.Title)
	return wordedFinding{
		Finding: f, title: title, code: code,
		titleProse: title.stems.Without(code.stems), prose: words.Of(f.Title + " " + f.Body).Without(code.stems),
	}
}

func (f *wordedFinding) keys() []findingKey {
	keys := []findingKey{{path: f.Path, line: f.Line, text: f.Title + "\n" + f.Body}}
	for span := diffmap.SpanOf(f.Finding); span.Start <= span.End; span.Start++ {
		keys = append(keys, findingKey{path: f.Path, line: span.Start})
	}
	for word := range f.titleProse {
		keys = append(keys, findingKey{path: f.Path, text: word})
	}
	return keys
}

func sameFault(a, b *wordedFinding) bool {
	if !diffmap.SpanOf(a.Finding).Overlaps(diffmap.SpanOf(b.Finding)) || !isPlaced(a.Finding) && a.Code != b.Code {
		return false
	}
	if a.Title == b.Title && a.Body == b.Body {
		return true
	}
	if tool := lintTool(a.Finding); tool != "" && tool == lintTool(b.Finding) {
		return false
	}
	// Titles that mention different names in the code are about different things.
	if mentionDifferentNames(a.title.stems, b.title.stems, a.code.stems, b.code.stems) ||
		mentionDifferentNames(a.title.names, b.title.names, a.code.names, b.code.names) {
		return false
	}
	overlap := func(ofA, ofB words.Set) float64 {
		if a.Code != b.Code {
			ofA, ofB = ofA.Without(b.code.stems), ofB.Without(a.code.stems)
		}
		return ofA.Overlap(ofB)
	}
	need := sameKindOverlap
	if a.Kind != "" && b.Kind != "" && a.Kind != b.Kind {
		need = otherKindOverlap
	}
	return overlap(a.titleProse, b.titleProse) > 0 && overlap(a.prose, b.prose) >= need
}

// mentionDifferentNames reports whether each title has a word of either code that the other lacks.
func mentionDifferentNames(titleA, titleB, codeA, codeB words.Set) bool {
	hasOwn := func(title, other words.Set) bool {
		for word := range title {
			if (codeA.Has(word) || codeB.Has(word)) && !other.Has(word) {
				return true
			}
		}
		return false
	}
	return hasOwn(titleA, titleB) && hasOwn(titleB, titleA)
}
