package resources

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// DefaultRole is the role of frameworks that name no other. Nothing can be reserved to it.
	DefaultRole = "*"
	// MaxRoleDepth is the most segments that a role may have.
	MaxRoleDepth = 64
)

// ValidateRole returns an error unless role is "*" or a path such as "eng/web".
func ValidateRole(role string) error {
	if len(role) > MaxNameLength {
		return fmt.Errorf("%w role %.40q...: longer than %d bytes", ErrInvalid, role, MaxNameLength)
	}
	if problem := roleProblem(role); problem != "" {
		return fmt.Errorf("%w role %q: %s", ErrInvalid, role, problem)
	}
	return nil
}

func roleProblem(role string) string {
	switch {
	case role == DefaultRole:
		return ""
	case role == "":
		return "it is empty"
	case !utf8.ValidString(role):
		return "it is not UTF-8"
	case strings.ContainsFunc(role, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return "it holds white space or a control character"
	case strings.Count(role, "/") >= MaxRoleDepth:
		return fmt.Sprintf("it is more than %d levels deep", MaxRoleDepth)
	}
	for segment := range strings.SplitSeq(role, "/") {
		switch {
		case segment == "":
			return "a segment is empty"
		case segment == "." || segment == ".." || segment == DefaultRole:
			return fmt.Sprintf("a segment cannot be %q", segment)
		case segment[0] == '-':
			return `a segment cannot start with "-"`
		}
	}
	return ""
}

// ParentRole returns the role above role, and false for a top-level role.
func ParentRole(role string) (string, bool) {
	i := strings.LastIndexByte(role, '/')
	return role[:max(i, 0)], i >= 0
}

// RoleWithin reports whether role is ancestor itself or one of its descendants.
func RoleWithin(role, ancestor string) bool {
	return strings.HasPrefix(role, ancestor) && (len(role) == len(ancestor) || role[len(ancestor)] == '/')
}
