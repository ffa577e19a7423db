package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

// readAll returns the text of each file of the repository with that extension, by path.
func readAll(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != root && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if filepath.Ext(path) == extension {
			var data []byte
			data, err = os.ReadFile(path)
			texts[path] = string(data)
		}
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

// withoutSpacing makes each run of white space one space, so that indentation does not matter.
func withoutSpacing(code string) string { return strings.Join(strings.Fields(code), " ") }

// A sample that is a piece of a Go file compiles whenever that file does.
func TestEveryGoSampleIsCompiledCode(t *testing.T) {
	var compiled strings.Builder
	for _, code := range readAll(t, ".go") {
		compiled.WriteString(withoutSpacing(code) + "\n")
	}
	sample := regexp.MustCompile("(?s)```go\r?\n(.*?)```")
	samples := 0
	for page, text := range readAll(t, ".md") {
		for _, match := range sample.FindAllStringSubmatch(text, -1) {
			samples++
			assert.True(t, strings.Contains(compiled.String(), withoutSpacing(match[1])), "%s has a sample that is in no Go file:\n%s", page, match[1])
		}
	}
	assert.NotZero(t, samples)
}

// anchorsOf returns those that GitHub makes of a page's headings.
func anchorsOf(page string) (anchors []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := dropped.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]*)?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	pages := readAll(t, ".md")
	anchors := 0
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, page)
			if anchor != "" {
				anchors++
				assert.Contains(t, anchorsOf(pages[target]), anchor, "%s links to %s", page, target)
			}
		}
	}
	assert.NotZero(t, anchors)
}

func TestEveryPageThatCodeNamesIsThere(t *testing.T) {
	mention := regexp.MustCompile(`docs/\w+\.md`)
	mentions := 0
	for file, code := range readAll(t, ".go") {
		for _, page := range mention.FindAllString(code, -1) {
			mentions++
			assert.FileExists(t, filepath.Join(root, page), "%s names it", file)
		}
	}
	assert.NotZero(t, mentions)
}

func TestTheReadmeLeadsToEveryPage(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	require.NoError(t, err)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		link := "](docs/" + filepath.Base(page) + ")"
		assert.True(t, strings.Contains(string(readme), link), "the README lacks %s", link)
	}
}
