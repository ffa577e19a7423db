package domain_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/domain"
)

var (
	site = domain.Site{Hostname: "web12", Attributes: domain.MustParseAttributes("os:14.10;tag:a;tag:b"), Domain: domain.Domain{Region: "eu"}}

	inEU   = test(domain.Region, domain.Equals, "eu")
	inZone = test(domain.Zone, domain.Exists, "")
	hasSSD = test(domain.Attribute("ssd"), domain.Exists, "")
)

func test(on domain.Subject, predicate domain.Predicate, value string) domain.Test {
	return domain.Test{On: on, Test: predicate, Value: value}
}

func constraints(t *testing.T, groups ...[]domain.Test) domain.Constraints {
	c, err := domain.NewConstraints(groups...)
	require.NoError(t, err)
	return c
}

func TestEachTestAndItsNegation(t *testing.T) {
	for c, want := range map[domain.Test]bool{
		inEU: true, inZone: false, hasSSD: false,
		test(domain.Hostname, domain.Exists, ""):             true,
		test(domain.Zone, domain.Equals, ""):                 false,
		test(domain.Zone, domain.Matches, ".*"):              false,
		test(domain.Attribute("os"), domain.Equals, "14.10"): true,
		test(domain.Attribute("os"), domain.Equals, "14.1"):  false,
		test(domain.Attribute("tag"), domain.Equals, "b"):    false,
		test(domain.Hostname, domain.Matches, `web\d`):       false,
		test(domain.Hostname, domain.Matches, `web|12`):      false,
		test(domain.Hostname, domain.Matches, `web1|web12`):  true,
		test(domain.Hostname, domain.Matches, `(?i)WEB.*?`):  true,
		test(domain.Hostname, domain.Matches, `\Qweb12`):     true,
	} {
		assert.Equal(t, want, constraints(t, []domain.Test{c}).Allows(site), c)
		c.Test = "not_" + c.Test
		assert.Equal(t, !want, constraints(t, []domain.Test{c}).Allows(site), c)
	}
}

func TestGroups(t *testing.T) {
	neither := constraints(t, []domain.Test{inEU, inZone, hasSSD}, []domain.Test{hasSSD})
	assert.False(t, neither.Allows(site))
	assert.Equal(t, []domain.Test{inZone, hasSSD}, neither.Failed(site))
	assert.Zero(t, testing.AllocsPerRun(10, func() { neither.Allows(site) }))
	for _, c := range []domain.Constraints{{}, constraints(t, nil), constraints(t, []domain.Test{hasSSD}, []domain.Test{inEU})} {
		assert.True(t, c.Allows(site), c)
		assert.Nil(t, c.Failed(site), c)
	}
}

func TestDistinctConstraintsPrintDifferently(t *testing.T) {
	all := []domain.Constraints{
		{},
		constraints(t, nil),
		constraints(t, []domain.Test{hasSSD, inZone}),
		constraints(t, []domain.Test{hasSSD}, []domain.Test{inZone}),
		constraints(t, []domain.Test{test(domain.Attribute("ssd exists, zone"), domain.Exists, "")}),
	}
	for i, a := range all {
		for j, b := range all {
			assert.Equal(t, i == j, a.String() == b.String(), "%v and %v", a, b)
			assert.Equal(t, i == j, a.Equal(b), "%v and %v", a, b)
		}
	}
}

func TestBadConstraints(t *testing.T) {
	longest := strings.Repeat("a", domain.MaxPatternLength)
	constraints(t, []domain.Test{test(domain.Zone, domain.Matches, longest)})
	for c, cause := range map[domain.Test]string{
		test("rack", domain.Exists, ""):                "attribute:NAME",
		test(domain.Attribute(""), domain.Exists, ""):  "name is empty",
		test(domain.Zone, "like", "a"):                 `"like" is not exists`,
		test(domain.Zone, domain.Exists, "a"):          "takes no value",
		test(domain.Zone, domain.Matches, "a)|(b"):     "unexpected )",
		test(domain.Zone, domain.Matches, longest+"a"): "longer than 4096 bytes",
	} {
		_, err := domain.NewConstraints([]domain.Test{inEU, c})
		assert.ErrorIs(t, err, domain.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}

func TestConstraintsJSON(t *testing.T) {
	const text = `[[{"on":"region","test":"equals","value":"eu"},{"on":"attribute:ssd","test":"exists"}]]`
	var c domain.Constraints
	require.NoError(t, json.Unmarshal([]byte(text), &c))
	assert.ErrorContains(t, json.Unmarshal([]byte(`[[{"on":"zone","test":"equals","valeu":"a"}]]`), &c), "valeu")
	c.Groups()[0][0].Value = "changed"
	assert.Equal(t, [][]domain.Test{{inEU, hasSSD}}, c.Groups())
	data, err := json.Marshal(c)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(data))
}
