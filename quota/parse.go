package quota

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/internal/input"
)

// Request asks to set the quota of some roles.
type Request struct {
	Quotas []Quota
	// Force asks to set them even if the cluster or what is consumed does not fit them.
	// It is true if any part of the text says so.
	Force bool
}

// Parse reads quota as Mesos's JSON spells it: {"role":…,"guarantees":…,"limits":…},
// or the older {"role":…,"guarantee":[…]}, whose guarantee is also the limit. There
// may be one, an array of them, or the call or response that holds them, such as
// UPDATE_QUOTA. Each quota is validated by itself, and no role may come twice.
//
// An unknown field beside "role" is an error, as a misspelt "limits" would lift every limit.
func Parse(text string) (Request, error) {
	objects, force, err := findObjects(text, "update_quota", "quota_configs", "set_quota", "quota_request", "get_quota", "status", "configs", "infos")
	if err != nil {
		return Request{}, fmt.Errorf("%w quota: %w", ErrInvalid, err)
	}
	request := Request{Force: force}
	seen := map[string]bool{}
	for _, fields := range objects {
		q, err := decodeQuota(fields)
		if err != nil {
			return Request{}, err
		}
		if err := q.Validate(); err != nil {
			return Request{}, err
		}
		if seen[q.Role] {
			return Request{}, fmt.Errorf("%w quota for role %q: it is given twice", ErrInvalid, q.Role)
		}
		seen[q.Role] = true
		request.Quotas = append(request.Quotas, q)
	}
	return request, nil
}

func decodeQuota(fields []input.Field) (q Quota, err error) {
	if role, ok := input.Lookup(fields, "role"); ok {
		if err := input.Decode(role, &q.Role); err != nil {
			return Quota{}, fmt.Errorf("%w quota role: %w", ErrInvalid, err)
		}
	}
	_, old := input.Lookup(fields, "guarantee")
	for _, field := range fields {
		value := []byte(field.Value)
		switch name := field.Name; {
		case name == "role" || name == "force" || name == "principal":
		case name == "guarantee":
			if err = q.Limits.UnmarshalJSON(value); err == nil {
				err = q.Guarantees.UnmarshalJSON(value)
			}
		case name != "guarantees" && name != "limits":
			err = errors.New(`the field is not "role", "guarantees" or "limits"`)
		case old:
			err = errors.New(`it cannot go with the older "guarantee"`)
		case name == "guarantees":
			err = q.Guarantees.UnmarshalJSON(value)
		default:
			err = q.Limits.UnmarshalJSON(value)
		}
		if err != nil {
			return Quota{}, fmt.Errorf("%w quota for role %s: %s: %w", ErrInvalid, input.Quote(q.Role), input.Quote(field.Name), err)
		}
	}
	return q, nil
}

// findObjects returns the JSON objects that text is, lists, or holds in a field
// named by one of wrappers, and whether "force" was true on the way to any of them.
// Of two wrappers side by side the earlier in the list is followed.
func findObjects(text string, wrappers ...string) (objects [][]input.Field, force bool, err error) {
	if text, err = input.Clean(text); err != nil || text == "" {
		return nil, false, err
	}
	if !input.IsJSON(text) {
		return nil, false, fmt.Errorf("%s is not a JSON object or array", input.Quote(text))
	}
	if objects, err = input.Objects(text); err != nil {
		return nil, false, err
	}
	for _, fields := range objects {
		var forced bool
		if value, ok := input.Lookup(fields, "force"); ok {
			if err := input.Decode(value, &forced); err != nil {
				return nil, false, fmt.Errorf(`"force": %w`, err)
			}
		}
		force = force || forced
	}
	if text[0] == '{' && !slices.ContainsFunc(objects[0], func(f input.Field) bool { return f.Name == "role" }) {
		for i, wrapper := range wrappers {
			if inner, ok := input.Lookup(objects[0], wrapper); ok {
				objects, forced, err := findObjects(inner, wrappers[i+1:]...)
				return objects, force || forced, err
			}
		}
	}
	return objects, force, nil
}
