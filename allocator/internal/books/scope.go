package books

import (
	"slices"
)

// Scope is the roles among whose tasks priorities are compared. Every role is in one, and never changes it.
// Scopes are compared with ==.
type Scope struct {
	// Standing is that of all its roles together: the Branch of a role that Settings.PriorityScopes lists, or else the
	// Own of its only role. It is nil for the whole cluster.
	Standing *Standing
	// IsListed says that the settings name it. Only then do priorities also go before the fair order of frameworks.
	IsListed bool
}

// scopeOf is for a new role, whose parent has its scope.
func (b *Books) scopeOf(r *Role) Scope {
	switch {
	case b.Settings.IsOneScope():
		return Scope{IsListed: true}
	case r.Parent != nil && r.Parent.Scope.IsListed:
		return r.Parent.Scope
	case slices.Contains(b.Settings.PriorityScopes, r.Name):
		return Scope{Standing: &r.Branch, IsListed: true}
	}
	return Scope{Standing: &r.Own}
}

// IsOneScope reports whether priorities are compared across the whole cluster.
func (s *Settings) IsOneScope() bool { return slices.Contains(s.PriorityScopes, "") }

// Root returns the listed role that has all of the scope within it, or nil.
func (s Scope) Root() *Role {
	if !s.IsListed || s.Standing == nil {
		return nil
	}
	return s.Standing.Value.Role
}

// IsListedScope reports whether it is the standing of a listed scope as a whole.
func (s *Standing) IsListedScope() bool {
	return s.Value.Role.Scope == Scope{Standing: s, IsListed: true}
}
