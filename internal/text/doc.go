// Package text makes untrusted text safe to pass on.
//
// On the way to a model, source code goes through [Visible], comments and
// descriptions go through [Clean], and both sit inside a [Fence]. On the way
// out, a comment goes through a [Filter], and other text through a [Redactor]
// before [Truncate], since a secret that is cut in half is no longer recognised.
package text
