//go:build unix

package actiontest_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	token  = "ghs_secret"
)

// download is a runner, and a private repository whose release v1.2.3 is of commit.
type download struct {
	os, arch, folder, commit, token string
	// asset is the archive's name, and builtFrom the commit that its program reports.
	asset, builtFrom     string
	damaged, lost, noAPI bool
	newerTags            int
	// env is added to the runner's variables, and setup is a script that runs in a clone of origin,
	// in which SERVER stands for the server's address.
	env           []string
	origin, setup string
	// head is the commit of a clone, which is then the one that was released.
	head string
}

// unnamed makes the Action's folder one that says neither its repository nor its commit.
func unnamed(env ...string) func(*download) {
	return func(d *download) { d.folder, d.commit, d.env = "kit", "$Format:%H$", env }
}

// cloned makes it a clone of origin and then runs a script there.
func cloned(origin, then string, env ...string) func(*download) {
	return func(d *download) {
		unnamed(env...)(d)
		d.origin, d.setup = origin, then
	}
}

func runScript(t *testing.T, name string, env ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "../../../.ci/"+name)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

const commitAll = "git init -q; git add .; git -c user.name=a -c user.email= commit -qm a; git rev-parse HEAD; "

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
}

// archive has the layout that .ci/release makes. Its program leaves a file if it is run.
func (d download) archive(t *testing.T) []byte {
	t.Helper()
	program := &fstest.MapFile{Mode: 0o755, Data: fmt.Appendf(nil,
		"#!/bin/sh\ntouch \"$RUNNER_TEMP/ran\"\necho 'reviewkit v1.2.3 (commit %.12s, go1.26.8, linux/amd64)'\n", d.builtFrom)}
	var out bytes.Buffer
	if name, isZip := strings.CutSuffix(d.asset, ".zip"); isZip {
		w := zip.NewWriter(&out)
		require.NoError(t, w.AddFS(fstest.MapFS{name + "/reviewkit.exe": program}))
		require.NoError(t, w.Close())
		return out.Bytes()
	}
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	require.NoError(t, w.AddFS(fstest.MapFS{strings.TrimSuffix(d.asset, ".tar.gz") + "/reviewkit": program}))
	require.NoError(t, w.Close())
	require.NoError(t, compressed.Close())
	return out.Bytes()
}

// serve returns the address of an Enterprise Server, which redirects downloads to another host.
func (d download) serve(t *testing.T) string {
	t.Helper()
	archive := d.archive(t)
	assets := fstest.MapFS{"1": {Data: fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive), d.asset)}, "2": {Data: archive}}
	if d.damaged {
		// The gzip header's time changes, so only the checksum can tell.
		archive[4]++
	}
	if d.lost {
		delete(assets, "2")
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the token went to another host")
		http.FileServerFS(assets).ServeHTTP(w, r)
	}))
	t.Cleanup(storage.Close)

	const repo = "GET /api/v3/repos/acme/kit/"
	mux := http.NewServeMux()
	mux.HandleFunc(repo+"tags", func(w http.ResponseWriter, r *http.Request) {
		if d.newerTags > 0 && r.FormValue("page") == "1" {
			fmt.Fprintf(w, "[%s]", strings.Repeat(`,{"name": "v9.0.0", "commit": {"sha": "f"}}`, d.newerTags)[1:])
			return
		}
		fmt.Fprintf(w, `[{"name": "v1", "commit": {"sha": %[1]q}}, {"name": "v1.2.4", "commit": {"sha": %[1]q}}, {"name": "v1.2.3", "commit": {"sha": %[1]q}}]`, cmp.Or(d.head, commit))
	})
	mux.HandleFunc(repo+"releases/tags/v1.2.3", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"assets": [{"id": 1, "name": "reviewkit_v1.2.3_checksums.txt"}, {"id": 2, "name": %q}]}`, d.asset)
	})
	mux.HandleFunc(repo+"releases/assets/{id}", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "application/octet-stream", r.Header.Get("Accept"))
		http.Redirect(w, r, strings.Replace(storage.URL, "127.0.0.1", "localhost", 1)+"/"+r.PathValue("id"), http.StatusFound)
	})
	mux.HandleFunc("GET /acme/kit/releases/download/v1.2.3/{name}", func(w http.ResponseWriter, r *http.Request) {
		id := map[string]string{"reviewkit_v1.2.3_checksums.txt": "1", d.asset: "2"}[r.PathValue("name")]
		http.Redirect(w, r, strings.Replace(storage.URL, "127.0.0.1", "localhost", 1)+"/"+cmp.Or(id, "none"), http.StatusFound)
	})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token || d.noAPI && strings.HasPrefix(r.URL.Path, "/api/") {
			http.NotFound(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(api.Close)
	return api.URL
}

func TestDownload(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	for _, program := range []string{"curl", "jq", "unzip"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
	const installed, built = "Using reviewkit_v1.2.3_", "Building from source, because "
	const named, tagged, onGitea = "GITHUB_ACTION_REPOSITORY=acme/kit", "GITHUB_ACTION_REF=v1.2.3", "GITEA_ACTIONS=true"
	for name, test := range map[string]struct {
		change func(*download)
		want   string
	}{
		"a tag":               {func(*download) {}, installed},
		"a commit":            {func(d *download) { d.folder = "_actions/acme/kit/" + commit }, installed},
		"a branch":            {func(d *download) { d.folder = "_actions/acme/kit/release/v1" }, installed},
		"an old tag":          {func(d *download) { d.newerTags = 100 }, installed},
		"macOS":               {func(d *download) { d.os, d.arch, d.asset = "macOS", "ARM64", "reviewkit_v1.2.3_darwin_arm64.tar.gz" }, installed},
		"Windows":             {func(d *download) { d.os, d.asset = "Windows", "reviewkit_v1.2.3_windows_amd64.zip" }, installed},
		"no release":          {func(d *download) { d.commit = strings.Repeat("a", 40) }, built + "acme/kit has no release of aaaa"},
		"no archive":          {func(d *download) { d.arch = "ARM64" }, built + "acme/kit has no release of " + commit + " for linux_arm64"},
		"a moved tag":         {func(d *download) { d.builtFrom = strings.Repeat("b", 40) }, built + "acme/kit has no release"},
		"another processor":   {func(d *download) { d.arch = "X86" }, built + "no release is made for X86"},
		"a token of no use":   {func(d *download) { d.token = "other" }, built + "the token could not list"},
		"a failed download":   {func(d *download) { d.lost = true }, built + "reviewkit_v1.2.3_linux_amd64.tar.gz could not be downloaded"},
		"a tag's files":       {func(d *download) { d.commit = "$Format:%H$" }, installed},
		"a named tag":         {unnamed(named, tagged), installed},
		"a named commit":      {unnamed(named, "GITHUB_ACTION_REF="+commit), installed},
		"a named branch":      {unnamed(named, "GITHUB_ACTION_REF=main"), built + "this copy of the Action does not name its commit"},
		"no API":              {unnamed(named, tagged, "GITHUB_API_URL="), installed},
		"an API that refuses": {func(d *download) { d.noAPI = true }, installed},
		"no API or release":   {unnamed(named, "GITHUB_ACTION_REF=v2.0.0", "GITHUB_API_URL="), built + "acme/kit has no release of v2.0.0"},
		"a name on Gitea":     {unnamed(named, tagged, onGitea), built + "this copy of the Action is a local one"},
		"a clone":             {cloned("SERVER/acme/kit", ""), installed},
		"a clone on Gitea":    {cloned("SERVER/acme/kit.git", "", onGitea), installed},
		"a changed clone":     {cloned("SERVER/acme/kit", "touch new.go"), built + "this copy of the Action has changes"},
		"a foreign clone":     {cloned("https://example.com/acme/kit", ""), built + "this copy of the Action is a local one"},
		"a copy in the repo":  {func(d *download) { d.folder = "shop/tools/kit" }, built + "this copy"},
		"a wrong checksum":    {func(d *download) { d.damaged = true }, "::error title=reviewkit::reviewkit_v1.2.3_linux_amd64.tar.gz does not match"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := download{
				os: "Linux", arch: "X64", folder: "_actions/acme/kit/v1.2.3", commit: commit, token: token,
				asset: "reviewkit_v1.2.3_linux_amd64.tar.gz", builtFrom: commit,
			}
			test.change(&d)
			temp := t.TempDir()
			write(t, filepath.Join(temp, d.folder, ".ci/commit"), d.commit+"\n")
			write(t, temp+"/output", "")
			folder := filepath.Join(temp, d.folder)
			if d.origin != "" {
				d.head = shell(t, folder, commitAll+d.setup)
				d.builtFrom = d.head
			}
			server := d.serve(t)
			if d.origin != "" {
				shell(t, folder, "git remote add origin "+strings.Replace(d.origin, "SERVER", server, 1))
			}
			log, err := runScript(t, "action-download", append([]string{
				"GITHUB_ACTION_PATH=" + folder, "GITHUB_SERVER_URL=" + server, "GITHUB_API_URL=" + server + "/api/v3",
				"GITHUB_OUTPUT=" + temp + "/output", "RUNNER_TEMP=" + temp, "RUNNER_OS=" + d.os, "RUNNER_ARCH=" + d.arch, "TOKEN=" + d.token,
			}, d.env...)...)

			assert.Contains(t, log, test.want)
			assert.NotContains(t, log, token)
			assert.Equal(t, d.damaged, err != nil, "%v", err)
			if d.damaged {
				assert.NoFileExists(t, temp+"/ran")
			}
			programs, err := filepath.Glob(temp + "/reviewkit-bin/reviewkit*")
			require.NoError(t, err)
			assert.Equal(t, test.want == installed, len(programs) == 1)
			output, err := os.ReadFile(temp + "/output")
			require.NoError(t, err)
			assert.Equal(t, strings.HasPrefix(test.want, built), string(output) == "build=true\n")
		})
	}
}

func TestAnArchiveOfTheSourceNamesItsCommit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{".gitattributes", ".ci/commit"} {
		content, err := os.ReadFile("../../../" + name)
		require.NoError(t, err)
		write(t, filepath.Join(dir, name), string(content))
	}
	head, recorded, _ := strings.Cut(shell(t, dir, commitAll+"git archive HEAD | tar -xO .ci/commit"), "\n")
	assert.Equal(t, head, recorded)
}
