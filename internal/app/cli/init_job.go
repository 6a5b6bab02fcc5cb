package cli

import (
	"embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Each template is valid as it stands, with placeholders for the user's copy of reviewkit.
//
//go:embed templates/*.yml
var templates embed.FS

const (
	placeholderRepo = "YOUR-ACCOUNT/reviewkit"
	placeholderRef  = "COMMIT"
	jobFile         = "reviewkit.yml"
	gitLabCI        = ".gitlab-ci.yml"
)

// ownCopy is where a job gets reviewkit from. The zero value keeps the placeholders.
type ownCopy struct {
	// server is empty for the host that runs the job.
	server, repo, ref string
}

var (
	// copyName allows nothing that YAML or a shell would read as more than a name.
	copyName    = regexp.MustCompile(`^(?:(https?://[\w.-]+(?::\d+)?)/)?(\w[\w.-]*(?:/\w[\w.-]*)+)@(\w[\w./+-]*)$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
	fetchedCopy = regexp.MustCompile(`"([^"\n]*)/` + placeholderRepo + `\.git" ` + placeholderRef)
	// runsReviewkit matches a line of a job that is not a comment.
	runsReviewkit = regexp.MustCompile(`(?m)^[^#\n]*(?:uses: .*/reviewkit@|\breviewkit"? (?:event|review .*--post))`)
)

func parseOwnCopy(name string, host codeHost) (ownCopy, error) {
	if name == "" {
		return ownCopy{}, nil
	}
	match := copyName.FindStringSubmatch(name)
	if match == nil {
		return ownCopy{}, invalid("write --action as OWNER/REPO@REF or https://SERVER/OWNER/REPO@REF, with no user or password; REF is a commit, a tag or a branch")
	}
	source := ownCopy{server: match[1], repo: strings.TrimSuffix(match[2], ".git"), ref: match[3]}
	if shortCommit.MatchString(source.ref) && strings.ContainsAny(source.ref, "abcdef") {
		return ownCopy{}, invalid("--action names the commit %s by a short form, which a job cannot fetch: give all of it", source.ref)
	}
	_, onHost := host.path(source.server + "/")
	if host.isGitHub() && (source.server != "" && !onHost || strings.Count(source.repo, "/") != 1) {
		return ownCopy{}, invalid("GitHub runs only an action that is on GitHub: write --action as OWNER/REPO@REF")
	}
	return source, nil
}

func (c ownCopy) fill(template string) string {
	if c.repo == "" {
		return template
	}
	server := "${1}"
	if c.server != "" {
		server = c.server
	}
	template = fetchedCopy.ReplaceAllString(template, `"`+server+"/"+c.repo+`.git" `+c.ref)
	return strings.ReplaceAll(template, placeholderRepo+"@"+placeholderRef, c.repo+"@"+c.ref)
}

// ciJob plans the workflow or CI job of one host, and the steps that it leaves to the user.
type ciJob struct {
	clone  *clone
	source ownCopy
	// secrets are the variables that the models need.
	secrets []string
	// model is set if the config does not name it.
	model string
}

func (j ciJob) addTo(plan *initPlan, host codeHost) {
	template, _ := templates.ReadFile("templates/" + host.Key + ".yml") // Every host has one.
	content := j.source.fill(text.NormalizeNewlines(string(template)))
	switch host.Key {
	case hosts.GitHub:
		j.addGitHub(plan, content)
	case hosts.Gitea:
		j.addGitea(plan, content)
	case hosts.GitLab:
		j.addGitLab(plan, content)
	}
}

// addFile adds the job in a folder, unless a file at one of the places runs reviewkit already.
func (j ciJob) addFile(plan *initPlan, content, folder string, places ...string) plannedFile {
	file := j.clone.plan([]string{path.Join(folder, jobFile), path.Join(folder, "reviewkit.yaml")}, content)
	for _, place := range append(places, folder) {
		for _, name := range j.clone.filesAt(place) {
			if file.kept == "" && runsReviewkit.MatchString(j.clone.hostFiles[name]) {
				file = plannedFile{path: name, content: j.clone.hostFiles[name], kept: "runs reviewkit already, and is kept"}
			}
		}
	}
	plan.files = append(plan.files, file)
	if strings.Contains(file.content, placeholderRepo) {
		plan.tasks = append(plan.tasks, render.Task{Text: "reviewkit is not published, so push a copy of its repository to your host. In " + file.path +
			", replace the placeholders " + placeholderRepo + " and " + placeholderRef + " with that copy and one of its commits."})
	}
	return file
}

// addSecrets asks for the models' variables, and says what a job that is kept lacks of them.
func (j ciJob) addSecrets(plan *initPlan, where string, workflow *plannedFile) {
	task := render.Task{Text: where, Lines: j.secrets}
	if slices.ContainsFunc(j.secrets, func(name string) bool { return strings.HasSuffix(name, "_URL") || name == "OLLAMA_HOST" }) {
		task.Text += " The runner must be able to reach the model's address."
	}
	if slices.Contains(j.secrets, "GOOGLE_OAUTH_ACCESS_TOKEN") {
		task.Text += " Google's token lasts an hour, so for daily use have the job sign in to Google instead."
	}
	plan.tasks = append(plan.tasks, task)
	if workflow == nil {
		return
	}
	if missing := slices.DeleteFunc(slices.Clone(j.secrets), func(name string) bool { return strings.Contains(workflow.content, name) }); len(missing) > 0 {
		plan.tasks = append(plan.tasks, render.Task{Text: workflow.path + " does not pass " + strings.Join(missing, " or ") + " to its step. Add what it needs."})
	}
}

// stepEnv returns the lines of a workflow step's env.
func (j ciJob) stepEnv(secrets []string) string {
	var lines strings.Builder
	for _, name := range secrets {
		fmt.Fprintf(&lines, "          %s: ${{ secrets.%s }}\n", name, name)
	}
	if j.model != "" {
		fmt.Fprintf(&lines, "          REVIEWKIT_MODEL: %q\n", j.model)
	}
	return lines.String()
}

func (j ciJob) addGitHub(plan *initPlan, content string) {
	const with = "        with:\n"
	content, _, _ = strings.Cut(content, with)
	var inputs, others []string
	for _, name := range j.secrets {
		if name == "ANTHROPIC_API_KEY" || name == "OPENAI_API_KEY" {
			inputs = append(inputs, fmt.Sprintf("          %s: ${{ secrets.%s }}\n", strings.ReplaceAll(strings.ToLower(name), "_", "-"), name))
		} else {
			others = append(others, name)
		}
	}
	if len(inputs) > 0 {
		content += with + strings.Join(inputs, "")
	}
	if env := j.stepEnv(others); env != "" {
		content += "        env:\n" + env
	}
	plan.caution = "The workflow has never run on GitHub itself, only against a fake of it."
	file := j.addFile(plan, content, ".github/workflows")
	j.addSecrets(plan, "Under Settings, Secrets and variables, Actions, add a secret for each name below.", &file)
	plan.tasks = append(plan.tasks, render.Task{Text: "Commit the files to the default branch. Then open a pull request, or comment @reviewkit help."})
}

func (j ciJob) addGitea(plan *initPlan, content string) {
	// The host reads only the first of these that exists, so a new one would switch off the rest.
	folders := []string{".forgejo/workflows", ".gitea/workflows", ".github/workflows"}
	folder := folders[1]
	if at := slices.IndexFunc(folders, func(name string) bool { return len(j.clone.filesAt(name)) > 0 }); at >= 0 {
		folder = folders[at]
	}
	plan.caution = "The workflow has never been tried on a runner of Gitea or Forgejo."
	if folder == folders[2] {
		plan.caution += " It goes in .github/workflows, since a new .gitea/workflows would switch off the workflows there."
	}
	file := j.addFile(plan, content+j.stepEnv(j.secrets), folder)
	plan.tasks = append(plan.tasks, render.Task{Text: "Make an account for the bot, and a token of it with the scopes write:repository, write:issue and read:user. " +
		"Add it as a collaborator with Write access. In an organisation it may need more, which reviewkit doctor will say."})
	if j.source.server == "" {
		plan.tasks = append(plan.tasks, render.Task{Text: "If your copy of reviewkit is private, give that account Read access to it."})
	}
	j.secrets = append([]string{"REVIEWKIT_TOKEN"}, j.secrets...)
	j.addSecrets(plan, "Under Settings, Actions, Secrets, add a secret for each name below. The first is the bot's token.", &file)
	plan.tasks = append(plan.tasks, render.Task{Text: "Check that runs-on names a runner of yours, and commit the files to the default branch. Then open a pull request."})
}

func (j ciJob) addGitLab(plan *initPlan, content string) {
	var pipeline struct{ Stages []string }
	_ = yaml.Unmarshal([]byte(j.clone.hostFiles[gitLabCI]), &pipeline) // One that cannot be read keeps the usual stage.
	// A job in a stage that is not listed would make the whole pipeline invalid.
	if stages := slices.DeleteFunc(pipeline.Stages, func(s string) bool { return s == ".pre" || s == ".post" }); len(stages) > 0 && !slices.Contains(stages, "test") {
		content = strings.Replace(content, "stage: test", fmt.Sprintf("stage: %q", stages[0]), 1)
	}
	if j.model != "" {
		content = strings.Replace(content, "  variables:\n", fmt.Sprintf("  variables:\n    REVIEWKIT_MODEL: %q\n", j.model), 1)
	}
	file := j.addFile(plan, content, ".gitlab/ci", gitLabCI, ".gitlab-ci")
	plan.caution = "The job has never run on a live GitLab."
	if j.source.server == "" {
		plan.tasks = append(plan.tasks, render.Task{Text: "Add this project to the job token allowlist of your copy of reviewkit."})
	}
	if path.Base(file.path) == jobFile {
		include := []string{"include:", "  - local: " + file.path}
		main := j.clone.plan([]string{gitLabCI}, strings.Join(include, "\n")+"\n")
		if plan.files = append(plan.files, main); !strings.Contains(main.content, file.path) {
			plan.tasks = append(plan.tasks, render.Task{Lines: include, Text: "Add this to " + gitLabCI + ", or its second line to the include that is there. " +
				"The job runs in merge request pipelines: run your tests in those too, or a merge will wait for the review alone."})
		}
	}
	j.secrets = append([]string{"GITLAB_TOKEN"}, j.secrets...)
	j.addSecrets(plan, "Under Settings, CI/CD, add a variable for each name below, not protected, and masked if it is a key. "+
		"The first is an access token with the Developer role and the api scope.", nil)
	plan.tasks = append(plan.tasks, render.Task{Text: "Commit the files to the default branch. Then open a merge request."})
}
