package domain

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/allot/allot/internal/input"
)

// Parse reads a domain: Mesos's {"fault_domain":{"region":{"name":…},"zone":{"name":…}}},
// the shorter {"region":…,"zone":…}, or the text "region:…;zone:…". The empty string is no domain.
func Parse(text string) (Domain, error) {
	d, err := parseDomain(text)
	if err != nil {
		return Domain{}, fmt.Errorf("%w domain: %w", ErrInvalid, err)
	}
	if err := d.Validate(); err != nil {
		return Domain{}, err
	}
	return d, nil
}

func parseDomain(text string) (d Domain, err error) {
	if text, err = input.Clean(text); err != nil {
		return d, err
	}
	var parts []attribute
	if input.IsJSON(text) {
		if parts, err = decodeDomain(text); err != nil {
			return d, err
		}
	} else {
		for entry := range input.Entries(text, ";") {
			key, name, _ := strings.Cut(entry, ":")
			if strings.Contains(name, "zone:") && strings.ContainsAny(name, ", ") {
				return d, fmt.Errorf("%s needs a semicolon before the zone", input.Quote(entry))
			}
			parts = append(parts, attribute{input.Trim(key), input.Trim(name)})
		}
	}
	for _, part := range parts {
		target := map[Subject]*string{Region: &d.Region, Zone: &d.Zone}[Subject(part.name)]
		switch {
		case target == nil:
			return d, fmt.Errorf(`%s is not "region" or "zone"`, input.Quote(part.name))
		case *target != "":
			return d, fmt.Errorf("the %s is given twice", part.name)
		case part.value == "" && !input.IsJSON(text):
			return d, fmt.Errorf("the %s has no name", part.name)
		}
		*target = part.value
	}
	return d, nil
}

func decodeDomain(text string) ([]attribute, error) {
	fields, err := input.Fields(text)
	for _, wrapper := range [...]string{"domain", "fault_domain"} {
		if inner, ok := input.Lookup(fields, wrapper); ok && len(fields) == 1 {
			fields, err = input.Fields(inner)
		}
	}
	if err != nil {
		return nil, err
	}
	parts := make([]attribute, len(fields))
	for i, field := range fields {
		var named struct{ Name string }
		if field.Value[0] != '{' {
			err = input.Decode(field.Value, &named.Name)
		} else if err = input.Decode(field.Value, &named); err == nil && named.Name == "" {
			err = errors.New(`it has no "name"`)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Quote(field.Name), err)
		}
		parts[i] = attribute{field.Name, input.Trim(named.Name)}
	}
	return parts, nil
}

// String returns text that [Parse] reads back, such as "region:eu;zone:eu-1".
func (d Domain) String() string {
	if d.IsZero() {
		return ""
	}
	text := "region:" + d.Region
	if d.Zone != "" {
		text += ";zone:" + d.Zone
	}
	if back, err := parseDomain(text); err != nil || back != d {
		data, _ := d.MarshalJSON() // Two strings always marshal.
		return string(data)
	}
	return text
}

// MarshalText returns the same as String.
func (d Domain) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what [Parse] does.
func (d *Domain) UnmarshalText(text []byte) error { return input.Store(d, Parse, text) }

// MarshalJSON writes {"region":…,"zone":…}.
func (d Domain) MarshalJSON() ([]byte, error) {
	type fieldsOnly Domain
	return json.Marshal(fieldsOnly(d))
}

// UnmarshalJSON reads what [Parse] does, as JSON or in a JSON string.
func (d *Domain) UnmarshalJSON(data []byte) error { return input.StoreJSON(d, Parse, data) }
