package demo

import (
	"embed"
	"io/fs"
	"path"
)

// sample is the project that the demo reviews. It is written in shell, so that its
// tests need nothing that does not come with git.
//
//go:embed all:sample
var sample embed.FS

// A revision is a folder of sample. It holds the files that differ from those
// of the one before.
type revision string

const (
	onMain   revision = "1-main"
	opened   revision = "2-opened"
	pushed   revision = "3-pushed"
	wrongFix revision = "4-wrong-fix"
	fixed    revision = "5-fixed"
	// mirror is a second change to onMain.
	mirror revision = "6-mirror"
)

// files maps the revision's paths to their content.
func (r revision) files() (map[string]string, error) {
	folder, err := fs.Sub(sample, path.Join("sample", string(r)))
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[name] = string(content)
		return err
	})
}
