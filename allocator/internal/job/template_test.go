package job

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Equal templates are shared, so a field that the comparison left out would be taken from another request.
func TestTemplatesThatDifferInAnyFieldAreNotEqual(t *testing.T) {
	inRack, err := domain.NewConstraints([]domain.Test{{On: domain.Attribute("rack"), Test: domain.Exists}})
	require.NoError(t, err)
	others := []Template{
		{Only: Part{Shape: resources.MustParseQuantities("cpus:1")}},
		{Only: Part{Exact: resources.MustParse("ports:[80]")}},
		{Only: Part{Models: []string{"T4"}}},
		{Constraints: inRack},
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Template]()) {
		if isAbove := field.Name == "Only" || field.Name == "Constraints"; isAbove || field.Anonymous || !field.IsExported() {
			continue
		}
		var other Template
		setOtherThanZero(reflect.ValueOf(&other).Elem().FieldByIndex(field.Index))
		others = append(others, other)
	}
	require.Greater(t, len(others), 20)
	for _, other := range others {
		assert.True(t, other.equal(&other), "%+v", other)
		assert.False(t, other.equal(&Template{}), "%+v", other)
	}
}

// setOtherThanZero panics for a kind of value that it does not know.
func setOtherThanZero(value reflect.Value) {
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(true)
	case reflect.String:
		value.SetString("x")
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	default:
		value.SetInt(1)
	}
}
