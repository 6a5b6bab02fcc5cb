package compat_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

var record = flag.String("record", "", "write today's formats to testdata/`NAME`, such as v2, which must not exist")

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("needs -record")
	}
	require.Regexp(t, `^v\d[\d.]*$`, *record)
	final := filepath.Join("testdata", *record)
	require.NoDirExists(t, final, "a record is never rewritten: choose a new name")

	first, second, into := play(t), playSequel(t), release(t.TempDir())
	into.writeStory(t, first)
	into.writeJSON(t, "tasks.json", contentsOf(openServer(t, first.database)))
	into.sequel().writeStory(t, second)
	into.sequel().writeJSON(t, "tasks.json", contentsOf(second.openTwoHosts(second.database)))

	require.NoError(t, os.CopyFS(into.path("settings"), os.DirFS(todaysSettings)))
	into.write(t, "surface.txt", []byte(strings.Join(surface(t), "\n")+"\n"))
	require.NoError(t, os.CopyFS(final, os.DirFS(string(into))))
}

func (r release) writeStory(t *testing.T, s *story) {
	t.Helper()
	for name, output := range s.outputs {
		r.writeJSON(t, "output/"+name+".json", json.RawMessage(bytes.ReplaceAll(output, []byte(s.env["REVIEWKIT_CACHE_DIR"]), []byte("cache"))))
	}
	for name, job := range s.jobs {
		r.writeJSON(t, "jobs/"+name+".json", job)
	}
	r.writeJSON(t, "conversation.json", conversationOf(s.pull))
	clone := gittest.New(t, "--bare")
	clone.Git("fetch", "--quiet", s.repo.CloneURL(""), "refs/heads/*:refs/heads/*")
	r.write(t, "repository.export", []byte(clone.Git("fast-export", "--all")+"\n"))

	database, err := os.ReadFile(s.database)
	require.NoError(t, err)
	r.write(t, "tasks.sqlite.gz", zipped(t, database))
}

// A release is the folder of its record.
type release string

// eachRelease tests every record, or under -short only the first.
func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	folders, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	if testing.Short() {
		folders = folders[:1]
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			test(t, release(folder))
		})
	}
}

// eachSequel tests the sequel of every record but the first, which has none.
func eachSequel(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	eachRelease(t, func(t *testing.T, r release) {
		if filepath.Base(string(r)) == "v1" {
			t.Skip("the first record has no sequel")
		}
		test(t, r.sequel())
	})
}

func (r release) sequel() release { return release(r.path("sequel")) }

// database returns the path of a copy of the stored one.
func (r release) database(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tasks.db")
	require.NoError(t, os.WriteFile(path, unzipped(t, r.read(t, "tasks.sqlite.gz")), 0o600))
	return path
}

func (r release) path(name string) string { return filepath.Join(string(r), filepath.FromSlash(name)) }

func (r release) read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(r.path(name))
	require.NoError(t, err)
	return data
}

// names lists the JSON files in a folder, without their extension.
func (r release) names(t *testing.T, folder string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(r.path(folder))
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return names
}

func (r release) write(t *testing.T, name string, data []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(r.path(name)), 0o750))
	require.NoError(t, os.WriteFile(r.path(name), data, 0o600))
}

func (r release) writeJSON(t *testing.T, name string, value any) {
	t.Helper()
	r.write(t, name, encode(t, value))
}

func zipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(data)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.Bytes()
}

func unzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	data, err = io.ReadAll(reader)
	require.NoError(t, err)
	return data
}
