package gitlabtest

import (
	"slices"
	"strings"
)

// QuickAction is a command that the server took out of a text.
type QuickAction struct {
	Login, Name, Argument string
}

// QuickActions returns all that have been run, oldest first, whether or not they had an effect.
func (s *Server) QuickActions() []QuickAction {
	defer s.lock()()
	return slices.Clone(s.quickActions)
}

// actionNames are some of GitLab's. Those that [item.run] does not know are only recorded.
var actionNames = strings.Fields(`approve assign assign_reviewer award cc close confidential draft label labels lock merge milestone
	move react ready rebase reopen request_changes request_review shrug spend submit_review subscribe tableflip target_branch
	title todo unapprove unassign unlabel unlock`)

// interpret runs the quick actions in a text on next, and returns the rest as GitLab stores it:
// with no carriage returns, and no white space at its end.
//
// GitLab's versions differ on which blocks are exempt. Here only one between two fences of
// backticks is, as in all of them.
func (it *item) interpret(by *User, text string, next *fields) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
	var kept []string
	exemptUntil := -1
	for i, line := range lines {
		if end := slices.Index(lines[i+1:], "```"); i > exemptUntil && strings.HasPrefix(line, "```") && end >= 0 {
			exemptUntil = i + 1 + end
		}
		command, isCommand := strings.CutPrefix(strings.TrimRight(line, whiteSpace), "/")
		name, argument, _ := strings.Cut(command, " ")
		if !isCommand || i <= exemptUntil || !slices.ContainsFunc(actionNames, func(known string) bool { return strings.EqualFold(known, name) }) {
			kept = append(kept, line)
			continue
		}
		action := QuickAction{Login: by.Login, Name: strings.ToLower(name), Argument: argument}
		it.project.server.quickActions = append(it.project.server.quickActions, action)
		if it.mayBeChangedBy(by) {
			it.run(by, action, next)
		}
	}
	return strings.TrimRight(strings.Join(kept, "\n"), whiteSpace)
}

// whiteSpace is what Ruby trims from the end of a string.
const whiteSpace = " \t\n\v\f\x00"

func (it *item) run(by *User, action QuickAction, next *fields) {
	labels := strings.Fields(strings.ReplaceAll(action.Argument, "~", ""))
	switch action.Name {
	case "close":
		next.state = closed
	case "reopen":
		next.state = opened
	case "title":
		next.title = action.Argument
	case "draft":
		next.title = "Draft: " + draftPrefix.ReplaceAllString(next.title, "")
	case "ready":
		next.title = draftPrefix.ReplaceAllString(next.title, "")
	case "label", "labels":
		next.relabel(labels, nil)
	case "unlabel":
		next.relabel(nil, labels)
	case "approve", "unapprove":
		it.setApproval(by, action.Name == "approve")
	case "target_branch":
		if it.project.branches[action.Argument] != "" {
			next.targetBranch = action.Argument
		}
	}
}
