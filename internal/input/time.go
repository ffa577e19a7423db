package input

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// MaxTime is the longest time that a text may give. A few such can be added without overflow.
	MaxTime = 50 * 365 * day
)

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)

// ParseTime reads what [time.ParseDuration] does, with days in front if need be, or a number of seconds.
func ParseTime(text string) (time.Duration, error) {
	rest, days := strings.ReplaceAll(Trim(text), " ", ""), 0.0
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64) // too many give infinity
		rest = "0s" + match[2]
	} else if _, err := strconv.ParseFloat(rest, 64); err == nil {
		rest += "s"
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || float64(days*float64(day))+float64(d) > float64(MaxTime) {
		return 0, fmt.Errorf("%s is not a time from 0 to 50 years, such as 90s, 1h30m or 2d", Quote(text))
	}
	return time.Duration(float64(days*float64(day))) + d, nil
}
