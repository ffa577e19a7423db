// Package domain says where things are: an agent's region, zone and attributes,
// the constraints that a framework puts on them, and ways to spread tasks over them.
//
// [Attributes] and [Constraints] are immutable, and every zero value is ready to use.
package domain

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/allot/allot/internal/input"
)

// ErrInvalid matches every error that this package returns for a malformed value.
// Packages resources, quota and revocable have the same value.
var ErrInvalid = input.ErrInvalid

// Domain is a fault domain: a region, and a zone within it. The zero value is no domain.
type Domain struct {
	Region string `json:"region,omitempty"`
	Zone   string `json:"zone,omitempty"`
}

// IsZero reports whether d is no domain.
func (d Domain) IsZero() bool { return d == Domain{} }

// Validate returns an error for a zone without a region, and for a name that is too long or not plain text.
func (d Domain) Validate() error {
	if d.Region == "" && d.Zone != "" {
		return fmt.Errorf("%w domain: zone %s has no region", ErrInvalid, input.Quote(d.Zone))
	}
	for _, name := range [...]string{d.Region, d.Zone} {
		if err := checkName(name); err != nil {
			return fmt.Errorf("%w domain %s: %w", ErrInvalid, input.Quote(name), err)
		}
	}
	return nil
}

// RemoteFrom reports whether d and other both have a region, and not the same one.
func (d Domain) RemoteFrom(other Domain) bool {
	return d.Region != "" && other.Region != "" && d.Region != other.Region
}

func checkName(name string) error {
	switch {
	case len(name) > input.MaxName:
		return fmt.Errorf("the name is longer than %d bytes", input.MaxName)
	case !utf8.ValidString(name):
		return errors.New("the name is not UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("the name holds a control character")
	case name != input.Trim(name):
		return errors.New("the name starts or ends with white space")
	}
	return nil
}

// Site is all that a constraint can see of an agent.
type Site struct {
	Hostname   string
	Attributes Attributes
	Domain     Domain
}

// Subject is one fact about a [Site]: a constant below, or the result of [Attribute].
type Subject string

// The subjects other than attributes.
const (
	Hostname Subject = "hostname"
	Region   Subject = "region"
	Zone     Subject = "zone"
)

const attributePrefix = "attribute:"

// Attribute returns the subject that is the first attribute of a name.
func Attribute(name string) Subject { return Subject(attributePrefix + name) }

func (s Subject) check() error {
	if name, ok := strings.CutPrefix(string(s), attributePrefix); ok {
		return checkAttributeName(name)
	}
	if s != Hostname && s != Region && s != Zone {
		return fmt.Errorf("%s is not hostname, region, zone or attribute:NAME", input.Quote(string(s)))
	}
	return nil
}

// Get returns the site's value for a subject, and false if it has none.
func (s Site) Get(subject Subject) (string, bool) {
	switch subject {
	case Hostname:
		return s.Hostname, s.Hostname != ""
	case Region:
		return s.Domain.Region, s.Domain.Region != ""
	case Zone:
		return s.Domain.Zone, s.Domain.Zone != ""
	}
	if name, ok := strings.CutPrefix(string(subject), attributePrefix); ok {
		return s.Attributes.Get(name)
	}
	return "", false
}
