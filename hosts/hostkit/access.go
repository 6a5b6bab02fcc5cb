package hostkit

// Access says whether a credential has one permission on a repository.
type Access struct {
	// Permission is spelled as in the host's settings, such as "Contents: read".
	Permission string
	// Purpose is what a bot needs it for, such as "resolve threads".
	Purpose string
	// Optional is set if a bot can publish reviews without it.
	Optional bool
	// Untested is set if only a write would tell.
	Untested bool
	// Err is set if the credential lacks the permission, and says how to grant it.
	Err error
}
