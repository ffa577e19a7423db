package resources

import (
	"slices"
	"strings"
	"unicode"
)

var mesosNames = []string{"cpus", "mem", "disk", "gpus", "ports"}

// synonyms maps the stems of other words for Mesos's names to the stems of those names.
var synonyms = map[string]string{
	"core": "cpu", "vcore": "cpu", "vcpu": "cpu",
	"memory": "mem", "ram": "mem",
	"storage": "disk", "ephemeralstorage": "disk",
	"nvidiacomgpu": "gpu",
}

// NearMiss returns the name that was probably meant, such as "cpus" for "CPU" or
// "mem" for "memory", and false if name looks right. It looks among the known
// names, such as those that a cluster has, and then among Mesos's own. A name that
// is itself known can only be a near miss of one of Mesos's.
func NearMiss(name string, known ...string) (string, bool) {
	var candidates []string
	if !slices.Contains(known, name) {
		candidates = slices.Sorted(slices.Values(known))
	}
	if !slices.Contains(mesosNames, name) {
		candidates = append(candidates, mesosNames...)
	}
	given := stem(name)
	for _, near := range [...]func(a, b []rune) bool{slices.Equal[[]rune], oneSlipApart} {
		for _, candidate := range candidates {
			if len(given) > 0 && near(given, stem(candidate)) {
				return candidate, true
			}
		}
	}
	return "", false
}

// stem drops what people vary without meaning to: case, punctuation, doubled letters and a plural.
func stem(name string) []rune {
	var letters []rune
	for _, r := range strings.ToLower(name) {
		if unicode.IsDigit(r) || unicode.IsLetter(r) && (len(letters) == 0 || letters[len(letters)-1] != r) {
			letters = append(letters, r)
		}
	}
	singular := strings.TrimSuffix(string(letters), "s")
	if synonym, ok := synonyms[singular]; ok {
		singular = synonym
	}
	return []rune(singular)
}

// oneSlipApart reports whether two neighbours are swapped or, in a longer name, one letter
// is wrong, missing or added. In short names, and in digits, that makes another name: "tpus", "nic2".
func oneSlipApart(a, b []rune) bool {
	const longName = 6
	long := max(len(a), len(b)) >= longName
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if slices.ContainsFunc(a, unicode.IsDigit) || slices.ContainsFunc(b, unicode.IsDigit) {
		return false
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || long && len(a) <= 1 && len(b) <= 1
}
